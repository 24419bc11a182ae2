"""The VQA model of Zhang et al. 2018, which adds their counting module (layers/counter.py) to an attention model."""

from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import RowNorm, glimpse
from .layers.bounds import Rate, Size
from .layers.counter import OBJECTS, Counter
from .layers.dropout import Dropout
from .layers.question_gru import QuestionGRU

__all__ = ["CounterNet"]

GLIMPSES = 2


class CounterNet(nn.Module):
    """Returns (N, answers) logits."""

    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        width: Size = 1024,
        attention_width: Size = 512,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()

        def layer(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(Dropout(dropout), nn.Linear(inputs, outputs))

        self.question = QuestionGRU(vocabulary, word_width, width, dropout)
        self.from_region = layer(feature_width, attention_width)
        self.asking = layer(width, attention_width)  # projects the question for attention
        self.score, self.counter = layer(attention_width, GLIMPSES), Counter()
        self.from_image = layer(GLIMPSES * feature_width, width)
        self.answering = layer(width, width)  # projects the question for the classifier
        self.from_count = nn.Sequential(nn.Linear(OBJECTS + 1, width), nn.ReLU(), RowNorm(width))
        self.classifier = nn.Sequential(RowNorm(width), layer(width, answers))

    def forward(self, batch: Batch) -> Tensor:
        regions, question = batch.real_regions, self.question(batch)
        features = functional.normalize(batch.features, dim=2)
        fused = _fuse(self.from_region(regions.pack(features)), regions.spread(self.asking(question)))
        logits = regions.pad(self.score(fused))
        count = self.counter(logits.mT[:, :1], batch.corners, regions.mask)[:, 0]  # from the first glimpse only
        joint = _fuse(self.from_image(glimpse(logits, features, batch)), self.answering(question))
        return self.classifier(joint + self.from_count(count))


def _fuse(x: Tensor, y: Tensor) -> Tensor:
    return (x + y).relu() - (x - y).square()
