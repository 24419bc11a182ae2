"""One .npz file per image, as MCAN, OpenVQA, ROSITA and ImageCaptioning.pytorch have them."""

import io
from collections import ChainMap
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from ..io.archives import DAMAGE
from ..io.file_formats import describe_format
from ..runtime.errors import LatError
from .arrays import BOXES, find_name, regions_from_arrays
from .rows import Row, SizeOf


def read_npz(name: str, stream: IO[bytes], size_of: SizeOf) -> Row:
    data = stream.read()
    if not data.startswith(b"PK"):
        raise LatError(f"{name} is not an .npz file. It is {describe_format(data)}.")
    try:
        # Some files keep labels in a pickled `info`, which is never opened.
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            boxes = {} if find_name(arrays, BOXES) else _read_cocobu_boxes(Path(name))
            return Row(name, name, regions_from_arrays(ChainMap(boxes, arrays), partial(size_of, name)))
    except (*DAMAGE, ValueError, TypeError) as error:
        raise LatError(f"{name} is not a feature file that can be read: {error}.") from None


def cocobu_boxes(path: Path) -> Path | None:
    """Where the boxes are: `cocobu_box` for the folder `cocobu_att`, and `cocobu_box/41.npy` for `41.npz` in it."""
    if path.suffix.lower() == ".npz":
        folder = cocobu_boxes(path.parent)
        return folder / f"{path.stem}.npy" if folder else None
    if path.absolute().name.endswith("_att"):
        return path.absolute().with_name(path.absolute().name.removesuffix("_att") + "_box")
    return None


def _read_cocobu_boxes(features: Path) -> dict[str, np.ndarray]:
    path = cocobu_boxes(features)
    if path is None:
        return {}
    if not path.is_file():
        raise ValueError(f"its boxes should be in the unpacked file {path}, which is missing")
    return {"boxes": np.load(path, allow_pickle=False)}
