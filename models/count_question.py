"""A counting baseline that never sees the image."""

from torch import Tensor, nn

from .batch import Batch
from .layers import BiLSTM

__all__ = ["CountQuestion"]


class CountQuestion(nn.Module):
    """`count_lat`'s question encoder, then a linear regression. Returns (N,) counts, not yet rounded."""

    uses_labels = False  # so it can also be trained on features that have no class labels

    def __init__(self, feature_width: int, word_width: int, *, width: int = 512) -> None:
        super().__init__()
        self.question = BiLSTM(word_width, width)
        self.regress = nn.Linear(width, 1)

    def forward(self, batch: Batch) -> Tensor:
        return self.regress(self.question(batch.words, batch.word_mask)).squeeze(-1)
