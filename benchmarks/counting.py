"""Test scores of the counting models over several seeds, beside a constant. Runs `dvc repro` in a project."""

from pathlib import Path

import numpy as np

from lat.benchmarks.seeds import run_seeds
from lat.pipeline.files import read_json
from lat.pipeline.metrics.counting import counting_scores
from lat.pipeline.tables import is_generated, read_table
from lat.stages.command import run_stage

MODELS = ["count_question", "count_lat"]
RESAMPLES = 2000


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

    # Questions on one image are not independent, so whole images are drawn.
    groups, random = [np.flatnonzero(images == image) for image in np.unique(images)], np.random.default_rng(0)
    draws = [
        np.concatenate([groups[i] for i in random.integers(len(groups), size=len(groups))]) for _ in range(RESAMPLES)
    ]
    scores = {  # (1 + resamples, seeds, 2); the first is the test set itself
        name: np.array(
            [[[*counting_scores(run[rows], true[rows]).values()] for run in runs] for rows in [slice(None), *draws]]
        )
        for name, runs in predictions.items()
    }
    *baselines, best = scores
    scores |= {f"{best} minus {name}": scores[best] - scores[name] for name in baselines}

    print(f"{len(true)} {'generated ' * is_generated(table)}test questions, {seeds} seeds\n")
    print("| Model | RMSE | Accuracy | RMSE by seed |\n|---|---|---|---|")
    for name, values in scores.items():
        means = values.mean(1)
        (rmse, accuracy), (low, high) = means[0], np.percentile(means[1:], [2.5, 97.5], axis=0)
        print(
            f"| {name} | {rmse:.2f} [{low[0]:.2f}, {high[0]:.2f}] | {accuracy:.1f} [{low[1]:.1f}, {high[1]:.1f}] "
            f"| {', '.join(f'{each:.2f}' for each in values[0, :, 0])} |"
        )


if __name__ == "__main__":
    run_stage(counting)
