"""Train one model, and keep its best epoch on val."""

from pathlib import Path
from typing import Annotated

import typer

from ..pipeline.config.params import parse_changes, read_params
from ..pipeline.config.settings import ClusterSettings
from ..pipeline.training import trainer
from ..pipeline.training.checkpoint import load_checkpoint
from ..pipeline.training.loader import Loader
from ..pipeline.training.settings import read_model
from .command import Changes, run_stage


def train(
    model: str,
    tables: Path,
    regions: Path,
    words: Path,
    out: Path,
    start: Annotated[Path | None, typer.Option(help="A checkpoint to continue from.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: that of params.yaml.")] = None,
    changes: Changes = None,
) -> None:
    params = read_params()
    settings = read_model(params, model, parse_changes(changes or []))
    loader = Loader(tables, regions, words, settings.make_task())
    seed = params["seed"] if seed is None else seed
    save_seconds = ClusterSettings.parse(params["cluster"], "cluster").save_seconds
    trainer.train(settings, loader, seed, out, load_checkpoint(start) if start else None, save_seconds)


if __name__ == "__main__":
    run_stage(train)
