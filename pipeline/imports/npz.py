"""One .npz file per image, as MCAN, OpenVQA and ROSITA have them."""

import io
from typing import IO, Any

import numpy as np

from ..io.archives import DAMAGE
from ..runtime.errors import LatError
from ..store.image_regions import Regions
from .rows import Row, check_values


def read_npz(name: str, stream: IO[bytes]) -> Row:
    try:
        # Some files keep labels in a pickled `info`, which is never opened.
        with np.load(io.BytesIO(stream.read()), allow_pickle=False) as arrays:
            return Row(name, name, check_values(_regions(arrays)))
    except (*DAMAGE, ValueError, TypeError) as error:
        raise LatError(f"{name} is not a feature file that can be read: {error}.") from None


def _regions(arrays: Any) -> Regions:
    def array(*keys: str) -> np.ndarray:
        for key in keys:
            if key in arrays.files:
                return arrays[key]
        raise ValueError(f"it has no array named {' or '.join(keys)}")

    features, boxes = array("x", "features", "feat"), array("bbox", "boxes")
    if boxes.ndim != 2 or boxes.shape[1] != 4 or features.ndim != 2 or len(boxes) not in features.shape:
        raise ValueError(f"features of shape {features.shape} do not go with boxes of shape {boxes.shape}")
    if features.shape[0] == features.shape[1]:
        raise ValueError(f"features of shape {features.shape} could be either way round")
    size = int(array("image_w").item()), int(array("image_h").item())
    labelled = {"objects_id", "objects_conf"} <= {*arrays.files}
    return Regions(
        features=features if len(features) == len(boxes) else features.T,
        boxes=boxes,
        size=size,
        labels=array("objects_id") if labelled else None,
        scores=array("objects_conf") if labelled else None,
        attributes=array("attrs_id") if labelled and "attrs_id" in arrays.files else None,
    )
