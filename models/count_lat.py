"""The counting model of the LAT paper (section 4.1)."""

import torch
from torch import Tensor, nn

from lat.models.batch import Batch
from lat.models.layers import BiLSTM, Packing, hidden_layer, masked_softmax

__all__ = ["CountLAT"]


class CountLAT(nn.Module):
    """Semantic dense co-attention, then a low-rank bilinear regression. Gives (N,) counts, not yet rounded."""

    def __init__(self, feature_width: int, word_width: int, *, width: int = 512, rank: int = 11) -> None:
        super().__init__()
        if rank < 1:
            raise ValueError(f"rank must be at least 1, not {rank}")
        self.to_words = nn.Sequential(hidden_layer(feature_width + 5, width), hidden_layer(width, word_width))  # W_v
        self.score = nn.Linear(word_width, 1, bias=False)  # W_a; b_a cancels in both softmaxes
        self.project = hidden_layer(feature_width, width)  # W_s
        self.question = BiLSTM(word_width, width)
        self.image_factor = nn.Linear(width, rank, bias=False)
        self.question_factor = nn.Linear(width, rank, bias=False)
        self.core = nn.Bilinear(rank, rank, 1)  # T_c and b_r

    def attend(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Weights over regions (N, R) and over words (N, T). With no region, they are zero and uniform."""
        regions = Packing(batch.region_mask)
        seen = torch.cat([regions.pack(batch.features), regions.pack(batch.boxes)], dim=1)
        objects = self.to_words(seen) * regions.pack(batch.labels)
        scores = self.score(torch.tanh(objects[:, None] * regions.spread(batch.words))).squeeze(-1)  # eq. 1
        scores = regions.pad(scores) * batch.word_mask[:, None]
        return masked_softmax(scores.sum(2), regions.mask), masked_softmax(scores.sum(1), batch.word_mask)  # eq. 2

    def forward(self, batch: Batch) -> Tensor:
        on_regions, on_words = self.attend(batch)
        regions = Packing(batch.region_mask)
        projected = regions.pad(self.project(regions.pack(batch.features)))
        image = (on_regions[..., None] * projected).sum(1)  # eq. 3
        question = self.question(on_words[..., None] * batch.words, batch.word_mask)
        # Eq. 4 to 6, without forming the outer product.
        factors = self.image_factor(image), self.question_factor(question)
        return self.core(*(factor.to(self.core.weight.dtype) for factor in factors)).squeeze(-1)
