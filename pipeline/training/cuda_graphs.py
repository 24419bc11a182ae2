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

PER_REGION = ("features", "boxes", "labels", "label_ids", "scores", "region_mask", "is_cell", "is_open_box")
PER_WORD = ("words", "word_ids", "word_mask")
FIELDS = (*PER_REGION, *PER_WORD, "subjects", "classes", "phrases", "answers")
WORD_STEP = 16
ROW_BITS = 4  # the number of real regions is rounded up to this many significant bits, which adds under an eighth
WARM_UPS = 3

Step = Callable[..., Tensor]


class GraphedStep:
    """Returns a batch's loss, and leaves its gradients in the parameters. A graph is captured for each new shape."""

    def __init__(self, loss: Callable[[Batch, Tensor], Tensor], parameters: list[Tensor], most_regions: int) -> None:
        self.loss, self.parameters, self.most_regions = loss, parameters, most_regions
        self.captured: dict[tuple[object, ...], Step] = {}
        self.graphs = CudaGraphs()
        for parameter in parameters:
            parameter.grad = torch.zeros_like(parameter)

    def __call__(self, batch: Batch, targets: Tensor) -> Tensor:
        batch = pad_to_fixed_shape(batch, self.most_regions)
        inputs = [targets, *(getattr(batch, name) for name in FIELDS)]
        if (key := (batch.totals, *(each.shape for each in inputs))) not in self.captured:
            self.captured[key] = self.graphs.capture(partial(self._step, batch.totals), inputs)
        return self.captured[key](*inputs)

    def _step(self, totals: Totals, targets: Tensor, *fields: Tensor) -> Tensor:
        loss = self.loss(Batch(**dict(zip(FIELDS, fields, strict=True)), totals=totals), targets)  # type: ignore[arg-type]
        # The gradients are copied out, so that all graphs write to the same `.grad` and can share other memory.
        gradients = torch.autograd.grad(loss, self.parameters)
        torch._foreach_copy_([parameter.grad for parameter in self.parameters], gradients)  # type: ignore[misc]
        return loss.detach()


def pad_to_fixed_shape(batch: Batch, regions: int) -> Batch:
    """Pads the batch to one of a few shapes. Which one depends only on this batch."""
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
    """CUDA graphs that share a memory pool. They can be replayed in any order, as each output is copied at once."""

    def __init__(self) -> None:
        self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def capture(self, step: Step, examples: Sequence[Tensor]) -> Step:
        inputs, graph = [each.clone() for each in examples], torch.cuda.CUDAGraph()
        # Libraries initialise themselves on first use, which can't be captured. The warm-up must not advance the RNG.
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
                f"The model's step can't be captured as a CUDA graph. Set its cuda_graphs to false. {error}"
            ) from None

        def replay(*values: Tensor) -> Tensor:
            for static_input, value in zip(inputs, values, strict=True):
                static_input.copy_(value)
            graph.replay()
            return output.clone()

        return replay
