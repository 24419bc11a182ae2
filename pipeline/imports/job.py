"""One import: the files' rows, streamed into a store."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ..config.settings import Entry
from ..io.archives import streams
from ..io.class_names import fetch_names, read_names
from ..io.downloads import fetch_file
from ..io.files import list_files
from ..runtime.console import say
from ..runtime.errors import LatError
from ..runtime.threads import map_ahead
from ..store.image_regions import GETTING_LABELS, Regions
from ..store.regions import RegionStore, write_regions
from .npz import read_npz
from .row_checker import RowChecker, digest
from .rows import Row, naming_row
from .tsv import read_tsv

FEATURE_FILE = re.compile(r".*\.(npz|tsv(\.[0-9]+)?(\.gz)?|zip)", re.IGNORECASE)  # parts are numbered: .tsv.0, .tsv.1


class ImportSettings(Entry):
    files: list[str] = Field(default_factory=list)
    genome_files: list[str] = Field(default_factory=list)  # those whose ids are Visual Genome's
    classes: str | None = None
    attributes: str | None = None
    classifier: str | None = None
    background: Literal["first", "last"] = "last"

    def require(self) -> None:
        if not (self.files or self.genome_files):
            raise LatError("Set `files` to a list of feature files, or folders of them, in this entry of params.yaml.")
        if self.classifier and not self.classes:
            raise LatError("A classifier needs `classes` too: a file of names, or `genome` for the bottom-up model's.")


def import_features(settings: ImportSettings, out: Path) -> RegionStore:
    settings.require()
    paths, genome_paths = _feature_files(settings.files), _feature_files(settings.genome_files)
    files = fetch_names(classes=settings.classes, attributes=settings.attributes)
    names = {role: read_names(file.path) for role, file in files.items()}
    classifier = None
    if settings.classifier:
        from .classifier import Classifier

        files["classifier"] = fetch_file(settings.classifier, "classifier")
        classifier = Classifier(files["classifier"].path, settings.background)
        if classifier.class_count != len(names["classes"]):
            raise LatError(
                f"The classifier has {classifier.class_count:,} classes, and `classes` {len(names['classes']):,}."
            )

    def convert(row: Row) -> tuple[Row, str]:
        with naming_row(row):
            regions = classifier.label(row.regions) if classifier else row.regions
        regions = replace(regions, features=regions.features.astype(np.float16, order="C"))
        return replace(row, regions=regions), digest(regions)

    checker = RowChecker(names)
    provenance: dict[str, Any] = {
        "settings": settings.model_dump(),
        "weights_sha256": {role: file.sha256 for role, file in files.items()},
        "imported_from": [Path(name).name for name in (*settings.files, *settings.genome_files)],
    }

    def images(rows: Iterator[tuple[Row, str]]) -> Iterator[tuple[str, str, Regions]]:
        for row, content_hash in rows:
            if key := checker.accept(row, content_hash):
                yield key, content_hash, row.regions
        provenance.update(checker.names_in_use())

    with ThreadPoolExecutor(2) as threads:
        rows = chain(
            (row for path in paths for row in _rows(path)),
            (replace(row, from_genome=True) for path in genome_paths for row in _rows(path)),
        )
        write_regions(out, images(map_ahead(convert, rows, threads, ahead=32)), provenance)
    store = RegionStore(out)
    say(f"Imported {store.offsets[-1]:,} regions of {len(store):,} images.")
    if not store.classes:
        lacking = "class names" if "label" in store.columns else "labels"
        say(f"The regions have no {lacking}, so only models without L can use them. {GETTING_LABELS}")
    return store


def _rows(path: Path) -> Iterator[Row]:
    def choose(members: list[str]) -> list[str]:
        if not (chosen := list(filter(FEATURE_FILE.fullmatch, members))):
            raise LatError(f"{path} holds no .tsv or .npz file.")
        return chosen

    for name, stream in streams(path, choose):
        yield from [read_npz(name, stream)] if name.lower().endswith(".npz") else read_tsv(name, stream)


def _feature_files(names: list[str]) -> list[Path]:
    paths = []
    for path in (Path(name).expanduser() for name in names):
        found = [path / name for name in list_files(path) if FEATURE_FILE.fullmatch(name)] if path.is_dir() else [path]
        if not (found and found[0].is_file()):
            raise LatError(f"{path} is neither a feature file nor a folder of .tsv, .npz or .zip files.")
        paths += found
    return paths
