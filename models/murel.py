"""MUREL (Cadene et al. 2019), and with LAT's weighted pooling in place of its maximum (section 4.2.2)."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import TunedWords, glimpse, weighted_sum
from .layers.block import Block, root_and_normalise
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.linguistic import LinguisticScore, VisualScore
from .layers.pair_maximum import Groups, PartnerMaximum
from .layers.recurrent import GRU
from .packing import Packing

__all__ = ["Murel"]

GLIMPSES = 2
CHUNKS, PAIR_CHUNKS = 20, 5
CELL_RANK, PAIR_RANK, ANSWER_RANK = 15, 5, 10


class Murel(nn.Module):
    """Gives (N, answers) logits."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        lat: bool = False,
        steps: Size = 3,
        width: Size | None = None,  # of the regions' states; none is that of V, which they start as
        question_width: Size = 2400,
        glimpse_width: Size = 512,
        cell_width: Size = 1000,
        pair_width: Size = 200,
        answer_width: Size = 1600,
        dropout: Rate = 0.1,
        word_dropout: Rate = 0.25,
        max_words: Size = 14,
    ) -> None:
        super().__init__()
        self.uses_labels, self.steps, self.max_words = lat, steps, max_words
        self.words = nn.Sequential(TunedWords(vocabulary, word_width), Dropout(word_dropout))
        self.gru = GRU(word_width, question_width, batch_first=True)
        self.glimpses = nn.Sequential(
            nn.Linear(question_width, glimpse_width), nn.ReLU(), nn.Linear(glimpse_width, GLIMPSES, bias=False)
        )
        self.narrow = nn.Linear(feature_width, width) if width else nn.Identity()
        width, asked = width or feature_width, GLIMPSES * question_width
        self.cell = Block(asked, width, width, cell_width, CHUNKS, CELL_RANK, dropout)
        self.box_pairs = Block(4, 4, width, pair_width, PAIR_CHUNKS, PAIR_RANK)
        self.state_pairs = Block(width, width, width, pair_width, PAIR_CHUNKS, PAIR_RANK)
        self.classifier = Block(asked, width, answers, answer_width, CHUNKS, ANSWER_RANK, dropout)
        if lat:
            self.visual, self.linguistic = VisualScore(feature_width, asked, word_width), LinguisticScore(word_width)

    def read(self, batch: Batch) -> Tensor:
        states = self.gru(self.words(batch))[0]
        return glimpse(self.glimpses(states), states, batch, "words")

    def relate(self, placed: list[Tensor], rows: Tensor, groups: Groups) -> Tensor:
        """Each region's maximum, over the regions of its image, of the two pair fusions' sum."""
        # The sum of their output layers is one layer on both inputs.
        boxes, states = self.box_pairs.output, self.state_pairs.output
        weight = torch.cat([boxes.weight, states.weight], dim=1)
        pairs = zip(placed, pair_up(self.state_pairs, rows, groups), strict=True)
        best = [PartnerMaximum.apply(functional.linear(torch.cat(both, dim=3), weight)) for both in pairs]
        return groups.join(best) + boxes.bias + states.bias

    def forward(self, batch: Batch) -> Tensor:
        batch = batch.first_words(self.max_words)
        regions, question = batch.real_regions, self.read(batch)
        features = regions.pack(batch.features)
        states, asked = self.narrow(features), regions.spread(self.cell.left.project(question))
        groups = Groups(regions.mask)
        placed = list(pair_up(self.box_pairs, regions.pack(batch.corners), groups))
        for _ in range(self.steps):
            fused = self.cell.fuse(self.cell.left.expand(asked), self.cell.right(states))
            states = states + fused + self.relate(placed, fused, groups)
        if self.uses_labels:
            logits = self.visual(features, question, regions) + self.linguistic(batch, regions)  # eq. 8
            weights = regions.softmax(logits)
            image = weighted_sum(weights, regions.pad(states))
        else:
            image, winners = pad_with_first(states, regions).max(1)
            weights = torch.zeros_like(batch.scores).scatter_add(1, winners, torch.ones_like(winners).to(batch.scores))
            weights = weights / winners.shape[1]  # the share of the channels that each region wins
        batch.show(regions=weights)
        return self.classifier(question, image)


def pair_up(block: Block, rows: Tensor, groups: Groups) -> Iterator[Tensor]:
    """Each group's (images, regions, regions, M): `block`, short of its output layer, on all pairs within an image."""
    lefts, rights = (groups.split(side(rows).movedim(0, 2)) for side in (block.left, block.right))
    for left, right in zip(lefts, rights, strict=True):
        yield root_and_normalise(torch.einsum("nikcs,njkcs->nijcs", left, right).contiguous()).flatten(3)


def pad_with_first(rows: Tensor, regions: Packing) -> Tensor:
    """Pads with copies of each image's first region, which change no maximum and so need no mask."""
    padded = regions.pad(rows)
    return torch.where(regions.mask.view(*regions.mask.shape, *[1] * (rows.ndim - 1)), padded, padded[:, :1])
