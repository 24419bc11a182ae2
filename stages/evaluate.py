"""Predict and score val and test with one checkpoint."""

from pathlib import Path

from ..pipeline.evaluation import scoring as evaluation
from ..pipeline.training.checkpoint import load_checkpoint
from ..pipeline.training.loader import Loader
from .command import run_stage


def evaluate(checkpoint: Path, tables: Path, regions: Path, words: Path, out: Path) -> None:
    loaded = load_checkpoint(checkpoint)
    evaluation.evaluate(loaded, Loader(tables, regions, words, loaded.settings.make_task()), out)


if __name__ == "__main__":
    run_stage(evaluate)
