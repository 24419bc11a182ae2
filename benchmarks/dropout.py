"""What our dropout gains over torch's, in a training step on a CPU.

The models have their published sizes. Their input is a generated batch that is already in memory.
"""

import copy
import platform
import statistics
import time
from collections.abc import Callable
from typing import Annotated

import torch
import typer
from torch import nn
from torch.nn import functional

from ..models.ban import Ban
from ..models.batch import Batch
from ..models.layers.dropout import Dropout
from ..models.mcan import Mcan
from ..models.updn import UpDn
from ..stages.command import run_stage

MODELS: dict[str, Callable[..., nn.Module]] = {"mcan": Mcan, "ban": Ban, "updn": UpDn}
FEATURE_WIDTH, WORD_WIDTH, VOCABULARY, ANSWERS = 2048, 300, 15_000, 3129
REGIONS, MIN_WORDS, MAX_WORDS = 36, 3, 10


def random_batch(size: int) -> Batch:
    """Questions have six or seven words on average, like those of VQA v2."""
    lengths = torch.randint(MIN_WORDS, MAX_WORDS + 1, (size, 1))
    return Batch(
        features=torch.randn(size, REGIONS, FEATURE_WIDTH).relu(),
        boxes=torch.rand(size, REGIONS, 5),
        labels=torch.randn(size, REGIONS, WORD_WIDTH),
        label_ids=torch.zeros(size, REGIONS, dtype=torch.long),
        scores=torch.rand(size, REGIONS),
        region_mask=torch.ones(size, REGIONS, dtype=torch.bool),
        words=torch.randn(size, MAX_WORDS, WORD_WIDTH),
        word_ids=torch.randint(VOCABULARY, (size, MAX_WORDS)),
        word_mask=torch.arange(MAX_WORDS) < lengths,
    )


def with_torch_dropout(model: nn.Module) -> nn.Module:
    """A copy of the model with `nn.Dropout` in place of ours."""
    model = copy.deepcopy(model)
    for name, module in list(model.named_modules()):
        if isinstance(module, Dropout):
            model.set_submodule(name, nn.Dropout(module.p))
    return model


def make_training_step(model: nn.Module, batch: Batch, bfloat16: bool) -> Callable[[], None]:
    optimizer = torch.optim.Adam(model.train().parameters(), lr=1e-5, fused=True)
    targets = torch.rand(len(batch.features), ANSWERS)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            logits = model(batch)
        functional.binary_cross_entropy_with_logits(logits.float(), targets).backward()
        optimizer.step()

    return step


def print_row(label: str, plain: Callable[[], None], ours: Callable[[], None], repeats: int) -> None:
    """Times the two in turn, so that a change in the machine's load affects both. The first round is a warm-up."""
    timings: tuple[list[float], list[float]] = [], []
    for _ in range(1 + repeats):
        for run, seconds in zip((plain, ours), timings, strict=True):
            started = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - started)
    plain_time, our_time = (statistics.median(seconds[1:]) for seconds in timings)
    print(f"| {label} | {plain_time:.3f} s | {our_time:.3f} s | {plain_time / our_time:.2f} |", flush=True)


def compare(
    models: Annotated[list[str] | None, typer.Argument(help=f"Any of {', '.join(MODELS)}. By default, all.")] = None,
    batch_size: Annotated[int, typer.Option(min=1)] = 64,
    repeats: Annotated[int, typer.Option(min=1, help="Timed runs of each side, after one warm-up.")] = 5,
    bfloat16: Annotated[bool, typer.Option(help="Train in bfloat16. Only for a CPU that supports it.")] = False,
) -> None:
    """Prints the median time for one batch on the CPU, with torch's dropout and with ours, as a Markdown table."""
    if unknown := [name for name in models or [] if name not in MODELS]:
        raise typer.BadParameter(f"{unknown[0]} is not one of {', '.join(MODELS)}.")
    print(f"{platform.machine()}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    print("| Model | Work | torch's dropout | Ours | Ratio |\n---|---|---|---|---|")
    for name in models or MODELS:
        torch.manual_seed(0)
        model = MODELS[name](FEATURE_WIDTH, WORD_WIDTH, VOCABULARY, ANSWERS)

        batch = random_batch(batch_size)
        print_row(
            f"`{name}` | Training on {batch_size}, {'bfloat16' if bfloat16 else 'float32'}",
            make_training_step(with_torch_dropout(model), batch, bfloat16),
            make_training_step(model, batch, bfloat16),
            repeats,
        )


if __name__ == "__main__":
    run_stage(compare)
