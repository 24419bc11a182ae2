"""A VQA baseline that never sees the image."""

from torch import Tensor, nn

from .batch import Batch
from .layers import BiLSTM, TunedWords, normed_classifier
from .layers.bounds import Rate, Size

__all__ = ["VqaQuestion"]


class VqaQuestion(nn.Module):
    """A Bi-LSTM, then the classifier of UpDn and BAN. Returns (N, answers) logits."""

    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        width: Size = 1024,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.words, self.question = TunedWords(vocabulary, word_width), BiLSTM(word_width, width)
        self.classifier = normed_classifier(width, answers, dropout)

    def forward(self, batch: Batch) -> Tensor:
        return self.classifier(self.question(self.words(batch), batch.word_mask))
