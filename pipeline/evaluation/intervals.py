"""A score's mean over seeds, and a 95% interval that covers the choice of both the seeds and the images."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from ..metrics.scores import from_mean
from ..metrics.vqa import ANSWER_TYPES
from .main_scores import ACCURACIES, NOT_COCO

PERCENTAGES = (*ACCURACIES, *ANSWER_TYPES.values(), NOT_COCO)
NEVER_NEGATIVE = (*PERCENTAGES, "rmse", "cider", "rouge_l")


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, or the difference of two. It has an interval only if the score has a value for each example."""

    name: str
    by_seed: np.ndarray
    without_image: np.ndarray | None = None  # the mean over seeds, with each image left out in turn
    images_key: str = ""  # the same for two estimates if they come from the same examples
    is_difference: bool = False

    @property
    def mean(self) -> float:
        return float(self.by_seed.mean())

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds."""
        return float(self.by_seed.std(ddof=1)) if len(self.by_seed) > 1 else None

    @property
    def images(self) -> int:
        return 0 if self.without_image is None else len(self.without_image)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """Student's t intervals over the images and over the seeds, added in quadrature (Banerjee's interval)."""
        if self.without_image is None:
            return None
        jackknife_error = np.sqrt((self.images - 1) * self.without_image.var())
        over_images = _t_quantile(self.images) * jackknife_error
        if self.name in PERCENTAGES:  # the rule of three: what none of n images showed may still hold for 3 in n
            over_images = max(over_images, 100 * 3 / self.images)
        seeds = len(self.by_seed)
        over_seeds = _t_quantile(seeds) * self.spread / np.sqrt(seeds) if self.spread else 0
        half_width = float(np.hypot(over_images, over_seeds))
        highest = 100.0 if self.name in PERCENTAGES else np.inf
        lowest = 0.0 if self.name in NEVER_NEGATIVE and not self.is_difference else -highest
        return max(self.mean - half_width, lowest), min(self.mean + half_width, highest)

    def minus(self, other: "Estimate") -> "Estimate":
        """Paired by seed and by image. A baseline has a single value, which stands for every seed."""
        without_image = None
        if self.without_image is not None and other.without_image is not None and self.images_key == other.images_key:
            without_image = self.without_image - other.without_image
        return replace(self, by_seed=self.by_seed - other.by_seed, without_image=without_image, is_difference=True)


def leave_each_image_out(name: str, values: np.ndarray, images: np.ndarray) -> np.ndarray | None:
    """The score without each image, averaged over seeds. None if there are not two images.

    `values` is (seeds, examples), with NaN for examples that do not count. `images` numbers each example's image.
    Whole images are left out, because the examples on one image are not independent.
    """
    counted = ~np.isnan(values).any(axis=0)
    _, images, sizes = np.unique(images[counted], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    sums = np.array([np.bincount(images, row) for row in values[:, counted]])
    return from_mean(name, (sums.sum(axis=1, keepdims=True) - sums) / (sizes.sum() - sizes)).mean(axis=0)


def _t_quantile(samples: int) -> float:
    return float(stdtrit(samples - 1, 0.975))
