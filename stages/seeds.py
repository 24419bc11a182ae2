"""Train and evaluate one model with every seed after the first."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..pipeline.config.params import read_params
from ..pipeline.config.selection import SEEDS_FOLDER, seed_folders
from ..pipeline.io.files import read_json, write_json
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
    later = list(seed_folders(params, out))[1:]
    for seed in later:
        _run_seed(params, model, (tables, regions, words), seed, out, start)
    write_json(out / SEEDS_FOLDER / "seeds.json", later)  # DVC warns about an empty output


def _run_seed(
    params: dict[str, Any], model: str, inputs: tuple[Path, Path, Path], seed: int, results: Path, start: Path | None
) -> None:
    # These import torch, which a run with one seed need not wait for.
    from ..pipeline.experiment.finished_seeds import train_once
    from ..pipeline.training.cache_key import training_key
    from ..pipeline.training.checkpoint import CONFIG
    from ..pipeline.training.loader import Loader
    from ..pipeline.training.settings import read_model
    from .evaluate import evaluate
    from .train import train

    if start:
        start = seed_folders(params, start)[seed] / "checkpoint"
        starting_weights = read_json(start / CONFIG)["files"]
    else:  # all seeds of a fine-tuned model start from the same checkpoint
        starting_weights = read_json(results / "checkpoint" / CONFIG)["training"].get("start_sha256")
    settings, out = read_model(params, model), seed_folders(params, results)[seed]
    identity = [training_key(settings), seed, Loader(*inputs, settings.make_task()).digests, starting_weights]
    train_once(identity, out, partial(train, model, *inputs, out, start, seed))
    evaluate(out / "checkpoint", *inputs, out, model)


if __name__ == "__main__":
    run_stage(seeds)
