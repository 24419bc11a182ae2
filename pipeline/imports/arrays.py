"""One image's regions from named arrays, as .npz, .pth and HDF5 files hold them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..runtime.errors import some
from ..store.image_regions import Regions
from .rows import Size, check_values

# The names that public projects give to each array. The first that a file has is read.
FEATURES = ("feat", "x", "features", "pooled_feat", "image_features", "z")
BOXES = ("bbox", "boxes", "bboxes", "rois", "image_bb")
BOX_FRACTIONS = ("norm_rois", "spatial_features")  # the boxes again, divided by the image's size
WIDTH = ("image_w", "img_w", "image_width", "width", "widths")
HEIGHT = ("image_h", "img_h", "image_height", "height", "heights")
LABELS, SCORES, ATTRIBUTES = ("objects_id", "obj_id"), ("objects_conf", "obj_conf"), ("attrs_id", "attr_id")
KNOWN_NAMES = (*FEATURES, *BOXES, *BOX_FRACTIONS, *WIDTH, *HEIGHT, *LABELS, *SCORES, *ATTRIBUTES)

Arrays = Mapping[str, Any]


def find_name(arrays: Arrays, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in arrays), None)


def require_name(arrays: Arrays, names: tuple[str, ...]) -> str:
    if name := find_name(arrays, names):
        return name
    raise ValueError(f"it has no array named {' or '.join(names)}. It holds: {some(list(arrays), 8)}")


def regions_from_arrays(arrays: Arrays, look_up_size: Callable[[], Size]) -> Regions:
    """Raises ValueError if they don't fit together. `look_up_size` is called if the arrays don't give the size."""
    features_name = require_name(arrays, FEATURES)
    features, boxes = np.asarray(arrays[features_name]), np.asarray(arrays[require_name(arrays, BOXES)])
    if boxes.ndim != 2 or boxes.shape[1] != 4 or features.ndim != 2 or len(boxes) not in features.shape:
        raise ValueError(f"features of shape {features.shape} do not go with boxes of shape {boxes.shape}")
    if features_name == "x" and features.shape[0] == features.shape[1]:  # projects differ on the order of its axes
        raise ValueError(f"features of shape {features.shape} could be either way round")
    labelled = find_name(arrays, LABELS) and find_name(arrays, SCORES)
    regions = Regions(
        features=features if len(features) == len(boxes) else features.T,
        boxes=boxes,
        size=_stated_size(arrays) or _size_from_fractions(boxes, _find(arrays, BOX_FRACTIONS)) or look_up_size(),
        labels=_find(arrays, LABELS) if labelled else None,
        scores=_find(arrays, SCORES) if labelled else None,
        attributes=_find(arrays, ATTRIBUTES) if labelled else None,
    )
    return check_values(regions)


def _find(arrays: Arrays, names: tuple[str, ...]) -> np.ndarray | None:
    name = find_name(arrays, names)
    return np.asarray(arrays[name]) if name else None


def _stated_size(arrays: Arrays) -> Size | None:
    width, height = _find(arrays, WIDTH), _find(arrays, HEIGHT)
    if width is None or height is None:
        return None
    return int(width.item()), int(height.item())


def _size_from_fractions(boxes: np.ndarray, fractions: np.ndarray | None) -> Size | None:
    """The size in whole pixels that turns every fraction into its box, if there is one."""
    if fractions is None or fractions.ndim != 2 or fractions[:, :4].shape != boxes.shape:
        return None
    furthest_fraction = fractions[:, 2:4].max(axis=0, initial=0)
    if not (furthest_fraction > 0).all():
        return None
    width, height = np.round(boxes[:, 2:].max(axis=0) / furthest_fraction)
    if not np.allclose(fractions[:, :4] * [width, height, width, height], boxes, rtol=0, atol=0.05):
        return None
    return int(width), int(height)
