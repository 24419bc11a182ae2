"""The one input that every model takes."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Masks are true on real entries, which come first. Padding holds any finite value.

    Every question has a word. An image may have no region, but R is at least 1.
    """

    features: Tensor  # (N, R, C): V
    boxes: Tensor  # (N, R, 5): B, as centre x, centre y, height, width and area, in fractions of the image
    labels: Tensor  # (N, R, D): L
    label_ids: Tensor  # (N, R)
    scores: Tensor  # (N, R)
    region_mask: Tensor  # (N, R)
    words: Tensor  # (N, T, D): Q
    word_ids: Tensor  # (N, T)
    word_mask: Tensor  # (N, T)
