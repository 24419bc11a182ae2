"""Bilinear attention networks (Kim et al. 2018), and with LAT's second network on L and Q (section 4.2.3).

G is the number of glimpses.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm

from .batch import Batch
from .layers import TunedWords, lowered, normed_classifier, normed_linear, normed_relu
from .layers.bounds import Rate, Size
from .layers.counter import OBJECTS, Counter
from .layers.dropout import Dropout
from .layers.recurrent import GRU
from .packing import Packing, masked_softmax

__all__ = ["Ban"]

RANK = 3  # the attention maps are computed this many times wider than the rest
WORD_TABLES = 2
EXAMPLES_AT_ONCE = 8


class AttentionMaps(nn.Module):
    """(N, G, R, T) logits of each region with each word."""

    def __init__(self, feature_width: int, width: int, glimpses: int, dropout: float, wide_dropout: float) -> None:
        super().__init__()
        self.from_region = nn.Sequential(normed_relu(feature_width, RANK * width, dropout), Dropout(wide_dropout))
        self.from_word = normed_relu(width, RANK * width, dropout)
        self.weight = nn.Parameter(torch.randn(glimpses, 1, RANK * width))
        weight_norm(self, dim=None)  # type: ignore[arg-type]

    def forward(self, rows: Tensor, words: Tensor, regions: Packing) -> Tensor:
        seen, asked, weight = regions.pad(self.from_region(rows)), self.from_word(words)[:, None], self.weight
        # The product of every glimpse and word is the model's largest tensor. In parts, it stays in a CPU's cache.
        size = EXAMPLES_AT_ONCE if rows.is_cpu else len(seen)
        parts = zip(asked.split(size), seen.split(size), strict=True)
        logits = torch.cat([(q * weight.to(q.dtype)).flatten(1, 2) @ v.mT for q, v in parts])
        return logits.unflatten(1, (len(weight), -1)).mT


class Glimpse(nn.Module):
    """(N, width): what one attention map adds to every word's state."""

    def __init__(self, feature_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.from_region = normed_relu(feature_width, width, dropout)
        self.from_word = normed_relu(width, width, dropout)
        self.output = nn.Sequential(Dropout(dropout), normed_linear(width, width))

    def forward(self, rows: Tensor, words: Tensor, weights: Tensor, regions: Packing) -> Tensor:
        return self.output(((weights.mT @ regions.pad(self.from_region(rows))) * self.from_word(words)).sum(1))


class Network(nn.Module):
    """BAN(words, rows) of eq. 9: (N, width), the sum of the words' states after every glimpse."""

    def __init__(
        self, feature_width: int, width: int, glimpses: int, dropouts: tuple[float, float], counts: bool
    ) -> None:
        super().__init__()
        self.maps = AttentionMaps(feature_width, width, glimpses, *dropouts)
        self.glimpses = nn.ModuleList(Glimpse(feature_width, width, dropouts[0]) for _ in range(glimpses))
        self.counter = Counter() if counts else None
        if counts:
            self.bias = nn.Parameter(torch.randn(glimpses, 1))  # it cancels in the softmax, so only the counter sees it
            self.from_count = nn.ModuleList(normed_relu(OBJECTS + 1, width) for _ in range(glimpses))

    def forward(self, rows: Tensor, words: Tensor, word_mask: Tensor, batch: Batch, regions: Packing) -> Tensor:
        rows = lowered(rows)
        logits = self.maps(rows, words, regions)
        cells = regions.mask[:, None, :, None] & word_mask[:, None, None]
        weights = masked_softmax(logits.flatten(2), cells.flatten(2)).view_as(logits)
        batch.show(regions=weights.sum(3).mean(1), words=weights.sum(2).mean(1)[:, : batch.words.shape[1]])
        if self.counter:
            counts = self.counter(logits.max(3).values + self.bias, batch.corners, regions.mask)
        for index, glimpse in enumerate(self.glimpses):
            change = glimpse(rows, words, weights[:, index], regions)
            if self.counter:
                change = change + self.from_count[index](counts[:, index])
            words = words + change[:, None]
        return (words * word_mask[..., None]).sum(1)


class Ban(nn.Module):
    """Gives (N, answers) logits."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        lat: bool = False,
        width: Size = 1280,
        glimpses: Size = 8,
        counter: bool = True,
        dropout: Rate = 0.5,  # in the attention maps and the classifier
        input_dropout: Rate = 0.2,
        max_words: Size = 14,
    ) -> None:
        super().__init__()
        self.uses_labels, self.max_words = lat, max_words
        self.words = nn.ModuleList(TunedWords(vocabulary, word_width) for _ in range(WORD_TABLES))
        self.gru = GRU(WORD_TABLES * word_width, width, batch_first=True)
        self.visual = Network(feature_width, width, glimpses, (input_dropout, dropout), counter)
        self.classifier = normed_classifier(width, answers, dropout)
        if lat:
            self.widen = normed_linear(word_width, width)  # the residual sum needs Q at the width of f_v
            self.linguistic = Network(word_width, width, glimpses, (input_dropout, dropout), counts=False)

    def forward(self, batch: Batch) -> Tensor:
        batch = batch.first_words(self.max_words)
        regions = batch.real_regions
        # As published, every question fills `max_words` places, and attention may fall on the empty ones.
        words = torch.cat([table(batch) for table in self.words], dim=2)
        states = self.gru(functional.pad(words, (0, 0, 0, self.max_words - words.shape[1])))[0]
        every = batch.word_mask.new_ones(states.shape[:2])
        joint = self.visual(regions.pack(batch.features), states, every, batch, regions)
        if self.uses_labels:
            labels = regions.pack(batch.labels)
            joint = joint + self.linguistic(labels, self.widen(batch.words), batch.word_mask, batch, regions)  # eq. 9
        return self.classifier(joint)
