"""Predict and score val and test with one checkpoint."""

from pathlib import Path

from lat.pipeline.training import evaluation
from lat.pipeline.training.checkpoint import load_checkpoint
from lat.pipeline.training.loader import Loader
from lat.stages.command import run_stage


def evaluate(checkpoint: Path, tables: Path, regions: Path, words: Path, out: Path) -> None:
    loaded = load_checkpoint(checkpoint)
    evaluation.evaluate(loaded, Loader(tables, regions, words, loaded.settings.make_task()), out)


if __name__ == "__main__":
    run_stage(evaluate)
