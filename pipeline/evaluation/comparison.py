"""The selected models of each task, set against their baselines and against each other."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from .intervals import Estimate
from .results import read_baselines, read_estimates, read_run

LEAST_IMAGES = 10  # on fewer, an interval is too rough to call a winner by


@dataclass(frozen=True)
class Row:
    """A model or a baseline, on one split."""

    name: str
    split: str
    examples: int
    scores: dict[str, Estimate]
    main_scores: dict[str, bool]  # whether higher is better, for the scores that it is judged by
    baselines: list["Row"] = field(default_factory=list)
    about: str = ""  # what a baseline does

    def minus(self, other: "Row") -> dict[str, Estimate]:
        """The differences in the main scores that both have."""
        return {name: self.scores[name].minus(other.scores[name]) for name in self.main_scores if name in other.scores}

    def against(self, other: "Row") -> dict[str, str]:
        """For each main score: `better` or `worse` if the interval excludes 0, or else `unclear`."""
        return {name: _outcome(difference, self.main_scores[name]) for name, difference in self.minus(other).items()}

    @property
    def signed_score(self) -> float:
        """The first main score, with its sign turned so that higher is better."""
        name, higher_is_better = next(iter(self.main_scores.items()))
        return self.scores[name].mean * (1 if higher_is_better else -1)


@dataclass(frozen=True)
class Comparison:
    title: str  # of the task
    rows: list[Row]  # each model on each split

    @property
    def splits(self) -> list[str]:
        """Test comes before val."""
        return sorted({row.split for row in self.rows})

    @property
    def main_scores(self) -> dict[str, bool]:
        return {name: higher for row in self.rows for name, higher in row.main_scores.items()}

    def models(self, split: str) -> list[Row]:
        return [row for row in self.rows if row.split == split]

    def baselines(self, split: str) -> list[Row]:
        """Models share their baselines, unless they differ in the examples that they are trained or scored on."""
        distinct = {}
        for baseline in (each for row in self.models(split) for each in row.baselines):
            distinct[baseline.name, baseline.examples, *(each.mean for each in baseline.scores.values())] = baseline
        return list(distinct.values())

    def pairs(self, split: str) -> list[tuple[Row, Row]]:
        """Each model with each of its baselines, and then with each model that was selected before it."""
        models = self.models(split)
        with_baselines = [(model, baseline) for model in models for baseline in model.baselines]
        return with_baselines + [(later, earlier) for earlier, later in combinations(models, 2)]

    def best(self) -> tuple[Row, str]:
        """The best model's row on test, or else on val, and the split by which it was chosen.

        That is val if all models have one, since choosing on test would flatter the test score.
        """
        shown = {row.name: row for row in self.models(self.splits[0])}
        on_val = [row for row in self.models("val") if row.name in shown]
        best = max(on_val if len(on_val) == len(shown) else shown.values(), key=lambda row: row.signed_score)
        return shown[best.name], best.split


def compare_models(seed_folders: dict[str, list[Path]]) -> list[Comparison]:
    """One comparison for each task, from each model's results for each seed."""
    tasks = defaultdict(list)
    for model, folders in seed_folders.items():
        run = read_run(folders[0])
        for split, main_scores in run["main_scores"].items():
            examples = run["examples"][split]
            baselines = [
                Row(name, split, examples, scores, main_scores, about=about)
                for name, (about, scores) in read_baselines(folders[0], split).items()
            ]
            row = Row(model, split, examples, read_estimates(folders, split), main_scores, baselines)
            tasks[run["task"]].append(row)
    return [Comparison(title, rows) for title, rows in tasks.items()]


def _outcome(difference: Estimate, higher_is_better: bool) -> str:
    if not difference.interval or difference.images < LEAST_IMAGES:
        return "unclear"
    low, high = difference.interval
    if low <= 0 <= high:
        return "unclear"
    return "better" if (low > 0) == higher_is_better else "worse"
