"""The one trainer. A task supplies the loss, the prediction and the score."""

import copy
import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..runtime.console import say
from ..runtime.errors import LatError
from .cache_key import training_key
from .checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from .curves import curves
from .distributed import World, run_distributed
from .inference import predict
from .loader import Loader
from .network import build_network
from .recipe import learning_rate
from .resuming import StateFile
from .settings import ModelSettings, parse_model
from .steps import Steps
from .trained_on import example_hashes

CHECK_STEPS = 100  # losses are read only this often, because reading one makes the host wait for the GPU


def train(
    settings: ModelSettings,
    loader: Loader,
    seed: int,
    out: Path,
    start: Checkpoint | None = None,
    save_seconds: float = math.inf,
) -> nn.Module:
    """Writes `curves` and `checkpoint` under `out`. Test is never read.

    The epoch that is kept has the best val score, or is the last when val is trained on.
    """
    if settings.processes == 1:
        return Run(settings, loader, seed, start, World()).finish(out, save_seconds)
    arguments = settings.model_dump(), loader.paths, seed, out, start.path if start else None, save_seconds
    run_distributed(settings.processes, partial(_train_rank, *arguments))
    return load_checkpoint(out / "checkpoint").model


def _train_rank(
    values: dict[str, Any],
    paths: tuple[Path, Path, Path],
    seed: int,
    out: Path,
    start: Path | None,
    seconds: float,
    world: World,
) -> None:
    settings = parse_model(out.name, values)
    loader = Loader(*paths, settings.make_task())
    Run(settings, loader, seed, load_checkpoint(start) if start else None, world).finish(out, seconds)


class Run:
    def __init__(
        self, settings: ModelSettings, loader: Loader, seed: int, start: Checkpoint | None, world: World
    ) -> None:
        self.settings, self.loader, self.task, self.seed, self.world = settings, loader, loader.task, seed, world
        if start:
            start.attach(loader)
        else:
            loader.choose_outputs()
        self.training, self.validation = loader.split("train"), loader.split("val")
        if not (self.training and self.validation):
            raise LatError(f"The data set needs {settings.task} examples in both train and val.")
        torch.manual_seed(seed)
        self.model = _initial_model(settings, loader, start).to(loader.device)
        start_files = start.config["files"] if start else None
        self.identity = [training_key(settings), seed, loader.digests, start_files, loader.device.type]

    def finish(self, out: Path, save_seconds: float) -> nn.Module:
        """Trains to the last epoch, from the saved state if there is one, and writes the checkpoint."""
        if not list(self.model.parameters()):
            if self.world.is_main:
                (out / "curves/plots/metrics").mkdir(parents=True, exist_ok=True)
                self._save(out, epoch=0, examples=0, trained_on={})
                say(f"{self.settings.source} has nothing to train.")
            return self.model
        self.steps = Steps(self.model, self.settings, self.loader, self.training, self.seed, self.world)
        self.state_file = StateFile(self.identity, self.model, self.steps.stepper.optimizer, save_seconds)
        with self.state_file.in_use():
            self.state = self.state_file.restore()
            self._train_remaining_epochs(out)
            self.model.load_state_dict(self.state.best_state)
            if self.world.is_main:
                self._save(out, self.state.best_epoch, len(self.training), example_hashes(self.loader, self.training))
                self.state_file.discard()
                say(f"Kept epoch {self.state.best_epoch} in {out / 'checkpoint'}.")
        return self.model

    def _save(self, out: Path, epoch: int, examples: int, trained_on: dict[str, Tensor]) -> None:
        facts = {"seed": self.seed, "generated": self.loader.generated, "epoch": epoch, "examples": examples}
        save_checkpoint(out / "checkpoint", self.model, self.settings, self.loader, facts, trained_on)

    def _train_remaining_epochs(self, out: Path) -> None:
        state = self.state
        done = min(len(self.training), len(state.losses) * self.settings.batch_size)
        examples_left = (self.settings.epochs - len(state.history)) * len(self.training) - done
        logging = curves(out / "curves", state, examples_left) if self.world.is_main else nullcontext((_ignore,) * 2)
        with logging as (advance, log_epoch):
            while state.epoch <= self.settings.epochs:
                self._train_epoch(advance)
                self._end_epoch()
                log_epoch(state.epoch - 1)

    def _train_epoch(self, advance: Callable[[int], None]) -> None:
        state, size, pending = self.state, self.settings.batch_size, []
        order = np.random.default_rng([self.seed, state.epoch]).permutation(len(self.training))
        for first, loss in self.steps.take(order, state.epoch, len(state.losses)):
            pending.append(loss)
            advance(min(size, len(order) - first))
            saving = self.world.is_main and self.state_file.due
            if saving or first // size % CHECK_STEPS == 0 or first + size >= len(order):
                self._read_losses(torch.stack(pending).tolist())
                pending.clear()
            if saving:
                self.state_file.save(state)

    def _read_losses(self, losses: list[float]) -> None:
        state = self.state
        for loss in losses:
            if not math.isfinite(loss):
                rate = learning_rate(self.settings, state.epoch)
                cause = (
                    f"training diverged at a rate of {rate:g}. Lower the model's lr, or set its clip_norm."
                    if state.losses or state.history
                    else f"{self.settings.source} gives that before any training. Check its code and its inputs."
                )
                raise LatError(f"The loss is {loss} at step {len(state.losses) + 1} of epoch {state.epoch}: {cause}")
            state.losses.append(loss)

    def _end_epoch(self) -> None:
        state, task = self.state, self.task
        scores, score = {}, 0.0
        if not task.trains_on_val:
            rows = self.world.shard(np.arange(len(self.validation)))
            predictions = self.world.gather(predict(self.model, self.loader, self.validation, rows, validating=True))
            scores = task.validate(predictions, self.validation.examples)
            score = float(scores[task.criterion or next(iter(scores))]) * (1 if task.higher_is_better else -1)
        # If the score has not told any two epochs apart, the last one is kept.
        never_changed = state.epoch == self.settings.epochs and set(state.val_scores) == {score}
        if never_changed or all(score > earlier for earlier in state.val_scores):
            state.best_epoch, state.best_state = state.epoch, copy.deepcopy(self.model.state_dict())
        state.val_scores.append(score)
        prefix = "generated_val" if self.loader.generated else "val"
        logged = {f"{prefix}/{name}": float(value) for name, value in scores.items()}
        state.history.append({"train/loss": float(np.mean(state.losses))} | logged)
        state.epoch, state.losses = state.epoch + 1, []


def _ignore(_: int) -> None:
    pass


def _initial_model(settings: ModelSettings, loader: Loader, start: Checkpoint | None) -> nn.Module:
    words = loader.batcher.trained_vectors["Q"], loader.batcher.vocabulary, loader.words.provenance
    model = build_network(settings, loader.task, loader.widths[0], *words)
    if start:
        try:
            model.load_state_dict(start.model.state_dict())
        except RuntimeError:
            raise LatError(f"This model continues {start.path}, so it must have the same sizes and `lat`.") from None
    return model
