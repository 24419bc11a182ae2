"""Bottom-up and top-down attention for VQA (UpDn; Anderson et al. 2018).

With `lat`, the linguistic term of eq. 8 is added to the attention logits (section 4.2.1).
"""

from typing import Literal

from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import (
    GatedTanh,
    TunedWords,
    last_real,
    lowered,
    normed_classifier,
    normed_linear,
    normed_relu,
    weighted_sum,
)
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.linguistic import LinguisticScore, VisualScore
from .layers.recurrent import GRU
from .packing import Packing

__all__ = ["UpDn"]


class ProductScore(nn.Module):
    """One attention logit per real region, as in the public code: from the product of projections of V and of q."""

    def __init__(self, feature_width: int, width: int) -> None:
        super().__init__()
        self.from_region = normed_relu(feature_width, width)
        self.from_question = normed_relu(width, width)
        self.score = nn.Sequential(Dropout(0.2), normed_linear(width, 1, bias=False))

    def forward(self, rows: Tensor, question: Tensor, regions: Packing) -> Tensor:
        return self.score(self.from_region(rows) * regions.spread(self.from_question(question))).squeeze(1)


class UpDn(nn.Module):
    """Returns (N, answers) logits."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        lat: bool = False,
        width: Size = 1024,
        activation: Literal["gated_tanh", "relu"] = "gated_tanh",
        dropout: Rate = 0.5,
        max_words: Size = 14,
    ) -> None:
        super().__init__()
        self.uses_labels, self.max_words, self.gated = lat, max_words, activation == "gated_tanh"
        self.words = TunedWords(vocabulary, word_width)
        self.gru = GRU(word_width, width, batch_first=True)
        layer = GatedTanh if self.gated else normed_relu
        self.visual = (
            VisualScore(feature_width, width, word_width) if self.gated else ProductScore(feature_width, width)
        )
        self.from_image, self.from_question = layer(feature_width, width), layer(width, width)
        self.classifier = (
            nn.Sequential(GatedTanh(width, 2 * width), Dropout(dropout), nn.Linear(2 * width, answers))
            if self.gated
            else normed_classifier(width, answers, dropout)
        )
        # Created last, so that a seed gives the other layers the same initial weights with and without `lat`.
        self.linguistic = LinguisticScore(word_width) if lat else None

    def read(self, batch: Batch) -> Tensor:
        """Encodes the question: the GRU's last state, with the question left-padded to `max_words` as published.

        The padding is all zeros, so the GRU's state after k padding steps is the same for every question. Those
        states are computed once, and each question starts from the one that matches its amount of padding.
        """
        words, lengths = self.words(batch), batch.word_mask.sum(1)
        padding_states = self.gru(words.new_zeros(1, self.max_words, words.shape[2]))[0][0]
        padding_states = functional.pad(padding_states, (0, 0, 1, 0))  # row k is now the state after k steps
        initial_states = padding_states.index_select(0, self.max_words - lengths)
        return last_real(self.gru(words, initial_states[None])[0], batch.word_mask)

    def forward(self, batch: Batch) -> Tensor:
        batch = batch.first_words(self.max_words)
        regions, question = batch.real_regions, self.read(batch)
        # Raw features saturate a tanh, so the original model L2-normalises them.
        features = lowered(functional.normalize(batch.features, dim=2) if self.gated else batch.features)
        logits = self.visual(regions.pack(features), question, regions)
        if self.linguistic:
            logits = logits + self.linguistic(batch, regions)  # eq. 8
        weights = regions.softmax(logits)
        batch.show(regions=weights)
        image = weighted_sum(weights, features)
        return self.classifier(self.from_image(image) * self.from_question(question))
