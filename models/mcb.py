"""Multimodal compact bilinear pooling with attention (Fukui et al. 2016)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import TunedWords, glimpse, last_real
from .layers.block import root_and_normalise
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.recurrent import LSTM

__all__ = ["Mcb"]

GLIMPSES = 2


class Sketch(nn.Module):
    """The spectrum of a count sketch. The product of two is that of the sketch of their inputs' outer product."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.places, self.signs = (
            nn.Buffer(torch.randint(width, (inputs,))),
            nn.Buffer(2 * torch.randint(2, (inputs,)) - 1),
        )

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.to(torch.promote_types(rows.dtype, torch.float32))
        return torch.fft.rfft(rows.new_zeros(len(rows), self.width).index_add(1, self.places, rows * self.signs))


class Mcb(nn.Module):
    """Gives (N, answers) logits."""

    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        question_width: Size = 1024,
        sketch_width: Size = 16000,
        attention_width: Size = 512,
        dropout: Rate = 0.1,
    ) -> None:
        super().__init__()
        self.words, self.sketch_width = TunedWords(vocabulary, word_width), sketch_width
        self.first, self.second = (LSTM(n, question_width, batch_first=True) for n in (word_width, question_width))
        inputs = feature_width, 2 * question_width, GLIMPSES * feature_width, 2 * question_width
        self.region, self.asking, self.image, self.answering = (Sketch(n, sketch_width) for n in inputs)
        self.dropout = Dropout(dropout)
        self.score = nn.Sequential(
            nn.Linear(sketch_width, attention_width), nn.ReLU(), nn.Linear(attention_width, GLIMPSES, bias=False)
        )
        self.classifier = nn.Linear(sketch_width, answers)

    def pool(self, left: Tensor, right: Tensor) -> Tensor:
        return self.dropout(root_and_normalise(torch.fft.irfft(left * right, self.sketch_width)))

    def forward(self, batch: Batch) -> Tensor:
        regions, features = batch.real_regions, functional.normalize(batch.features, dim=2)
        lower = self.first(self.words(batch))[0]
        question = last_real(torch.cat([lower, self.second(self.dropout(lower))[0]], dim=2), batch.word_mask)
        logits = features.new_zeros(0, GLIMPSES)
        if len(regions.places):  # an FFT of no rows is an error
            logits = self.score(self.pool(self.region(regions.pack(features)), regions.spread(self.asking(question))))
        image = glimpse(regions.pad(logits), features, batch)
        return self.classifier(self.pool(self.image(image), self.answering(question)))
