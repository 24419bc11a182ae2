"""The regions of one image, whichever detector found them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Regions:
    """R regions, best first."""

    features: np.ndarray  # (R, C) float16
    boxes: np.ndarray  # (R, 4) float32: x1, y1, x2, y2 in pixels of the upright image
    labels: np.ndarray  # (R,) int32 index into the class names
    scores: np.ndarray  # (R,) float32
    size: tuple[int, int]  # the image's width and height

    def __post_init__(self) -> None:
        if not len(self.features) == len(self.boxes) == len(self.labels) == len(self.scores):
            raise ValueError("features, boxes, labels and scores must have one row per region")
