"""Predict and score val and test with one checkpoint."""

from pathlib import Path
from typing import Annotated

import typer

from ..pipeline.config.params import parse_changes, read_params
from ..pipeline.evaluation import scoring
from ..pipeline.evaluation.baselines import score_baselines
from ..pipeline.training.checkpoint import load_checkpoint
from ..pipeline.training.loader import Loader
from ..pipeline.training.settings import read_model
from .command import Changes, run_stage


def evaluate(
    checkpoint: Path,
    tables: Path,
    regions: Path,
    words: Path,
    out: Path,
    model: Annotated[str | None, typer.Option(help="The entry that gives settings such as `beam`.")] = None,
    changes: Changes = None,
    baselines: Annotated[bool, typer.Option("--baselines", help="Also score the baselines.")] = False,
) -> None:
    changed = parse_changes(changes or [])
    loaded = load_checkpoint(
        checkpoint, read_model(read_params(), model, changed).for_prediction() if model else changed
    )
    loader = Loader(tables, regions, words, loaded.settings.make_task())
    scoring.evaluate(loaded, loader, out)
    if baselines:
        score_baselines(loader, out)


if __name__ == "__main__":
    run_stage(evaluate)
