"""Scores of any models as the mean and spread over seeds. Runs `dvc repro` in a project."""

import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from ruamel.yaml import YAML

from ..pipeline.config.selection import SELF_CRITICAL
from ..pipeline.io.files import read_json
from ..pipeline.metrics.cider import CiderD
from ..pipeline.metrics.scores import numbers
from ..pipeline.tasks import captioning
from ..stages.command import run_stage


def run_seeds(project: Path, seeds: int, models: Sequence[str]) -> Iterator[Path]:
    """Yields the results folder after each seed's run. params.yaml is put back afterwards."""
    path, yaml = project / "params.yaml", YAML()
    original = path.read_bytes()
    selection = {
        "train": [model for model in models if not model.endswith(SELF_CRITICAL)],
        "self_critical": [model.removesuffix(SELF_CRITICAL) for model in models if model.endswith(SELF_CRITICAL)],
    }
    try:
        for seed in range(seeds):
            yaml.dump(yaml.load(original) | selection | {"seed": seed}, path)
            subprocess.run(["dvc", "repro", "--quiet"], cwd=project, check=True, stdout=subprocess.DEVNULL)
            yield project / "results"
    finally:
        path.write_bytes(original)


def best_constant(tables: Path) -> tuple[str, pa.Table]:
    """The training caption with the best CIDEr on test, and the test examples. Choosing it on test only flatters it."""
    task = captioning.Task()
    examples = task.read(tables)
    train, test = (examples.filter(task.chosen(examples, split)) for split in ("train", "test"))
    candidates = [caption for captions in train["captions"].to_pylist() for caption in captions]
    ids: dict[str, int] = {}
    references = captioning.Captions(test["captions"].to_pylist(), ids, end=False)[np.arange(len(test))]
    tokens, cider = captioning.Captions([candidates], ids, end=False)[np.arange(1)], CiderD([references])
    return candidates[int(sum(cider(tokens, image[None]) for image in references).argmax())], test  # type: ignore[union-attr]


def compare(project: Path, models: list[str], seeds: int = 3) -> None:
    """Prints each score's mean, and its standard deviation over seeds."""
    values: dict[tuple[str, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for results in run_seeds(project, seeds, models):
        for model in models:
            for split, scores in read_json(results / model / "metrics.json").items():
                for name, value in numbers(scores).items():
                    values[model, split][name].append(value)
    for (model, split), scores in values.items():
        cells = (f"{name} {statistics.mean(each):.1f} ± {np.std(each, ddof=1):.1f}" for name, each in scores.items())
        print(model, split, *cells, sep=" | ")
    if any("cider" in scores for scores in values.values()):
        caption, test = best_constant(project / "data/tables")
        scores = numbers(captioning.Task(spice=False).score([caption] * len(test), test))
        print(f"always {caption!r}", "test", *(f"{name} {value:.1f}" for name, value in scores.items()), sep=" | ")


if __name__ == "__main__":
    run_stage(compare)
