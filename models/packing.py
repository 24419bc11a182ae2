"""Removing a batch's padding, so that layers spend no time on it and it stays out of batch norm's statistics."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Totals:
    """The numbers of real entries in a whole batch.

    None means unknown. The number is then counted from the mask, which makes the CPU wait for the GPU.
    """

    regions: int | None = None
    words: int | None = None
    pairs: int | None = None  # (region, word) pairs within the same example
    spare: bool = False  # True if the numbers are only upper bounds, as a CUDA graph needs the same shapes every step


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis, ignoring entries where `mask` is False. A fully masked row gives zeros, not NaN."""
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(-1) * mask


class Packing:
    """Converts between a padded tensor, (N, length, ...), and a packed one, (total, ...), with only its real rows.

    For example, to run a layer on the real regions only:

        regions = batch.real_regions
        hidden = regions.pad(layer(regions.pack(batch.features)))

    Args:
        mask: (N, length), True for real rows.
        total: The number of real rows. If it is None, they are counted from the mask.
        spare: True if `total` is only an upper bound. `pack` then fills up to `total` with rows of padding, and `pad`
            sets those to zero.
    """

    def __init__(self, mask: Tensor, total: int | None = None, spare: bool = False) -> None:
        self.mask, self.spare = mask, spare
        self.total = int(mask.sum()) if total is None else total
        self.whole = self.total >= mask.numel()  # `pack` keeps every row, so it only has to reshape
        self.full = self.whole and not spare  # the batch is known to have no padding

    @cached_property
    def places(self) -> Tensor:
        """(total,): the index of each packed row in the flattened padded tensor."""
        if self.whole:
            return torch.arange(self.mask.numel(), device=self.mask.device)
        # `nonzero` would make the CPU wait for the GPU to learn the result's shape. A sort does not.
        return self.mask.flatten().byte().argsort(descending=True, stable=True)[: self.total]

    @cached_property
    def owners(self) -> Tensor:
        """(total,): the index of the example that each packed row belongs to."""
        return self.places // self.mask.shape[1]

    def pack(self, padded: Tensor) -> Tensor:
        """(N, length, ...) to (total, ...)."""
        rows = padded.flatten(0, 1)
        return rows if self.whole else rows.index_select(0, self.places)

    def pad(self, rows: Tensor) -> Tensor:
        """(total, ...) to (N, length, ...), with zeros for padding. The inverse of `pack`."""
        if not self.whole:
            rows = rows.new_zeros(self.mask.numel(), *rows.shape[1:]).index_copy_(0, self.places, rows)
        if self.spare:
            rows = torch.where(self.mask.reshape(-1, *[1] * (rows.ndim - 1)), rows, 0)
        return rows.unflatten(0, self.mask.shape)

    def spread(self, per_example: Tensor) -> Tensor:
        """(N, ...) to (total, ...): repeats each example's value once for each of its packed rows."""
        # Plain indexing would do the same, but its backward pass is not deterministic.
        return per_example.index_select(0, self.owners)

    def softmax(self, logits: Tensor) -> Tensor:
        """Turns (total,) logits into (N, length) attention weights, with a softmax within each example."""
        return masked_softmax(self.pad(logits), self.mask)
