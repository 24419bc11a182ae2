"""Comparing pictures and words in the shared space of a vision-language model.

All image vectors of such a model point in much the same direction, and so do all its text vectors. Removing those
means leaves what tells one image or text from another, and only then does a dot product measure their likeness.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..batch import Batch
from ..packing import masked_softmax
from .common import weighted_sum

AREA_POWER = 4  # the scene weights regions by this power of their area, so a whole-image region has nearly all of it


class Centre(nn.Module):
    """Subtracts the mean of the vectors seen in training, and scales the result to length 1."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.seen = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.zeros(()))

    def forward(self, vectors: Tensor, mask: Tensor | None = None) -> Tensor:
        """Vectors whose `mask` is False are ignored, and become zero."""
        real = torch.ones_like(vectors[..., :1]) if mask is None else mask[..., None]
        if self.training:
            self.seen.add_(real.sum())
            self.mean.add_(((vectors.detach() - self.mean) * real).flatten(0, -2).sum(0) / self.seen.clamp(min=1))
        return functional.normalize(vectors - self.mean, dim=-1) * real


class Views(NamedTuple):
    """An image's vectors, centred and with a root mean square of 1."""

    scene: Tensor  # (N, D): the image as a whole
    parts: Tensor  # (N, R, D): its regions, which are zero outside the mask
    mask: Tensor  # (N, R)

    def best_part(self, texts: Tensor) -> Tensor:
        """(N, texts): the likeness of each text to the part that is most like it. `texts` have length 1."""
        likeness = (self.parts @ texts.T).masked_fill(~self.mask[..., None], -torch.inf).amax(1)
        return likeness.nan_to_num(neginf=0)  # for an image with no regions


class ImageViews(nn.Module):
    """Reads an image's cells. If it has none, it reads its boxes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale, self.centre_scene, self.centre_parts = width**0.5, Centre(width), Centre(width)

    def forward(self, batch: Batch) -> Views:
        cells = batch.is_cell & batch.region_mask
        mask = torch.where(cells.any(1, keepdim=True), cells, batch.region_mask)
        vectors = functional.normalize(batch.features, dim=2)
        weights = masked_softmax(AREA_POWER * batch.boxes[..., 4].clamp(min=1e-6).log(), mask)
        scene = self.centre_scene(weighted_sum(weights, vectors), mask.any(1))
        return Views(self.scale * scene, self.scale * self.centre_parts(vectors, mask), mask)
