"""Bootstrap confidence intervals. Whole images are resampled, since examples on one image are not independent."""

from collections.abc import Sequence

import numpy as np

from ..metrics.scores import from_mean

RESAMPLES = 2000


def resampled_scores(name: str, values: np.ndarray, images: Sequence[str]) -> np.ndarray:
    """The score in each bootstrap resample, averaged over seeds. `values` is (seeds, examples), and NaN is ignored.

    The same images give the same resamples, so the difference of two results is paired.
    """
    groups = np.unique(images, return_inverse=True)[1]
    sums = np.array([np.bincount(groups, row) for row in (*np.nan_to_num(values), ~np.isnan(values[0]))])
    random, count = np.random.default_rng(0), sums.shape[1]
    totals = np.array(
        [sums @ np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)]
    )
    with np.errstate(invalid="ignore"):
        return from_mean(name, totals[:, :-1] / totals[:, -1:]).mean(1)


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
    return low, high
