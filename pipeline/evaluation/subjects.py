"""What counting questions ask about: things that the detector has no class for, and things outside COCO's classes."""

import numpy as np
import pyarrow as pa

from ..detectors.everyday_classes import EVERYDAY_CLASSES
from ..words.counting_questions import DetectorClasses
from .main_scores import NOT_COCO

COCO_CLASSES = [*EVERYDAY_CLASSES[:80], "mouse", "remote"]  # COCO's own names for two of them are shorter


def has_no_class(examples: pa.Table, classes: DetectorClasses) -> np.ndarray:
    """A mask of the questions whose subject is none of the classes."""
    return np.array([not classes.asked_in(text) for text in examples["question"].to_pylist()])


def not_coco_values(examples: pa.Table, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The accuracy of each counting question whose subject is no COCO class, and NaN for the others.

    It is empty unless there are questions of both kinds.
    """
    outside = has_no_class(examples, DetectorClasses(COCO_CLASSES))
    if "accuracy" not in values or outside.all() or not outside.any():
        return {}
    return {NOT_COCO: np.where(outside, values["accuracy"], np.nan)}
