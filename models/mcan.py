"""MCAN (Yu et al. 2019) and MCAoAN (Rahman et al. 2021). With LAT, eq. 8's linguistic term guides the pooling."""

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
    """Real rows to (N, 2 * width), and the attention that pooled them. `prior` is added to its logits."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), Dropout(dropout), nn.Linear(hidden, 1, False))
        self.output = nn.Linear(width, 2 * width)

    def forward(self, rows: Tensor, packing: Packing, prior: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        weights = packing.softmax(self.score(rows).squeeze(1) + prior)
        return self.output(weighted_sum(weights, packing.pad(rows))), weights


class Mcan(nn.Module):
    """Gives (N, answers) logits."""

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

        image, on_regions = self.pool_regions(
            image, regions, self.linguistic(batch, regions) if self.linguistic else 0.0
        )
        question, on_words = self.pool_words(question, words)
        batch.show(regions=on_regions, words=on_words)
        if self.fusion:
            on_image, on_question = self.fusion(image, question).softmax(1).split(1, dim=1)
            image, question = on_image * image, on_question * question
        return self.classifier(image + question)
