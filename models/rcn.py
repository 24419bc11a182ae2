"""The relational counting network (Acharya et al. 2019), on pairs of foreground regions."""

from torch import Tensor, nn

from .batch import Batch
from .layers.bounds import Rate, Size
from .layers.pairs import PAIR_VALUES, pair_values
from .layers.question_gru import QuestionGRU
from .packing import Packing

__all__ = ["Rcn"]


class Rcn(nn.Module):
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
        output_width: Size = 512,
        dropout: Rate = 0.3,
    ) -> None:
        super().__init__()
        self.question = QuestionGRU(vocabulary, word_width, width, dropout)
        # The first layer reads [v_i, v_j, q, pair features]. Split in four, only its last part has to run per pair.
        self.from_first, self.from_second = (nn.Linear(feature_width, width, bias=False) for _ in range(2))
        self.from_question, self.from_pair = nn.Linear(width, width), nn.Linear(PAIR_VALUES, width, bias=False)
        self.relate = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.classifier = nn.Sequential(nn.Linear(width, output_width), nn.ReLU(), nn.Linear(output_width, answers))

    def forward(self, batch: Batch) -> Tensor:
        regions = batch.real_regions
        pairs = Packing(regions.spread(regions.mask))  # each real region with each real region of the same image
        rows = regions.pack(batch.features)
        first = self.from_first(rows) + regions.spread(self.from_question(self.question(batch)))
        second = pairs.pack(regions.spread(regions.pad(self.from_second(rows))))
        pair_features = pairs.pack(regions.pack(pair_values(batch)))
        relations = self.relate(pairs.spread(first) + second + self.from_pair(pair_features))
        example_of_pair = pairs.spread(regions.owners)
        sums = batch.features.new_zeros(len(regions.mask), relations.shape[1])
        return self.classifier(sums.index_add(0, example_of_pair, relations.to(sums.dtype)))
