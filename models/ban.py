"""Bilinear attention networks (BAN; Kim et al. 2018).

With `lat`, a second network attends between the labels L and the question Q (section 4.2.3). In shapes, G is the
number of glimpses, that is, of attention maps.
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

RANK = 3  # BAN's k: the attention layers are this many times wider than the others
WORD_TABLES = 2
EXAMPLES_AT_ONCE = 8


class AttentionMaps(nn.Module):
    """Low-rank bilinear attention. Returns (N, G, R, T) logits: one for each glimpse, region and word."""

    def __init__(self, feature_width: int, width: int, glimpses: int, dropout: float, wide_dropout: float) -> None:
        super().__init__()
        self.from_region = nn.Sequential(normed_relu(feature_width, RANK * width, dropout), Dropout(wide_dropout))
        self.from_word = normed_relu(width, RANK * width, dropout)
        self.weight = nn.Parameter(torch.randn(glimpses, 1, RANK * width))
        weight_norm(self, dim=None)  # type: ignore[arg-type]

    def forward(self, rows: Tensor, words: Tensor, regions: Packing) -> Tensor:
        keys = regions.pad(self.from_region(rows))
        queries = self.from_word(words)[:, None]
        weight = self.weight  # read once, as weight norm recomputes it on every access
        # queries * weight is the model's largest tensor. A few examples at a time, it fits in the CPU's cache.
        chunk_size = EXAMPLES_AT_ONCE if rows.is_cpu else len(keys)
        chunks = zip(queries.split(chunk_size), keys.split(chunk_size), strict=True)
        logits = torch.cat([(query * weight.to(query.dtype)).flatten(1, 2) @ key.mT for query, key in chunks])
        return logits.unflatten(1, (len(weight), -1)).mT


class Glimpse(nn.Module):
    """Bilinear pooling with one attention map. Returns (N, width), which is added to the state of every word."""

    def __init__(self, feature_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.from_region = normed_relu(feature_width, width, dropout)
        self.from_word = normed_relu(width, width, dropout)
        self.output = nn.Sequential(Dropout(dropout), normed_linear(width, width))

    def forward(self, rows: Tensor, words: Tensor, weights: Tensor, regions: Packing) -> Tensor:
        attended = weights.mT @ regions.pad(self.from_region(rows))  # (N, T, width)
        return self.output((attended * self.from_word(words)).sum(1))


class Network(nn.Module):
    """The function BAN of eq. 9, between the words and `rows`, which is packed V or L.

    The glimpses update the word states one after another. Returns (N, width), the sum of the final states.
    """

    def __init__(
        self, feature_width: int, width: int, glimpses: int, dropouts: tuple[float, float], counts: bool
    ) -> None:
        super().__init__()
        self.maps = AttentionMaps(feature_width, width, glimpses, *dropouts)
        self.glimpses = nn.ModuleList(Glimpse(feature_width, width, dropouts[0]) for _ in range(glimpses))
        self.counter = Counter() if counts else None
        if counts:
            self.bias = nn.Parameter(torch.randn(glimpses, 1))  # cancels in the softmax, so only the counter uses it
            self.from_count = nn.ModuleList(normed_relu(OBJECTS + 1, width) for _ in range(glimpses))

    def forward(self, rows: Tensor, words: Tensor, word_mask: Tensor, batch: Batch, regions: Packing) -> Tensor:
        rows = lowered(rows)
        logits = self.maps(rows, words, regions)
        pair_mask = regions.mask[:, None, :, None] & word_mask[:, None, None]
        weights = masked_softmax(logits.flatten(2), pair_mask.flatten(2)).view_as(logits)  # over all pairs at once
        batch.show(regions=weights.sum(3).mean(1), words=weights.sum(2).mean(1)[:, : batch.words.shape[1]])
        if self.counter:
            counts = self.counter(logits.max(3).values + self.bias, batch.corners, regions.mask)
        for index, glimpse in enumerate(self.glimpses):
            update = glimpse(rows, words, weights[:, index], regions)
            if self.counter:
                update = update + self.from_count[index](counts[:, index])
            words = words + update[:, None]
        return (words * word_mask[..., None]).sum(1)


class Ban(nn.Module):
    """Returns (N, answers) logits."""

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
        # As in the public code, every question is padded to `max_words`, and that padding is not masked.
        words = torch.cat([table(batch) for table in self.words], dim=2)
        states = self.gru(functional.pad(words, (0, 0, 0, self.max_words - words.shape[1])))[0]
        all_words = batch.word_mask.new_ones(states.shape[:2])
        joint = self.visual(regions.pack(batch.features), states, all_words, batch, regions)
        if self.uses_labels:
            labels = regions.pack(batch.labels)
            joint = joint + self.linguistic(labels, self.widen(batch.words), batch.word_mask, batch, regions)  # eq. 9
        return self.classifier(joint)
