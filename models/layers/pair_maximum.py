"""MUREL's maximum over pairs of regions, with little memory.

A vector for every pair of regions in a batch takes about a gigabyte. So the images are processed in groups, and only
the index of each maximum is saved for the backward pass.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

PAIRS_AT_ONCE = {"cpu": 2**12, "cuda": 2**17}  # few enough for a CPU's cache, or enough to keep a GPU busy


class Groups:
    """Splits a batch into groups of images with similar numbers of regions, so that little padding is needed.

    An image is padded with copies of its first region. Copies don't change a maximum, so no mask is needed.
    """

    def __init__(self, mask: Tensor) -> None:
        counts = mask.sum(1).cpu()
        starts = counts.cumsum(0) - counts
        indices, group_masks, self.shapes = [], [], []
        for images, max_regions in _groups(counts, PAIRS_AT_ONCE[mask.device.type]):
            is_real = torch.arange(max_regions) < counts[images, None]
            indices.append((starts[images, None] + torch.arange(max_regions) * is_real).flatten())
            group_masks.append(is_real.flatten())
            self.shapes.append((len(images), max_regions))
        order = torch.cat(indices)
        real_positions = torch.cat(group_masks).nonzero().squeeze(1)
        self.order = order.to(mask.device)  # for each position in the groups, its packed row
        self.back = real_positions[order[real_positions].argsort()].to(mask.device)  # for each packed row, its position

    def split(self, rows: Tensor) -> list[Tensor]:
        """Turns packed rows into one padded (images, regions, ...) tensor per group."""
        parts = rows.index_select(0, self.order).split([images * regions for images, regions in self.shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def join(self, parts: list[Tensor]) -> Tensor:
        """The inverse of `split`."""
        return torch.cat([part.flatten(0, 1) for part in parts]).index_select(0, self.back)


def _groups(counts: Tensor, max_pairs: int) -> Iterator[tuple[Tensor, int]]:
    """Yields each group's image indices and its largest number of regions, from the most regions to the fewest.

    Images with no regions are left out. If that is all of them, it yields one empty group.
    """
    images = counts.argsort(descending=True, stable=True)[: int(counts.count_nonzero())]
    if not len(images):
        yield images, 1
    while len(images):
        max_regions = int(counts[images[0]])
        group_size = max(1, max_pairs // max_regions**2)
        yield images[:group_size], max_regions
        images = images[group_size:]


class PartnerMaximum(torch.autograd.Function):
    """The maximum of an (images, regions, partners, width) tensor over its partners, the second regions of the pairs.

    It saves only the argmax for the backward pass.
    """

    @staticmethod
    def forward(context: Any, pairs: Tensor) -> Tensor:
        context.shape = images, regions, partners, width = pairs.shape
        # `max_pool2d` is vectorised on a CPU, and `max` with indices is not.
        values, argmax = functional.max_pool2d(pairs.permute(0, 3, 1, 2), (1, partners), return_indices=True)
        context.save_for_backward(argmax)
        return values.permute(0, 2, 3, 1).reshape(images, regions, width)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:  # type: ignore[override]
        images, regions, partners, width = context.shape
        argmax = context.saved_tensors[0].squeeze(3).mT
        return gradient.new_zeros(images, regions * partners, width).scatter_(1, argmax, gradient).view(context.shape)
