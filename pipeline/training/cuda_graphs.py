"""A step's forward and backward passes as a CUDA graph. Launching each kernel from Python is slower than running it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from ...models.batch import Batch
from ...models.packing import Totals
from ..runtime.errors import LatError

PER_REGION = ("features", "boxes", "labels", "label_ids", "scores", "region_mask")
PER_WORD = ("words", "word_ids", "word_mask")
FIELDS = (*PER_REGION, *PER_WORD, "subjects", "classes")
WORD_STEP = 16
ROW_BITS = 4  # of the number of real regions: under an eighth of the rows are spare
WARM_UPS = 3

Step = Callable[..., Tensor]


class Replays:
    """Gives a batch's loss, and leaves its gradients in the parameters. Each shape is recorded when it is first met."""

    def __init__(self, loss: Callable[[Batch, Tensor], Tensor], parameters: list[Tensor], most_regions: int) -> None:
        self.loss, self.parameters, self.most_regions = loss, parameters, most_regions
        self.recorded: dict[tuple[object, ...], Step] = {}
        self.graphs = CudaGraphs()
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)

    def __call__(self, batch: Batch, targets: Tensor) -> Tensor:
        batch = standardised(batch, self.most_regions)
        inputs = [targets, *(getattr(batch, name) for name in FIELDS)]
        if (key := (batch.totals, *(each.shape for each in inputs))) not in self.recorded:
            self.recorded[key] = self.graphs.record(partial(self._step, batch.totals), inputs)
        return self.recorded[key](*inputs)

    def _step(self, totals: Totals, targets: Tensor, *fields: Tensor) -> Tensor:
        loss = self.loss(Batch(**dict(zip(FIELDS, fields, strict=True)), totals=totals), targets)  # type: ignore[arg-type]
        # Copied out, so that all graphs feed the same gradients and can share the rest of their memory.
        gradients = torch.autograd.grad(loss, self.parameters)
        torch._foreach_copy_([parameter.grad for parameter in self.parameters], gradients)  # type: ignore[misc]
        return loss.detach()


def standardised(batch: Batch, regions: int) -> Batch:
    """Padded to one of a few shapes, which depends on this batch alone."""
    words = _round_up(batch.words.shape[1], WORD_STEP)
    real = max(1, batch.real_regions.total)
    rows = _round_up(real, 2 ** max(0, real.bit_length() - ROW_BITS))
    padded = {
        name: functional.pad(values, [0, 0] * (values.ndim - 2) + [0, length - values.shape[1]])
        for names, length in ((PER_REGION, regions), (PER_WORD, words))
        for name in names
        for values in [getattr(batch, name)]
    }
    return replace(batch, totals=Totals(rows, len(batch.words) * words, rows * words, spare=True), **padded)  # type: ignore[arg-type]


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step


class CudaGraphs:
    """Graphs in one pool of memory. They may replay in any order, since each one's output is copied at once."""

    def __init__(self) -> None:
        self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def record(self, step: Step, examples: Sequence[Tensor]) -> Step:
        inputs, graph = [each.clone() for each in examples], torch.cuda.CUDAGraph()
        # Libraries set themselves up on first use, which a graph can't hold. That must not use up random numbers.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.random.fork_rng([inputs[0].device]), torch.cuda.stream(self.stream):
            for _ in range(WARM_UPS):
                step(*inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        try:
            with torch.cuda.graph(graph, self.pool, self.stream):
                output = step(*inputs)
        except RuntimeError as error:
            raise LatError(
                f"The model's step does not fit a CUDA graph. Set its cuda_graphs to false. {error}"
            ) from None

        def replay(*values: Tensor) -> Tensor:
            for place, value in zip(inputs, values, strict=True):
                place.copy_(value)
            graph.replay()
            return output.clone()

        return replay
