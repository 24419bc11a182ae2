"""Test scores of the counting models over several seeds, beside a constant. Runs `dvc repro` in a project."""

from pathlib import Path

import numpy as np

from ..pipeline.evaluation.bootstrap import interval, resampled_scores
from ..pipeline.io.files import read_json
from ..pipeline.metrics.counting import counting_values
from ..pipeline.metrics.scores import from_mean
from ..pipeline.store.tables import is_generated, read_table
from ..stages.command import run_stage
from .seeds import run_seeds

MODELS = ["count_question", "count_lat", "count_sum"]


def counting(project: Path, seeds: int = 3) -> None:
    """Prints means over seeds, with 95% intervals from resampling the test images."""
    runs: dict[str, list[list[int]]] = {model: [] for model in MODELS}
    for results in run_seeds(project, seeds, MODELS):
        for model, rows in runs.items():
            rows.append([each["answer"] for each in read_json(results / model / "predictions/test.json")])
    predictions = {model: np.array(rows) for model, rows in runs.items()}
    table = read_table(project / "data/tables", "questions")
    split, counts, images = (np.array(table[name].to_pylist()) for name in ("count_split", "count", "image"))
    true, images = counts[split == "test"].astype(int), images[split == "test"]
    constant = round(counts[split == "train"].mean())
    predictions = {f"always {constant}": np.full((1, len(true)), constant)} | predictions

    scores: dict[str, dict[str, np.ndarray]] = {name: {} for name in predictions}
    for name, counted in predictions.items():
        for score, values in counting_values(counted, true).items():  # the test set itself, then the resamples
            whole = from_mean(score, values.mean(1)).mean()
            scores[name][score] = np.append(whole, resampled_scores(score, values, images.tolist()))
    *baselines, best = scores
    for name in baselines:
        scores[f"{best} minus {name}"] = {score: draws - scores[name][score] for score, draws in scores[best].items()}

    print(f"{len(true)} {'generated ' * is_generated(table)}test questions, {seeds} seeds\n")
    print("| Model | RMSE | Accuracy |\n|---|---|---|")
    for name, both in scores.items():
        cells = ("{:.2f} [{:.2f}, {:.2f}]".format(draws[0], *interval(draws[1:])) for draws in both.values())
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    run_stage(counting)
