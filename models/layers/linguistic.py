"""Linguistically-aware visual attention: the two terms of eq. 8 of the LAT paper.

Each returns one attention logit per real region. The bias b_l is left out, because it cancels in the softmax.
"""

from torch import Tensor, nn

from ..batch import Batch
from ..packing import Packing
from .common import GatedTanh, gated_tanh, lowered


class VisualScore(nn.Module):
    """W_v f_v([v_i, q]). The linear layer of f_v is split in two, so that q is projected only once per example."""

    def __init__(self, feature_width: int, question_width: int, width: int) -> None:
        super().__init__()
        self.from_region = nn.Linear(feature_width, 2 * width, bias=False)
        self.from_question = nn.Linear(question_width, 2 * width)
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, rows: Tensor, question: Tensor, regions: Packing) -> Tensor:
        both = self.from_region(rows) + regions.spread(self.from_question(question))
        return self.score(gated_tanh(both)).squeeze(1)


class LinguisticScore(nn.Module):
    """The sum over words of W_l f_l(l_i * q_j). It uses Q without fine-tuning, so Q stays comparable with L."""

    def __init__(self, word_width: int) -> None:
        super().__init__()
        self.compare = GatedTanh(word_width, word_width)
        self.score = nn.Linear(word_width, 1, bias=False)

    def forward(self, batch: Batch, regions: Packing) -> Tensor:
        # One row for each pair of a real region and a real word of the same example.
        pairs = Packing(regions.spread(batch.word_mask), batch.totals.pairs, batch.totals.spare)
        length = batch.words.shape[1]
        example, position = pairs.spread(regions.owners), pairs.places % length
        words = lowered(batch.words).flatten(0, 1).index_select(0, example * length + position)
        labels = pairs.spread(lowered(regions.pack(batch.labels)))
        pair_scores = self.score(self.compare(labels * words)).squeeze(1)
        return pairs.pad(pair_scores).float().sum(1)
