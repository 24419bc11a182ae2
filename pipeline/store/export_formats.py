"""Writing the feature files that openvqa, MCAN, ImageCaptioning.pytorch and LXMERT read."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pybase64

from ..runtime.errors import LatError
from .image_regions import Regions

# openvqa and MCAN read `x`, which is (width, regions). ImageCaptioning.pytorch reads `feat`, the other way round.
NPZ_FEATURES = ("x", "feat")
NO_LABEL = -1  # the id that LXMERT's losses ignore


def write_npz(folder: Path, images: Iterable[tuple[str, Regions]], feature_names: tuple[str, ...]) -> None:
    """Writes `<id>.npz`. With `feat`, also ImageCaptioning.pytorch's boxes in `box` and mean features in `fc`."""
    folder.mkdir()
    for image, regions in images:
        features = regions.features.astype(np.float32)
        arrays: dict[str, Any] = {name: features.T if name == "x" else features for name in feature_names}
        arrays |= {"bbox": regions.boxes, "num_bbox": len(features)}
        arrays |= {"image_w": regions.size[0], "image_h": regions.size[1]}
        labels = {"objects_id": regions.labels, "objects_conf": regions.scores, "attrs_id": regions.attributes}
        arrays |= {name: values for name, values in labels.items() if values is not None}
        # Mode "x" fails if a file system that ignores case takes two ids for one.
        with (folder / f"{image}.npz").open("xb") as file:
            np.savez(file, **arrays)
        if "feat" in feature_names:
            for subfolder, values in (("box", regions.boxes), ("fc", features.mean(axis=0))):
                (folder / subfolder).mkdir(exist_ok=True)
                np.save(folder / subfolder / f"{image}.npy", values)


def write_tsv(path: Path, images: Iterable[tuple[str, Regions]]) -> None:
    """LXMERT's ten columns, with no header."""
    with path.open("wb") as file:
        for image, regions in images:
            if re.search(r'^"|[\t\r\n]', image):
                raise LatError(f"The name {image!r} can't stand in a TSV file, because of a quote, tab or newline.")
            count, (width, height) = len(regions.boxes), regions.size
            missing = np.full(count, NO_LABEL)
            cells = [
                f"{image}\t{height}\t{width}".encode(),
                _encode(missing if regions.labels is None else regions.labels, np.int64),
                _encode(np.zeros(count) if regions.scores is None else regions.scores, np.float32),
                _encode(missing if regions.attributes is None else regions.attributes, np.int64),
                _encode(np.full(count, regions.attributes is not None), np.float32),  # stores keep no attribute scores
                str(count).encode(),
                _encode(regions.boxes, np.float32),
                _encode(regions.features, np.float32),
            ]
            file.write(b"\t".join(cells) + b"\n")


def _encode(values: np.ndarray, dtype: type) -> bytes:
    return pybase64.b64encode(values.astype(dtype).tobytes())
