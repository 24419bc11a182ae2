"""The regions of one image, whichever detector found them."""

from dataclasses import dataclass

import numpy as np

GETTING_LABELS = (
    "To get L, import with `classes` (a file of names, or `genome`) and, if the files hold no label ids, "
    "with `classifier` (the checkpoint of the detector that made them)."
)

# What a region is. A BOX was found by a detector with a fixed list of classes, an OPEN_BOX can be scored against any
# text, and a CELL is a fixed part of the image.
BOX, OPEN_BOX, CELL = REGION_KINDS = ("box", "open_box", "cell")


@dataclass(frozen=True)
class Regions:
    """R regions. Imported ones may have no labels or scores."""

    features: np.ndarray  # (R, C) float16
    boxes: np.ndarray  # (R, 4) float32: x1, y1, x2, y2 in pixels of the upright image
    size: tuple[int, int]  # the image's width and height
    labels: np.ndarray | None = None  # (R,) int32 index into the class names
    scores: np.ndarray | None = None  # (R,) float32
    attributes: np.ndarray | None = None  # (R,) int32 index into the attribute names

    def __post_init__(self) -> None:
        columns = self.boxes, self.labels, self.scores, self.attributes
        if any(column is not None and len(column) != len(self.features) for column in columns):
            raise ValueError("features, boxes, labels, scores and attributes must have one row per region")
