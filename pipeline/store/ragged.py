"""Lists of unequal length, kept flat with the offset at which each starts."""

import numpy as np


def padded_places(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `rows` of any shape: where their items are in the flat array, along a new last axis, and which are real."""
    starts = offsets[rows, None]
    counts = offsets[rows + 1, None] - starts
    steps = np.arange(counts.max())
    real = steps < counts
    return np.where(real, starts + steps, 0), real
