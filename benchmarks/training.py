"""Each model's steady rate of training, loading included, against the same model in float32, eager and padded."""

import platform
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from ..models.captioner import Captioner
from ..models.layers.decoding import END
from ..pipeline.config.params import nearest_params
from ..pipeline.runtime.batch_sizes import EXAMPLES_PER_BATCH
from ..pipeline.training.distributed import World
from ..pipeline.training.inference import predict
from ..pipeline.training.loader import Loader
from ..pipeline.training.settings import ModelSettings, read_model
from ..pipeline.training.steps import Steps
from ..pipeline.training.trainer import Run
from ..stages.command import run_stage
from .workload import write_workload

VQA = [key + suffix for key in ("updn", "ban", "murel", "mcan", "mcaoan") for suffix in ("", "_lat")]
MODELS = ["count_lat", "count_sum", *VQA, "caption_updn", "caption_lat", "caption_updn_scst"]
PLAIN = {"precision": "float32", "cuda_graphs": False}
MOST_STEPS = 10_000


def rate(work: Iterator[object], seconds: float) -> float:
    """Items per second, after a warm-up. The warm-up and the measurement each take at least one item."""
    for window in (seconds / 4, seconds):
        started, done = time.perf_counter(), 0
        for _ in work:
            done += 1
            if time.perf_counter() - started > window:
                break
        if torch.cuda.is_available():
            torch.cuda.synchronize()
    return done / (time.perf_counter() - started)


def prepare(settings: ModelSettings, paths: tuple[Path, Path, Path]) -> Run:
    run = Run(settings, Loader(*paths, settings.make_task()), 0, None, World())
    if isinstance(run.model, Captioner):
        run.model.state_dict()["output.1.bias"][END] = -30  # untrained, it would end every caption at once
    return run


def training_rate(run: Run, seconds: float) -> float:
    size = run.settings.batch_size
    order = np.random.default_rng(0).integers(len(run.training), size=MOST_STEPS * size)
    return size * rate(Steps(run.model, run.settings, run.loader, run.training, 0, run.world).take(order, 1), seconds)


def prediction_rate(run: Run, seconds: float) -> float:
    """As `evaluate` predicts: in float32, and for a captioner by beam search."""
    rows = np.arange(EXAMPLES_PER_BATCH)
    return EXAMPLES_PER_BATCH * rate((predict(run.model, run.loader, run.validation, rows) for _ in count()), seconds)


def compare(
    models: Annotated[list[str] | None, typer.Argument(help="Keys of `models`. By default, the main ones.")] = None,
    least_regions: Annotated[int, typer.Option(min=1)] = 36,
    most_regions: Annotated[int, typer.Option(min=1)] = 36,
    seconds: Annotated[float, typer.Option(min=0, help="Of each measurement.")] = 8,
) -> None:
    """Prints examples a second, as a Markdown table."""
    if least_regions > most_regions:
        raise typer.BadParameter("--least-regions is above --most-regions.")
    chosen = {key: read_model(nearest_params(), key) for key in models or MODELS}
    cpu = f"{platform.machine()}, {torch.get_num_threads()} threads"
    print(f"{torch.cuda.get_device_name() if torch.cuda.is_available() else cpu}, torch {torch.__version__}\n")
    print("| Model | Plain training | Training | Ratio | Prediction |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        real, padded = (
            write_workload(Path(scratch, str(each)), least_regions, most_regions, each) for each in (False, True)
        )
        for key, settings in chosen.items():
            plain = training_rate(prepare(settings.model_copy(update=PLAIN), padded), seconds)
            ours = training_rate(run := prepare(settings, real), seconds)
            cells = f"{plain:,.1f} | {ours:,.1f} | {ours / plain:.1f} | {prediction_rate(run, seconds / 4):,.0f}"
            print(f"| `{key}` | {cells} |", flush=True)


if __name__ == "__main__":
    run_stage(compare)
