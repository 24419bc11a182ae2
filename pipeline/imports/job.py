"""One import: stream the files' rows into parts, and gather those into a store."""

import hashlib
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from lat.pipeline.archives import streams
from lat.pipeline.class_names import fetch_names, read_names
from lat.pipeline.console import say
from lat.pipeline.downloads import fetch_file
from lat.pipeline.errors import LatError
from lat.pipeline.files import STAGING_PREFIX, list_files
from lat.pipeline.image_ids import image_id
from lat.pipeline.imports.npz import read_npz
from lat.pipeline.imports.rows import Row
from lat.pipeline.imports.tsv import read_tsv
from lat.pipeline.regions import GETTING_LABELS, Regions
from lat.pipeline.settings import Entry
from lat.pipeline.store.base import check_replaceable
from lat.pipeline.store.regions import RegionStore, gather_regions, write_regions

PART_BYTES = 2**25
FEATURE_FILE = re.compile(r".*\.(npz|tsv(\.[0-9]+)?(\.gz)?|zip)", re.IGNORECASE)  # parts are numbered: .tsv.0, .tsv.1


class ImportSettings(Entry):
    files: list[str] = Field(default_factory=list)
    classes: str | None = None
    attributes: str | None = None
    classifier: str | None = None
    background: Literal["first", "last"] = "last"

    def require(self) -> None:
        if not self.files:
            raise LatError("Set `files` to a list of feature files, or folders of them, in this entry of params.yaml.")
        if self.classifier and not self.classes:
            raise LatError("A classifier needs `classes` too: a file of names, or `genome` for the bottom-up model's.")

    def feature_files(self) -> list[Path]:
        paths = []
        for path in (Path(name).expanduser() for name in self.files):
            found = (
                [path / name for name in list_files(path) if FEATURE_FILE.fullmatch(name)] if path.is_dir() else [path]
            )
            if not (found and found[0].is_file()):
                raise LatError(f"{path} is neither a feature file nor a folder of .tsv, .npz or .zip files.")
            paths += found
        return paths


def import_features(settings: ImportSettings, out: Path) -> RegionStore:
    settings.require()
    check_replaceable(out)
    paths, files = settings.feature_files(), fetch_names(classes=settings.classes, attributes=settings.attributes)
    names = {role: read_names(file.path) for role, file in files.items()}
    classifier = None
    if settings.classifier:
        from lat.pipeline.imports.classifier import Classifier  # torch takes longer to import than a small file

        files["classifier"] = fetch_file(settings.classifier, "classifier")
        classifier = Classifier(files["classifier"].path, settings.background)
        if classifier.class_count != len(names["classes"]):
            raise LatError(
                f"The classifier has {classifier.class_count:,} classes, and `classes` {len(names['classes']):,}."
            )

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=out.parent) as scratch:
        parts = _Parts(Path(scratch), names)
        for row in (row for path in paths for row in _rows(path)):
            try:
                parts.add(row, classifier.label(row.regions) if classifier else row.regions)
            except ValueError as error:
                raise LatError(f"{row.where} can't be imported: {error}.") from None
        origins = parts.finish()
        columns = origins[0][0].columns
        provenance = {
            "settings": settings.model_dump(),
            "weights_sha256": {role: file.sha256 for role, file in files.items()},
            "imported_from": [Path(name).name for name in settings.files],
            "classes": names.get("classes", []) if "label" in columns else [],
            "attributes": names.get("attributes") if "attribute" in columns else None,
        }
        gather_regions(out, parts.hashes, origins, provenance)
    store = RegionStore(out)
    say(f"Imported {store.offsets[-1]:,} regions of {len(store):,} images.")
    if not store.classes:
        lacking = "class names" if "label" in columns else "labels"
        say(f"The regions have no {lacking}, so only models without L can use them. {GETTING_LABELS}")
    return store


def _rows(path: Path) -> Iterator[Row]:
    def choose(members: list[str]) -> list[str]:
        if not (chosen := list(filter(FEATURE_FILE.fullmatch, members))):
            raise LatError(f"{path} holds no .tsv or .npz file.")
        return chosen

    for name, stream in streams(path, choose):
        yield from [read_npz(name, stream)] if name.lower().endswith(".npz") else read_tsv(name, stream)


class _Parts:
    """Writes rows to small stores as they come, so that memory holds one part and an index."""

    def __init__(self, folder: Path, names: dict[str, list[str]]) -> None:
        self.folder, self.names = folder, names
        self.hashes: dict[str, str] = {}  # there is no image file to hash, so these are of the values
        self._stores: list[RegionStore] = []
        self._waiting: dict[str, Regions] = {}
        self._bytes = 0
        self._first: tuple[str, Any] | None = None

    def add(self, row: Row, regions: Regions) -> None:
        key = image_id(row.name)
        if not key:
            raise ValueError("it has no id")
        for ids, role in ((regions.labels, "classes"), (regions.attributes, "attributes")):
            if ids is not None and role in self.names and ids.max(initial=0) >= len(self.names[role]):
                raise ValueError(f"it has the id {ids.max()}, and `{role}` has only {len(self.names[role]):,} names")
        if len(regions.boxes):
            layout = regions.features.shape[1], regions.labels is None, regions.attributes is None
            self._first = self._first or (row.where, layout)
            if layout != self._first[1]:
                raise ValueError(
                    f"it differs from {self._first[0]} in the features' width, or in having labels or attributes"
                )
        regions = replace(regions, features=to_float16(regions.features))
        digest = _digest(regions)
        if key in self.hashes:
            if self.hashes[key] != digest:
                raise ValueError(f"an earlier row has the id {key} too, with other values")
            return
        self.hashes[key], self._waiting[key] = digest, regions
        self._bytes += regions.features.nbytes
        if self._bytes >= PART_BYTES:
            self._flush()

    def finish(self) -> list[tuple[RegionStore, int]]:
        if not self._first:
            raise LatError("The files hold no regions.")
        self._flush()
        return [(store, row) for store in self._stores for row in range(len(store))]

    def _flush(self) -> None:
        if not (self._waiting and self._first):
            return
        width, no_labels, no_attributes = self._first[1]
        ids = None if no_labels else np.empty(0, np.int32)
        empty: dict[str, Any] = {
            "features": np.empty((0, width)),
            "labels": ids,
            "scores": ids,
            "attributes": None if no_attributes else ids,
        }
        regions = [each if len(each.boxes) else replace(each, **empty) for each in self._waiting.values()]
        path = self.folder / str(len(self._stores))
        write_regions(path, {key: self.hashes[key] for key in self._waiting}, regions, {"classes": []})
        self._stores.append(RegionStore(path))
        self._waiting, self._bytes = {}, 0


def to_float16(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float16, order="C")


def _digest(regions: Regions) -> str:
    digest = hashlib.sha256(repr(regions.size).encode())
    for array in (regions.features, regions.boxes, regions.labels, regions.scores, regions.attributes):
        digest.update(b"" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()
