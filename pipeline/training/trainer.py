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
from torch import nn

from ..config.sources import fingerprint
from ..evaluation.overlap import marks
from ..runtime.cluster import SAVE_SECONDS
from ..runtime.console import say
from ..runtime.errors import LatError
from .checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from .curves import curves
from .distributed import Team, run_team
from .inference import predict
from .loader import Loader
from .network import build_network
from .recipe import learning_rate, precision
from .resuming import Saver
from .settings import ModelSettings, parse_model
from .steps import Steps

CHECK_STEPS = 100  # reading a loss makes the host wait for a GPU


def train(
    settings: ModelSettings,
    loader: Loader,
    seed: int,
    out: Path,
    start: Checkpoint | None = None,
    save_seconds: float = SAVE_SECONDS,
) -> nn.Module:
    """Writes `curves` and `checkpoint` under `out`. Test is never read.

    The epoch that is kept has the best val score, or is the last when val is trained on.
    """
    if settings.processes == 1:
        return Run(settings, loader, seed, start, Team()).finish(out, save_seconds)
    arguments = settings.model_dump(), loader.paths, seed, out, start.path if start else None, save_seconds
    run_team(settings.processes, partial(_train_member, *arguments))
    return load_checkpoint(out / "checkpoint").model


def _train_member(
    values: dict[str, Any],
    paths: tuple[Path, Path, Path],
    seed: int,
    out: Path,
    start: Path | None,
    seconds: float,
    team: Team,
) -> None:
    settings = parse_model(out.name, values)
    loader = Loader(*paths, settings.make_task())
    Run(settings, loader, seed, load_checkpoint(start) if start else None, team).finish(out, seconds)


class Run:
    def __init__(
        self, settings: ModelSettings, loader: Loader, seed: int, start: Checkpoint | None, team: Team
    ) -> None:
        self.settings, self.loader, self.task, self.seed, self.team = settings, loader, loader.task, seed, team
        if start:
            start.attach(loader)
        else:
            self.task.outputs = self.task.choose_outputs(loader.examples)
        self.training, self.validation = loader.split("train"), loader.split("val")
        if not (self.training and self.validation):
            raise LatError(f"The data set needs {settings.task} examples in both train and val.")
        torch.manual_seed(seed)
        self.model = _first_weights(settings, loader, start).to(loader.device)
        code = fingerprint("pipeline/training/trainer.py", settings.source, settings.task_source)
        self.identity = [settings.model_dump(), seed, loader.digests, start and start.config, code, loader.device.type]

    def finish(self, out: Path, save_seconds: float) -> nn.Module:
        facts: dict[str, Any] = {"seed": self.seed, "generated": self.loader.generated, "epoch": 0, "examples": 0}
        if not list(self.model.parameters()):
            if self.team.leads:
                (out / "curves/plots/metrics").mkdir(parents=True, exist_ok=True)
                save_checkpoint(out / "checkpoint", self.model, self.settings, self.loader, facts, {})
                say(f"{self.settings.source} has nothing to train.")
            return self.model
        self.steps = Steps(self.model, self.settings, self.loader, self.training, self.seed, self.team)
        self.saver = Saver(self.identity, self.model, self.steps.stepper.optimizer, save_seconds)
        self.state = state = self.saver.restore()
        done = min(len(self.training), len(state.losses) * self.settings.batch_size)
        left = (self.settings.epochs - len(state.history)) * len(self.training) - done
        with curves(out / "curves", state, left) if self.team.leads else nullcontext((_ignore,) * 2) as (advance, log):
            while state.epoch <= self.settings.epochs:
                self._train_epoch(advance)
                self._end_epoch()
                log(state.epoch - 1)
        self.model.load_state_dict(state.best_state)
        if self.team.leads:
            facts |= {"epoch": state.best_epoch, "examples": len(self.training)} | self.training.left_out
            trained_on = marks(self.loader, self.training)
            save_checkpoint(out / "checkpoint", self.model, self.settings, self.loader, facts, trained_on)
            self.saver.discard()
            say(f"Kept epoch {state.best_epoch} in {out / 'checkpoint'}.")
        return self.model

    def _train_epoch(self, advance: Callable[[int], None]) -> None:
        state, size, unread = self.state, self.settings.batch_size, []
        order = np.random.default_rng([self.seed, state.epoch]).permutation(len(self.training))
        for first, loss in self.steps.take(order, state.epoch, len(state.losses)):
            unread.append(loss)
            advance(min(size, len(order) - first))
            saving = self.team.leads and self.saver.due
            if saving or first // size % CHECK_STEPS == 0 or first + size >= len(order):
                self._read_losses(torch.stack(unread).tolist())
                unread.clear()
            if saving:
                self.saver.save(state)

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
        state, task, scores, merit = self.state, self.task, {}, float(self.state.epoch)
        if not task.trains_on_val:
            with precision(self.settings, self.loader.device):
                part = predict(
                    self.model, self.loader, self.validation, self.team.share(np.arange(len(self.validation)))
                )
            scores = task.validate(self.team.joined(part), self.validation.examples)
            merit = scores[task.criterion or next(iter(scores))] * (1 if task.higher_is_better else -1)
        if merit > state.best_merit:
            state.best_merit, state.best_epoch = merit, state.epoch
            state.best_state = copy.deepcopy(self.model.state_dict())
        prefix = "generated_val" if self.loader.generated else "val"
        logged = {f"{prefix}/{name}": float(value) for name, value in scores.items()}
        state.history.append({"train/loss": float(np.mean(state.losses))} | logged)
        state.epoch, state.losses = state.epoch + 1, []


def _ignore(_: int) -> None:
    pass


def _first_weights(settings: ModelSettings, loader: Loader, start: Checkpoint | None) -> nn.Module:
    words = loader.batcher.trained_vectors["Q"], loader.batcher.vocabulary, loader.words.provenance
    model = build_network(settings, loader.task, loader.widths[0], *words)
    if start:
        try:
            model.load_state_dict(start.model.state_dict())
        except RuntimeError:
            raise LatError(f"This model continues {start.path}, so it must have the same sizes and `lat`.") from None
    return model
