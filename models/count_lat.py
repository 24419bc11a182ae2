"""The counting model of the LAT paper (section 4.1)."""

from typing import Literal

import torch
from torch import Tensor, nn

from .batch import Batch
from .layers import BiLSTM, hidden_layer
from .packing import Packing, masked_softmax

__all__ = ["CountLAT"]


class CountLAT(nn.Module):
    """Semantic dense co-attention, then a low-rank bilinear regression. Returns (N,) counts, not yet rounded."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        *,
        width: int = 512,
        rank: int = 11,
        without: Literal["co_attention", "l", "v_and_b", "b", "bilinear"] | None = None,  # the ablations of Table 2
    ) -> None:
        super().__init__()
        if rank < 1:
            raise ValueError(f"rank must be at least 1, not {rank}")
        self.without, self.uses_labels = without, without != "l"
        if without != "v_and_b":
            inputs = feature_width if without == "b" else feature_width + 5
            self.to_words = nn.Sequential(hidden_layer(inputs, width), hidden_layer(width, word_width))  # W_v
        self.score = nn.Linear(word_width, 1, bias=False)  # W_a; b_a cancels in both softmaxes
        self.project = hidden_layer(feature_width, width)  # W_s
        self.question = BiLSTM(word_width, width)
        if without == "bilinear":
            self.regress = nn.Linear(width, 1)
        else:
            self.image_factor = nn.Linear(width, rank, bias=False)
            self.question_factor = nn.Linear(width, rank, bias=False)
            self.core = nn.Bilinear(rank, rank, 1)  # T_c and b_r

    def objects(self, batch: Batch, regions: Packing) -> Tensor:
        """The term W_v(o_i) * l_i of eq. 1, for each real region. o_i is the region's V and B, concatenated."""
        if self.without == "v_and_b":
            return regions.pack(batch.labels)
        inputs = [batch.features] if self.without == "b" else [batch.features, batch.boxes]
        objects = self.to_words(torch.cat([regions.pack(each) for each in inputs], dim=1))
        return objects * regions.pack(batch.labels) if self.uses_labels else objects

    def attend(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Returns the attention weights over regions, (N, R), and over words, (N, T).

        For an image with no regions, the region weights are zero and the word weights are uniform.
        """
        regions = batch.real_regions
        products = self.objects(batch, regions)[:, None] * regions.spread(batch.words)
        scores = self.score(torch.tanh(products)).squeeze(-1)  # eq. 1
        scores = regions.pad(scores) * batch.word_mask[:, None]
        word_logits = scores.sum(1) * (self.without != "co_attention")  # that ablation makes the weights uniform
        return masked_softmax(scores.sum(2), regions.mask), masked_softmax(word_logits, batch.word_mask)  # eq. 2

    def forward(self, batch: Batch) -> Tensor:
        region_weights, word_weights = self.attend(batch)
        batch.show(regions=region_weights, words=word_weights)
        regions = batch.real_regions
        projected = regions.pad(self.project(regions.pack(batch.features)))
        image = (region_weights[..., None] * projected).sum(1)  # eq. 3
        question = self.question(word_weights[..., None] * batch.words, batch.word_mask)
        if self.without == "bilinear":
            return self.regress(image * question).squeeze(-1)
        # Eq. 4 to 6, without forming the outer product.
        factors = self.image_factor(image), self.question_factor(question)
        return self.core(*(factor.to(self.core.weight.dtype) for factor in factors)).squeeze(-1)
