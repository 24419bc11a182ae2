"""Train and evaluate one model with every seed after the first."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..pipeline.config.params import read_params
from ..pipeline.config.selection import SEEDS_FOLDER, seed_folders
from ..pipeline.io.files import write_json
from .command import run_stage


def seeds(
    model: str,
    tables: Path,
    regions: Path,
    words: Path,
    out: Path,
    start: Annotated[Path | None, typer.Option(help="The results of a model to continue, seed by seed.")] = None,
) -> None:
    params = read_params()
    later = list(seed_folders(params, out).items())[1:]
    for seed, folder in later:
        checkpoint = seed_folders(params, start)[seed] / "checkpoint" if start else None
        _run_seed(params, model, (tables, regions, words), seed, folder, checkpoint)
    write_json(out / SEEDS_FOLDER / "seeds.json", [seed for seed, _ in later])  # DVC warns about an empty output


def _run_seed(
    params: dict[str, Any], model: str, inputs: tuple[Path, Path, Path], seed: int, out: Path, start: Path | None
) -> None:
    # These import torch, which a run with one seed need not wait for.
    from ..pipeline.experiment.finished_seeds import train_once
    from ..pipeline.training.cache_key import training_key
    from ..pipeline.training.loader import Loader
    from ..pipeline.training.settings import read_model
    from .evaluate import evaluate
    from .train import train

    settings = read_model(params, model)
    identity = [training_key(settings), seed, Loader(*inputs, settings.make_task()).digests]
    train_once(identity, start, out, partial(train, model, *inputs, out, start, seed))
    evaluate(out / "checkpoint", *inputs, out, model)


if __name__ == "__main__":
    run_stage(seeds)
