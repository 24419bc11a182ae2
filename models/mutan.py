"""MUTAN with attention (Ben-younes et al. 2017)."""

from torch import Tensor, nn

from .batch import Batch
from .layers import glimpse
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.question_gru import QuestionGRU
from .layers.tucker import TuckerSide, fuse

__all__ = ["Mutan"]

GLIMPSES = 2


class Mutan(nn.Module):
    """Returns (N, answers) logits."""

    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        question_width: Size = 2400,
        side_width: Size = 310,
        width: Size = 510,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.question = QuestionGRU(vocabulary, word_width, question_width, dropout / 2)
        self.region_side = TuckerSide(feature_width, side_width, width, dropout)
        self.image_side = TuckerSide(GLIMPSES * feature_width, GLIMPSES * side_width, width, dropout)
        self.asking_side = TuckerSide(question_width, side_width, width, dropout)  # fused with each region
        self.answering_side = TuckerSide(question_width, side_width, width, dropout)  # fused with the attended image
        self.score = nn.Sequential(Dropout(dropout), nn.Linear(width, GLIMPSES, bias=False))
        self.classifier = nn.Sequential(Dropout(dropout), nn.Linear(width, answers))

    def forward(self, batch: Batch) -> Tensor:
        regions, question = batch.real_regions, self.question(batch)
        fused = fuse(self.region_side(regions.pack(batch.features)), regions.spread(self.asking_side(question)))
        image = glimpse(regions.pad(self.score(fused)), batch.features, batch)
        return self.classifier(fuse(self.image_side(image), self.answering_side(question)))
