"""D-LSTM: the "deeper LSTM Q + norm I" model of the VQA paper (Antol et al. 2015; Lu et al. 2015)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import TunedWords, packed_words, real_mean
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.recurrent import LSTM

__all__ = ["DeeperLSTM"]

LAYERS = 2


class DeeperLSTM(nn.Module):
    """Returns (N, answers) logits. The image's features are the mean of its regions' features."""

    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        question_width: Size = 512,
        width: Size = 1024,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.words = nn.Sequential(TunedWords(vocabulary, word_width), Dropout(dropout), nn.Tanh())
        self.lstm = LSTM(word_width, question_width, LAYERS, batch_first=True)
        self.from_question, self.from_image = (
            nn.Sequential(Dropout(dropout), nn.Linear(inputs, width), nn.Tanh())
            for inputs in (2 * LAYERS * question_width, feature_width)
        )
        self.classifier = nn.Sequential(Dropout(dropout), nn.Linear(width, answers))

    def forward(self, batch: Batch) -> Tensor:
        _, (hidden, cell) = self.lstm(packed_words(self.words(batch), batch.word_mask))
        question = torch.cat([hidden, cell]).transpose(0, 1).flatten(1)  # both final states of both layers
        image = functional.normalize(real_mean(batch.features, batch.region_mask))
        return self.classifier(self.from_question(question) * self.from_image(image))
