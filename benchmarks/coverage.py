"""How often the 95% intervals hold the true value, on simulated models whose true scores are known."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import ndtr

from ..pipeline.evaluation.intervals import Estimate, leave_each_image_out
from ..pipeline.metrics.scores import from_mean
from ..pipeline.report.markup import markdown_table
from ..stages.command import run_stage

SKILLS = (-0.2, -0.5)  # of the two models that are compared
MOST_QUESTIONS = 5  # on one image


@dataclass(frozen=True)
class Simulation:
    """A model does better or worse by its skill, its seed's luck, the image and the question, which add up."""

    score: str  # accuracy or rmse
    images: int
    seeds: int
    seed_noise: float  # the standard deviation of a seed's luck. That of an image's ease is 1

    def trial(self, random: np.random.Generator) -> list[Estimate]:
        """Each model's score on one new test set, with new seeds."""
        images = np.arange(self.images).repeat(random.integers(1, MOST_QUESTIONS + 1, self.images))
        ease = random.normal(size=self.images)[images]
        estimates = []
        for skill in SKILLS:
            luck = random.normal(0, self.seed_noise, (self.seeds, 1))
            of_model = random.normal(0, 0.8, len(images))  # all seeds of a model find the same questions hard
            of_seed = random.normal(0, 0.6, (self.seeds, len(images)))
            values = self._values(skill + luck, ease + of_model + of_seed)
            by_seed = from_mean(self.score, values.mean(axis=1))
            estimates.append(Estimate(self.score, by_seed, leave_each_image_out(self.score, values, images)))
        return estimates

    def true_score(self, skill: float) -> float:
        """The mean over all seeds and images. The image's and the questions' terms have a variance of 2 together."""
        if self.score == "accuracy":
            return 100 * float(ndtr(skill / np.sqrt(2 + self.seed_noise**2)))
        return float(np.sqrt(2) * np.exp(-skill + self.seed_noise**2 / 2))

    def _values(self, ability: np.ndarray, noise: np.ndarray) -> np.ndarray:
        if self.score == "accuracy":
            return 100.0 * (ability + noise > 0)
        return (noise * np.exp(-ability)) ** 2


def coverage(simulation: Simulation, trials: int) -> dict[str, float]:
    """The percentage of trials in which each interval held the true value."""
    random, hits = np.random.default_rng(0), Counter[str]()
    first, second = map(simulation.true_score, SKILLS)
    for _ in range(trials):
        one, other = simulation.trial(random)
        difference = one.minus(other)
        images_alone = replace(difference, by_seed=np.array([difference.mean]))
        hits["score"] += _holds(one, first)
        hits["difference"] += _holds(difference, first - second)
        hits["difference, images alone"] += _holds(images_alone, first - second)
    return {name: 100 * count / trials for name, count in hits.items()}


def _holds(estimate: Estimate, value: float) -> bool:
    return estimate.interval is not None and estimate.interval[0] <= value <= estimate.interval[1]


def print_coverage(trials: int = 2000) -> None:
    rows = []
    for case in product(("accuracy", "rmse"), (20, 500), (3, 5), (0.0, 0.1, 0.3)):
        covered = coverage(Simulation(*case), trials)
        rows.append([*map(str, case), *(f"{each:.1f}" for each in covered.values())])
    print(markdown_table([["of", "images", "seeds", "seed noise", *covered], *rows]))


if __name__ == "__main__":
    run_stage(print_coverage)
