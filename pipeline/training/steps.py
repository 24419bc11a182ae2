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
from .cuda_graphs import GraphedStep
from .distributed import World
from .loader import Loader, Split
from .recipe import Stepper, precision
from .settings import ModelSettings

MAX_FEATURE_MEMORY = 1 / 3  # the fraction of a GPU's free memory that V may take


class Objective(nn.Module):
    """The whole loss as one forward pass, because DDP only tracks what happens inside `forward`."""

    def __init__(self, model: nn.Module, task: BaseTask) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, batch: Batch, targets: Tensor, epoch: int) -> Tensor:
        return self.task.batch_loss(self.model, batch, targets, epoch)


class Steps:
    """Nothing here makes the host wait for a GPU, so the host prepares the next step while one runs."""

    def __init__(
        self, model: nn.Module, settings: ModelSettings, loader: Loader, split: Split, seed: int, world: World
    ) -> None:
        self.settings, self.loader, self.split, self.seed, self.world = settings, loader, split, seed, world
        self.stepper, self.targets = Stepper(model, settings), loader.task.targets(split.examples)
        self.objective = world.wrap_in_ddp(Objective(model, loader.task))
        self.uses_cuda_graphs = settings.cuda_graphs and loader.device.type == "cuda" and world.size == 1
        reuse_memory()
        keep_few_kernels()
        if loader.device.type == "cuda":
            loader.keep_features(int(torch.cuda.mem_get_info()[0] * MAX_FEATURE_MEMORY))

    def take(self, order: np.ndarray, epoch: int, done: int = 0) -> Iterator[tuple[int, Tensor]]:
        """Takes the optimiser steps, skipping the first `done`. Yields each batch's start in `order`, and its loss.

        Each batch is split among the ranks. A rank whose shard is empty must still take the step, with weight zero.
        """
        self.objective.train()
        self.stepper.start_epoch(epoch)
        size, world, gradients = self.settings.batch_size, self.world, self._gradients(epoch)
        starts = range(done * size, len(order), size)
        shards = [world.shard(order[start : start + size]) for start in starts]
        picks = [shard if len(shard) else order[[start]] for start, shard in zip(starts, shards, strict=True)]
        for start, shard, picked, batch in zip(
            starts, shards, picks, self.loader.stream(self.split, picks), strict=True
        ):
            inputs = batch, send(self.targets[picked], self.loader.device)
            if world.size > 1:
                # Seeded at every step, so that rank 0's saved state is enough to resume every rank.
                torch.manual_seed(np.random.default_rng([self.seed, epoch, start, world.rank]).integers(2**62))
                weight = bool(len(shard)) if self.loader.task.sums else len(shard) / min(size, len(order) - start)
                loss = self.stepper.backward(world.size * weight * self._loss(epoch, *inputs))
            else:
                loss = gradients(*inputs)
            self.stepper.update()
            yield start, world.mean(loss)

    def _gradients(self, epoch: int) -> Callable[[Batch, Tensor], Tensor]:
        """CUDA graphs are captured again each epoch, because a loss may depend on it."""
        if self.uses_cuda_graphs:
            return GraphedStep(partial(self._loss, epoch), self.stepper.parameters, self.loader.most_regions)
        return lambda batch, targets: self.stepper.backward(self._loss(epoch, batch, targets))

    def _loss(self, epoch: int, batch: Batch, targets: Tensor) -> Tensor:
        with precision(self.settings, self.loader.device):
            return self.objective(batch, targets, epoch)
