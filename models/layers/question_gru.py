"""The question encoder that several baselines share."""

from torch import Tensor, nn

from ..batch import Batch
from .common import TunedWords, last_real
from .dropout import Dropout
from .recurrent import GRU


class QuestionGRU(nn.Module):
    """Fine-tuned word vectors, then a GRU. Returns (N, width), its state after the question's last word."""

    def __init__(self, vocabulary: int, word_width: int, width: int, dropout: float) -> None:
        super().__init__()
        self.words = nn.Sequential(TunedWords(vocabulary, word_width), Dropout(dropout))
        self.gru = GRU(word_width, width, batch_first=True)

    def forward(self, batch: Batch) -> Tensor:
        return last_real(self.gru(self.words(batch))[0], batch.word_mask)
