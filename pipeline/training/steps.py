"""An epoch's optimiser steps."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ...models.batch import Batch
from ..runtime.memory import keep_few_kernels, reuse_memory
from ..tasks.base import BaseTask
from .batches import send
from .cuda_graphs import Replays
from .distributed import Team
from .loader import Loader, Split
from .recipe import Stepper, precision
from .settings import ModelSettings

FEATURE_SHARE = 3  # V may take a third of a GPU's free memory


class Objective(nn.Module):
    """The whole loss as one forward pass, which is what DDP watches."""

    def __init__(self, model: nn.Module, task: BaseTask) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, batch: Batch, targets: Tensor, epoch: int) -> Tensor:
        return self.task.batch_loss(self.model, batch, targets, epoch)


class Steps:
    """Nothing here makes the host wait for a GPU, so it prepares the next step while one runs."""

    def __init__(
        self, model: nn.Module, settings: ModelSettings, loader: Loader, split: Split, seed: int, team: Team
    ) -> None:
        self.settings, self.loader, self.split, self.seed, self.team = settings, loader, split, seed, team
        self.stepper, self.targets = Stepper(model, settings), loader.task.targets(split.examples)
        self.objective = team.synchronised(Objective(model, loader.task))
        self.replayed = settings.cuda_graphs and loader.device.type == "cuda" and team.size == 1
        reuse_memory()
        keep_few_kernels()
        if loader.device.type == "cuda":
            loader.keep_features(torch.cuda.mem_get_info()[0] // FEATURE_SHARE)

    def take(self, order: np.ndarray, epoch: int, done: int = 0) -> Iterator[tuple[int, Tensor]]:
        """Yields each batch's place in `order` and its loss, after the `done` first.

        The team splits each batch, which keeps its size. A process with no share still has to take the step.
        """
        self.objective.train()
        self.stepper.start_epoch(epoch)
        size, team, gradients = self.settings.batch_size, self.team, self._gradients(epoch)
        places = range(done * size, len(order), size)
        shares = [team.share(order[place : place + size]) for place in places]
        picks = [share if len(share) else order[[place]] for place, share in zip(places, shares, strict=True)]
        for place, share, picked, batch in zip(
            places, shares, picks, self.loader.stream(self.split, picks), strict=True
        ):
            inputs = batch, send(self.targets[picked], self.loader.device)
            if team.size > 1:
                # Seeded afresh, so that the leader's saved state is enough for all.
                torch.manual_seed(np.random.default_rng([self.seed, epoch, place, team.rank]).integers(2**62))
                part = bool(len(share)) if self.loader.task.sums else len(share) / min(size, len(order) - place)
                loss = self.stepper.backward(team.size * part * self._loss(epoch, *inputs))
            else:
                loss = gradients(*inputs)
            self.stepper.update()
            yield place, team.mean(loss)

    def _gradients(self, epoch: int) -> Callable[[Batch, Tensor], Tensor]:
        """Graphs are recorded again each epoch, because a loss may depend on it."""
        if self.replayed:
            return Replays(partial(self._loss, epoch), self.stepper.parameters, self.loader.most_regions)
        return lambda batch, targets: self.stepper.backward(self._loss(epoch, batch, targets))

    def _loss(self, epoch: int, batch: Batch, targets: Tensor) -> Tensor:
        with precision(self.settings, self.loader.device):
            return self.objective(batch, targets, epoch)
