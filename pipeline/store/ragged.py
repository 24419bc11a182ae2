"""Lists of unequal length, kept flat with the offset at which each starts."""

import numpy as np


def padded_places(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of those rows' items in the flat array, padded along a new last axis, and a mask of real ones."""
    starts = offsets[rows, None]
    counts = offsets[rows + 1, None] - starts
    steps = np.arange(counts.max())
    real = steps < counts
    return np.where(real, starts + steps, 0), real
