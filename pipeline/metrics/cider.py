"""CIDEr-D (Vedantam et al. 2015) on token ids, as tensor operations: the self-critical reward.

Captions are (N images, S or J captions, T tokens), padded with negative numbers.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

ORDERS = 4
SIGMA = 6.0
BASE = 65_535  # an n-gram's key has its tokens as digits in this base. It is exact for smaller vocabularies


class CiderD:
    def __init__(self, references: Iterable[Tensor]) -> None:
        """Computes each n-gram's document frequency, from batches of the images' references."""
        keys, images = [], 0
        for batch in references:
            ordered = _keys(batch).flatten(1).sort().values
            keys.append(ordered[:, 1:][ordered[:, 1:] != ordered[:, :-1]])
            keys.append(ordered[:, 0])
            images += len(batch)
        self.keys, counts = torch.cat(keys).unique(return_counts=True)
        self.idf, self.unseen_idf = (images / counts.double()).log(), torch.tensor(images).double().log().item()

    def __call__(self, captions: Tensor, references: Tensor) -> Tensor:
        """(N, S) scores, on the usual scale of 0 to 10."""
        (keys, tf, weights, norms), (reference_keys, _, _, reference_norms) = map(self._vectors, (captions, references))
        reference_counts = _matches(keys[:, :, None], reference_keys[:, None])  # (N, S, J, orders, T)
        # An n-gram that occurs tf times is visited at each of its positions, so each visit adds 1 / tf of its term.
        shared = (torch.minimum(tf[:, :, None], reference_counts) * reference_counts * (weights / tf)[:, :, None]).sum(
            4
        )
        cosines = shared / (norms[:, :, None] * reference_norms[:, None]).clamp(min=1e-30)
        # The reference implementation measures a length in bigrams.
        lengths, reference_lengths = ((each[:, :, 1] != 0).sum(2) for each in (keys, reference_keys))
        penalties = (-(lengths[:, :, None] - reference_lengths[:, None]).double().square() / (2 * SIGMA**2)).exp()
        return 10 * (cosines.mean(3) * penalties).sum(2) / (references[:, :, 0] >= 0).sum(1, keepdim=True)

    def _vectors(self, captions: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The n-gram, its tf and its squared idf at each position and order, and then each order's norm."""
        keys = _keys(captions)
        weights, tf = self.idf_of(captions, keys).square() * (keys != 0), _matches(keys, keys)
        return keys, tf, weights, (tf * weights).sum(3).sqrt()

    def idf_of(self, captions: Tensor, keys: Tensor) -> Tensor:
        """(N, S, orders, T): the idf of the n-gram that starts at each position."""
        self.keys, self.idf = self.keys.to(keys.device), self.idf.to(keys.device)
        found = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        return torch.where(self.keys[found] == keys, self.idf[found], self.unseen_idf)


def _matches(keys: Tensor, among: Tensor) -> Tensor:
    """How often each key occurs along the last axis of `among`."""
    # A sum of booleans would first widen them all to 64 bits.
    same = (keys[..., None, :] == among[..., None]).view(torch.uint8)
    return same.sum(-2, dtype=torch.uint8 if among.shape[-1] < 256 else torch.int32).int()


def _keys(captions: Tensor) -> Tensor:
    """(N, S, orders, T): the n-gram that starts at each position, or zero."""
    digits = functional.pad((captions.long() + 1).clamp(min=0), (0, ORDERS - 1)).unfold(2, ORDERS, 1)
    keys = (digits * BASE ** torch.arange(ORDERS, device=digits.device)).cumsum(3)
    return (keys * (digits > 0)).mT.contiguous()
