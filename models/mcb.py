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
    """Returns the FFT of a count sketch, which adds each input, with a random sign, to a random one of `width` buckets.

    Multiplying the outputs for x and y gives the FFT of a count sketch of the outer product of x and y. So that very
    large outer product is never formed.
    """

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.places = nn.Buffer(torch.randint(width, (inputs,)))  # each input's bucket
        self.signs = nn.Buffer(2 * torch.randint(2, (inputs,)) - 1)

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows.to(torch.promote_types(rows.dtype, torch.float32))
        sketch = rows.new_zeros(len(rows), self.width).index_add(1, self.places, rows * self.signs)
        return torch.fft.rfft(sketch)


class Mcb(nn.Module):
    """Returns (N, answers) logits."""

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
        # One pair of sketches fuses each region with the question, for attention.
        self.region = Sketch(feature_width, sketch_width)
        self.asking = Sketch(2 * question_width, sketch_width)
        # The other pair fuses the attended image with the question, for the classifier.
        self.image = Sketch(GLIMPSES * feature_width, sketch_width)
        self.answering = Sketch(2 * question_width, sketch_width)
        self.dropout = Dropout(dropout)
        self.score = nn.Sequential(
            nn.Linear(sketch_width, attention_width), nn.ReLU(), nn.Linear(attention_width, GLIMPSES, bias=False)
        )
        self.classifier = nn.Linear(sketch_width, answers)

    def pool(self, left: Tensor, right: Tensor) -> Tensor:
        """Compact bilinear pooling of the outputs of two `Sketch` layers."""
        return self.dropout(root_and_normalise(torch.fft.irfft(left * right, self.sketch_width)))

    def forward(self, batch: Batch) -> Tensor:
        regions, features = batch.real_regions, functional.normalize(batch.features, dim=2)
        first_states = self.first(self.words(batch))[0]
        second_states = self.second(self.dropout(first_states))[0]
        question = last_real(torch.cat([first_states, second_states], dim=2), batch.word_mask)
        logits = features.new_zeros(0, GLIMPSES)
        if len(regions.places):  # the FFT raises an error if the whole batch has no regions
            logits = self.score(self.pool(self.region(regions.pack(features)), regions.spread(self.asking(question))))
        image = glimpse(regions.pad(logits), features, batch)
        return self.classifier(self.pool(self.image(image), self.answering(question)))
