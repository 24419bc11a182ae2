"""Extraction with one detector or with several. Each detector's regions are cached by themselves."""

import tempfile
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ..config.settings import ClusterSettings
from ..detectors import combined
from ..detectors.base import DetectorSettings
from ..runtime.console import say
from ..store.image_regions import Regions
from ..store.regions import RegionStore, write_regions
from ..store.writing import check_replaceable
from . import job

Features = DetectorSettings | combined.Settings


def extract_features(
    folder: Path,
    images: dict[str, str],
    settings: Features,
    cluster: ClusterSettings,
    out: Path,
    skip_unreadable: bool = False,
    annotations: list[str] | None = None,
) -> None:
    """Builds a store at `out`. `annotations` are the data set's files of boxes."""

    def extract(detector: DetectorSettings, path: Path) -> RegionStore:
        detector = detector if annotations is None else detector.with_annotations(annotations)
        return job.extract(folder, images, detector, cluster, path, skip_unreadable)

    if isinstance(settings, DetectorSettings):
        extract(settings, out)
        return
    check_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".parts-", dir=out.parent) as scratch:
        stores = [extract(each, Path(scratch, f"{index}.zarr")) for index, each in enumerate(settings.detectors)]
        class_counts = [len(store.classes) for store in stores]
        merged = (
            (name, images[name], merge([store[name] for store in stores], class_counts)) for name in stores[0].names
        )
        write_regions(out, merged, _provenance(settings, stores), sum(int(store.offsets[-1]) for store in stores))
    say(f"Combined the regions of {len(stores)} detectors in {out}.")


def merge(parts: list[Regions], class_counts: list[int]) -> Regions:
    """One image's regions from each detector in turn."""
    first_labels = accumulate(class_counts[:-1], initial=0)
    labels = [np.asarray(each.labels) + first for each, first in zip(parts, first_labels, strict=True)]
    return Regions(
        features=block_diag(*(each.features for each in parts)),
        boxes=np.concatenate([each.boxes for each in parts]),
        size=parts[0].size,
        labels=np.concatenate(labels),
        scores=np.concatenate([np.asarray(each.scores) for each in parts]),
    )


def _provenance(settings: combined.Settings, stores: list[RegionStore]) -> dict[str, Any]:
    parts = [store.provenance for store in stores]
    return {
        "settings": settings.model_dump(),
        "weights_sha256": [part["weights_sha256"] for part in parts],
        "code_sha256": [part["code_sha256"] for part in parts],
        "classes": [name for store in stores for name in store.classes],
        "class_kinds": [kind for store, kind in zip(stores, settings.region_kinds, strict=True) for _ in store.classes],
        "computed_with": sorted({each for part in parts for each in part["computed_with"]}),
    } | {key: value for key, value in parts[0].items() if key == "left_out"}
