"""Working on a batch's real rows alone."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Totals:
    """A batch's numbers of real rows. Where one is not known, the host must wait for a GPU to count them."""

    regions: int | None = None
    words: int | None = None
    pairs: int | None = None  # of a region and a word of its question
    spare: bool = False  # whether they are only upper bounds, which a CUDA graph's fixed shapes need


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis, among the entries where `mask` is true. All zero where it never is."""
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(-1) * mask


class Packing:
    """Moves between padded (N, L, ...) tensors and their real rows, so that no layer works on padding.

    With `spare`, rows of padding make up the `total`, and `pad` discards them.
    """

    def __init__(self, mask: Tensor, total: int | None = None, spare: bool = False) -> None:
        self.mask, self.spare = mask, spare
        self.total = int(mask.sum()) if total is None else total
        self.whole = self.total >= mask.numel()
        self.full = self.whole and not spare  # there is no padding

    @cached_property
    def places(self) -> Tensor:
        if self.whole:
            return torch.arange(self.mask.numel(), device=self.mask.device)
        # Unlike `nonzero`, a sort gives a shape that the host knows in advance.
        return self.mask.flatten().byte().argsort(descending=True, stable=True)[: self.total]

    @cached_property
    def owners(self) -> Tensor:
        """Each row's example."""
        return self.places // self.mask.shape[1]

    def pack(self, padded: Tensor) -> Tensor:
        rows = padded.flatten(0, 1)
        return rows if self.whole else rows.index_select(0, self.places)

    def pad(self, rows: Tensor) -> Tensor:
        """The inverse of `pack`, with zeros for padding."""
        if not self.whole:
            rows = rows.new_zeros(self.mask.numel(), *rows.shape[1:]).index_copy_(0, self.places, rows)
        if self.spare:
            rows = torch.where(self.mask.reshape(-1, *[1] * (rows.ndim - 1)), rows, 0)
        return rows.unflatten(0, self.mask.shape)

    def spread(self, per_example: Tensor) -> Tensor:
        """Repeats each example's entry for each of its real rows."""
        # Not plain indexing, whose gradient is summed in no fixed order.
        return per_example.index_select(0, self.owners)

    def softmax(self, logits: Tensor) -> Tensor:
        """(N, L) weights from one logit per real row."""
        return masked_softmax(self.pad(logits), self.mask)
