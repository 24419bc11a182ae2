"""Our open-vocabulary counter. It ranks OWL-ViT's boxes for the thing that is asked about, and counts the best."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers.pairs import overlaps

__all__ = ["CountOpen"]

CANDIDATES = 48


class CountOpen(nn.Module):
    needs_shared_space = needs_open_boxes = True
    uses_labels, counts_regions = False, "best"

    def __init__(self, feature_width: int, word_width: int, vocabulary: int, counts: int) -> None:
        super().__init__()
        self.rule = nn.Parameter(torch.tensor([2.0, -6.0, 2.5]))

    @classmethod
    def untrained(cls, width: int) -> Self:
        return cls(width, width, 0, 0).eval()

    def forward(self, batch: Batch) -> Tensor:
        logits = (batch.features @ batch.phrases[:, 1:].mean(1)[..., None]).squeeze(2)
        logits = logits.masked_fill(~(batch.is_open_box & batch.region_mask), -30)
        better = logits[:, None] > logits[:, :, None]
        overlap = (overlaps(batch.corners)[..., 0] * better).amax(2)
        cues = torch.stack([logits - logits.amax(1, keepdim=True).clamp(min=-3), overlap, torch.ones_like(logits)], 2)
        gates = cues @ self.rule
        batch.show(regions=gates.sigmoid())
        ranked = functional.pad(gates, (0, CANDIDATES), value=-30).topk(CANDIDATES).values
        return functional.pad(ranked.cumsum(1), (1, 0)).log_softmax(1)
