"""The modular co-attention network (MCAN; Yu et al. 2019), and its attention-on-attention form (MCAoAN; Rahman et al.
2021).

With `lat`, the linguistic term of eq. 8 is added to the attention logits that pool the regions.
"""

from typing import Literal

from torch import Tensor, nn

from .batch import Batch
from .layers import TunedWords, weighted_sum
from .layers.bounds import Rate, Size
from .layers.coattention import NORM_EPSILON, DecoderLayer, EncoderLayer
from .layers.dropout import Dropout
from .layers.linguistic import LinguisticScore
from .layers.modality_weights import AttentionFusion, MutanFusion
from .layers.recurrent import LSTM
from .packing import Packing

__all__ = ["Mcan"]

FUSIONS = {"attention": AttentionFusion, "mutan": MutanFusion}


class Pooling(nn.Module):
    """Attention pooling of packed regions or words. Returns (N, 2 * width) vectors, and the attention weights.

    `prior` is added to the attention logits.
    """

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), Dropout(dropout), nn.Linear(hidden, 1, False))
        self.output = nn.Linear(width, 2 * width)

    def forward(self, rows: Tensor, packing: Packing, prior: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        weights = packing.softmax(self.score(rows).squeeze(1) + prior)
        return self.output(weighted_sum(weights, packing.pad(rows))), weights


class Mcan(nn.Module):
    """Returns (N, answers) logits."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        lat: bool = False,
        aoa: bool = False,  # attention on attention, which makes it MCAoAN
        fusion: Literal["sum", "attention", "mutan"] = "sum",
        depth: Size = 6,
        width: Size = 512,
        heads: Size = 8,
        pool_width: Size = 512,
        dropout: Rate = 0.1,
        max_words: Size = 14,
    ) -> None:
        super().__init__()
        self.uses_labels, self.max_words = lat, max_words
        self.words = TunedWords(vocabulary, word_width)
        self.lstm = LSTM(word_width, width, batch_first=True)
        self.from_region = nn.Linear(feature_width, width)
        self.encoder = nn.ModuleList(EncoderLayer(width, heads, dropout, aoa) for _ in range(depth))
        self.decoder = nn.ModuleList(DecoderLayer(width, heads, dropout, aoa) for _ in range(depth))
        self.pool_words, self.pool_regions = (Pooling(width, pool_width, dropout) for _ in range(2))
        self.classifier = nn.Sequential(nn.LayerNorm(2 * width, NORM_EPSILON), nn.Linear(2 * width, answers))
        self.fusion = FUSIONS[fusion](2 * width) if fusion in FUSIONS else None
        self.linguistic = LinguisticScore(word_width) if lat else None

    def forward(self, batch: Batch) -> Tensor:
        batch = batch.first_words(self.max_words)
        words, regions = batch.real_words, batch.real_regions
        question = words.pack(self.lstm(self.words(batch))[0])
        for layer in self.encoder:
            question = layer(question, words)
        image = self.from_region(regions.pack(batch.features))
        for layer in self.decoder:
            image = layer(image, regions, question, words)

        linguistic_logits = self.linguistic(batch, regions) if self.linguistic else 0.0
        image, region_weights = self.pool_regions(image, regions, linguistic_logits)
        question, word_weights = self.pool_words(question, words)
        batch.show(regions=region_weights, words=word_weights)
        if self.fusion:
            image_weight, question_weight = self.fusion(image, question).softmax(1).split(1, dim=1)
            image, question = image_weight * image, question_weight * question
        return self.classifier(image + question)
