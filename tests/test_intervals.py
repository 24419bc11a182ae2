"""Intervals over images and seeds, and what is concluded from them."""

import numpy as np
import pytest

from lat.benchmarks.coverage import Simulation, coverage
from lat.pipeline.evaluation.comparison import Comparison, Row
from lat.pipeline.evaluation.intervals import Estimate, leave_each_image_out
from lat.pipeline.report.verdicts import verdict


def accuracy(*seeds, images=500):
    """In each seed, that percentage of the images is right, beginning with the first."""
    values = np.array([100.0 * (np.arange(images) < images * seed / 100) for seed in seeds])
    return Estimate("accuracy", values.mean(axis=1), leave_each_image_out("accuracy", values, np.arange(images)))


def row(name, estimate, split="test", higher_is_better=True, baselines=()):
    return Row(name, split, estimate.images, {"accuracy": estimate}, {"accuracy": higher_is_better}, list(baselines))


def test_the_jackknife_equals_scoring_without_each_whole_image():
    random = np.random.default_rng(1)
    values, images = random.random((2, 40)), random.permutation(40) % 9
    values[:, ::5] = np.nan
    wanted = [np.sqrt(np.nanmean(values[:, images != image], 1)).mean() for image in range(9)]
    assert leave_each_image_out("rmse", values, images) == pytest.approx(wanted)


@pytest.mark.parametrize("score", ["accuracy", "rmse"])
@pytest.mark.parametrize("seed_noise", [0.0, 0.3])
def test_intervals_cover_the_true_score_and_difference(score, seed_noise):
    covered = coverage(Simulation(score, images=200, seeds=3, seed_noise=seed_noise), trials=400)
    assert 93 <= covered["score"] <= 99.5
    assert covered["difference"] >= 93
    if seed_noise:
        assert covered["difference, images alone"] < 85


def test_seeds_that_disagree_leave_a_difference_unclear():
    one, other = accuracy(12.1, 11.5, 12.7, images=1000), accuracy(8.3, 12.4, 7.7, images=1000)
    assert one.minus(other).mean == pytest.approx(2.63, abs=0.05)
    assert row("a", one).against(row("b", other)) == {"accuracy": "unclear"}
    assert row("a", one).against(row("b", accuracy(9.4, 8.9, 10.1, images=1000))) == {"accuracy": "better"}


def test_a_perfect_score_on_few_images_is_not_certain():
    assert accuracy(100, images=20).interval == (85, 100)
    assert accuracy(100, images=1).interval is None


@pytest.mark.parametrize(
    ("score", "images", "higher_is_better", "wanted"),
    [
        (60, 500, True, "beats the constant baseline"),
        (60, 500, False, "is worse than the constant baseline"),
        (40.2, 500, True, "does not clearly beat the constant baseline"),
        (40, 500, True, "does not beat the constant baseline"),
        (100, 5, True, "too few to tell"),
    ],
)
def test_a_verdict_claims_only_what_the_interval_shows(score, images, higher_is_better, wanted):
    baselines = [row("constant", accuracy(40, images=images))]
    assert wanted in verdict(row("model", accuracy(score, images=images), "test", higher_is_better, baselines))


def test_the_best_model_is_chosen_on_val():
    scores = {("a", "val"): 50, ("a", "test"): 40, ("b", "val"): 45, ("b", "test"): 60}
    rows = [row(name, accuracy(score), split) for (name, split), score in scores.items()]
    best, chosen_on = Comparison("VQA", rows).best()
    assert (best.name, best.split, chosen_on) == ("a", "test", "val")
