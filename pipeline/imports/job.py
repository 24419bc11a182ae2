"""One import: the files' rows, streamed into a store."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ..config.settings import Entry
from ..io.archives import streams
from ..io.class_names import fetch_names, read_names
from ..io.downloads import fetch_file
from ..runtime.console import say
from ..runtime.errors import LatError
from ..runtime.threads import map_ahead
from ..store.image_regions import GETTING_LABELS, Regions
from ..store.regions import RegionStore, write_regions
from .feature_files import HDF5_FILE, PTH_FILE, choose_members, find_feature_files
from .image_sizes import ImageSizes
from .npz import read_npz
from .row_checker import RowChecker, digest
from .row_ids import RowIds
from .rows import Row, SizeOf, naming_place
from .tsv import read_tsv


class ImportSettings(Entry):
    files: list[str] = Field(default_factory=list)
    genome_files: list[str] = Field(default_factory=list)  # those whose ids are Visual Genome's
    sizes: list[str] | None = None  # for files that lack the images' sizes
    ids: list[str] | None = None  # for HDF5 files that lack the images' ids
    classes: str | None = None
    attributes: str | None = None
    classifier: str | None = None
    background: Literal["first", "last"] = "last"

    def require(self) -> None:
        if not (self.files or self.genome_files):
            raise LatError("Set `files` to a list of feature files, or folders of them, in this entry of params.yaml.")
        if self.classifier and not self.classes:
            raise LatError("A classifier needs `classes` too: a file of names, or `genome` for the bottom-up model's.")

    def other_inputs(self) -> list[str]:
        """The files that other settings name. They may lie in a folder of features."""
        names = [*(self.sizes or []), *(self.ids or []), self.classes, self.attributes, self.classifier]
        return [name for name in names if name]


def import_features(settings: ImportSettings, out: Path) -> RegionStore:
    settings.require()
    paths = find_feature_files(settings.files, settings.other_inputs())
    genome_paths = find_feature_files(settings.genome_files, settings.other_inputs())
    sizes = ImageSizes(settings.sizes or [], both_kinds=bool(paths and genome_paths))
    row_ids = RowIds(settings.ids or [])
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

    def read_rows() -> Iterator[Row]:
        classes = () if classifier else tuple(names.get("classes", ()))
        for from_genome, group in ((False, paths), (True, genome_paths)):
            size_of = partial(sizes.find, from_genome=from_genome)
            for path in group:
                for row in _rows(path, size_of, row_ids, classes):
                    yield replace(row, from_genome=from_genome)
        row_ids.check_all_used()

    def convert(row: Row) -> tuple[Row, str]:
        with naming_place(row.where):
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
        checker.check_boxes()
        provenance.update(checker.names_in_use())

    with ThreadPoolExecutor(2) as threads:
        write_regions(out, images(map_ahead(convert, read_rows(), threads, ahead=32)), provenance)
    store = RegionStore(out)
    say(f"Imported {store.offsets[-1]:,} regions of {len(store):,} images.")
    if not store.classes:
        lacking = "class names" if "label" in store.columns else "labels"
        say(f"The regions have no {lacking}, so only models without L can use them. {GETTING_LABELS}")
    return store


def _rows(path: Path, size_of: SizeOf, row_ids: RowIds, classes: tuple[str, ...]) -> Iterator[Row]:
    # h5py and torch are imported only when they are needed, since that takes longer than a small import.
    if HDF5_FILE.fullmatch(path.name):
        from .hdf5 import read_hdf5

        yield from read_hdf5(path, size_of, row_ids)
        return
    for name, stream in streams(path, partial(choose_members, path)):
        if name.lower().endswith(".npz"):
            yield read_npz(name, stream, size_of)
        elif PTH_FILE.fullmatch(name):
            from .pth import read_pth

            yield from read_pth(name, stream, size_of)
        else:
            yield from read_tsv(name, stream, size_of, classes)
