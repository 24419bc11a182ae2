"""MUREL's maximum over each region's partners, without ever holding all pairs at the regions' full width."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

PAIRS_AT_ONCE = {"cpu": 2**12, "cuda": 2**17}  # as many as stay in a CPU's cache, or keep a GPU busy


class Groups:
    """Images with like numbers of regions, so that few pairs are padding.

    An image is padded with copies of its first region, which change no maximum and so need no mask.
    """

    def __init__(self, mask: Tensor) -> None:
        counts = mask.sum(1).cpu()
        starts = counts.cumsum(0) - counts
        places, real, self.shapes = [], [], []
        for images, side in _groups(counts, PAIRS_AT_ONCE[mask.device.type]):
            exists = torch.arange(side) < counts[images, None]
            places.append((starts[images, None] + torch.arange(side) * exists).flatten())
            real.append(exists.flatten())
            self.shapes.append((len(images), side))
        order, kept = torch.cat(places), torch.cat(real).nonzero().squeeze(1)
        self.order, self.back = order.to(mask.device), kept[order[kept].argsort()].to(mask.device)

    def split(self, rows: Tensor) -> list[Tensor]:
        """Real rows to one (images, regions, ...) tensor per group."""
        parts = rows.index_select(0, self.order).split([images * side for images, side in self.shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def join(self, parts: list[Tensor]) -> Tensor:
        return torch.cat([part.flatten(0, 1) for part in parts]).index_select(0, self.back)


def _groups(counts: Tensor, pairs: int) -> Iterator[tuple[Tensor, int]]:
    """Largest first. A batch with no region has one group with no image."""
    images = counts.argsort(descending=True, stable=True)[: int(counts.count_nonzero())]
    if not len(images):
        yield images, 1
    while len(images):
        side = int(counts[images[0]])
        size = max(1, pairs // side**2)
        yield images[:size], side
        images = images[size:]


class PartnerMaximum(torch.autograd.Function):
    """(images, regions, partners, width) to (images, regions, width). Only the winners' places are kept."""

    @staticmethod
    def forward(context: Any, pairs: Tensor) -> Tensor:
        context.shape = images, regions, partners, width = pairs.shape
        # As pooling, which is vectorised on a CPU. `max` with its indices is not.
        values, winners = functional.max_pool2d(pairs.permute(0, 3, 1, 2), (1, partners), return_indices=True)
        context.save_for_backward(winners)
        return values.permute(0, 2, 3, 1).reshape(images, regions, width)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        images, regions, partners, width = context.shape
        winners = context.saved_tensors[0].squeeze(3).mT
        return gradient.new_zeros(images, regions * partners, width).scatter_(1, winners, gradient).view(context.shape)
