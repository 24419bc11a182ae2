"""The rows of VinVL's and Oscar's feature files."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..runtime.errors import LatError
from ..store.image_regions import Regions
from .rows import Size, check_values, decode_array

BOX_VALUES = 6  # x1, y1, x2, y2, width and height, as fractions of the image's size
BOX_TOLERANCE = 0.02  # some scripts add a pixel to the width and the height


def vinvl_regions(
    where: str, cells: list[memoryview], look_up_size: Callable[[], Size], classes: tuple[str, ...]
) -> Regions:
    """`cells` follow the id. They are the number of boxes and the features, or one cell of JSON."""
    if len(cells) == 2:
        return split_boxes(_decode_features(cells[1], int(bytes(cells[0]))), look_up_size)
    match json.loads(bytes(cells[0])):
        case {"num_boxes": count, "features": str(text)}:
            return split_boxes(_decode_features(text.encode(), int(count)), look_up_size)
        case {"objects": list(objects)} if all("feature" in each and "rect" in each for each in objects):
            return _from_predictions(objects, look_up_size(), classes)
    raise LatError(
        f"{where} has JSON with no features, like VinVL's files of labels and sizes. Give only the feature files."
    )


def split_boxes(values: np.ndarray, look_up_size: Callable[[], Size]) -> Regions:
    """Each row of `values` is a region's features, followed by its box."""
    if values.ndim != 2 or (len(values) and values.shape[1] <= BOX_VALUES):
        raise ValueError(f"its features have the shape {values.shape}")
    features, box = values[:, :-BOX_VALUES], values[:, -BOX_VALUES:].reshape(-1, BOX_VALUES)
    corners, sides = box[:, :4], box[:, 4:]
    sides_fit = np.allclose(corners[:, 2:] - corners[:, :2], sides, rtol=0, atol=BOX_TOLERANCE)
    if not sides_fit or (np.abs(corners) > 2).any():
        raise ValueError("its last six values are not VinVL's box: x1, y1, x2, y2, width and height, from 0 to 1")
    width, height = look_up_size()
    boxes = corners * np.array([width, height, width, height], np.float32)
    return check_values(Regions(features, boxes, (width, height)))


def _decode_features(text: bytes | memoryview, count: int) -> np.ndarray:
    return decode_array(text, "features", np.float32, count, per_region=None).reshape(count, -1 if count else 0)


def _from_predictions(objects: list[dict[str, Any]], size: Size, classes: tuple[str, ...]) -> Regions:
    """The `predictions.tsv` that VinVL's detector writes. It gives each class by name."""
    rows = [_decode_features(str(each["feature"]).encode(), 1) for each in objects]
    features = np.concatenate(rows) if rows else np.empty((0, 0), np.float32)
    boxes = np.array([each["rect"] for each in objects], np.float32).reshape(len(objects), 4)
    if not classes or not all("class" in each and "conf" in each for each in objects):
        return check_values(Regions(features, boxes, size))
    class_ids = _class_ids(classes)
    if unknown := [each["class"] for each in objects if each["class"] not in class_ids]:
        raise LatError(f"The features have the class {unknown[0]!r}, which is not in `classes`.")
    labels = np.array([class_ids[each["class"]] for each in objects], np.int32)
    scores = np.array([each["conf"] for each in objects], np.float32)
    return check_values(Regions(features, boxes, size, labels, scores))


@cache
def _class_ids(classes: tuple[str, ...]) -> dict[str, int]:
    return {name: index for index, name in enumerate(classes)}
