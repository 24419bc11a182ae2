"""Multimodal relational reasoning (MUREL; Cadene et al. 2019).

At each step, every region's state is fused with the question, and then with the other regions of its image. The final
states are max-pooled. With `lat`, they are pooled with the attention of eq. 8 instead (section 4.2.2).
"""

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
    """Returns (N, answers) logits."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        answers: int,
        *,
        lat: bool = False,
        steps: Size = 3,
        width: Size | None = None,  # of the region states. With None, they start as V itself, as published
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
        width, pooled_question_width = width or feature_width, GLIMPSES * question_width
        self.cell = Block(pooled_question_width, width, width, cell_width, CHUNKS, CELL_RANK, dropout)
        self.box_pairs = Block(4, 4, width, pair_width, PAIR_CHUNKS, PAIR_RANK)
        self.state_pairs = Block(width, width, width, pair_width, PAIR_CHUNKS, PAIR_RANK)
        self.classifier = Block(pooled_question_width, width, answers, answer_width, CHUNKS, ANSWER_RANK, dropout)
        if lat:
            self.visual = VisualScore(feature_width, pooled_question_width, word_width)
            self.linguistic = LinguisticScore(word_width)

    def read(self, batch: Batch) -> Tensor:
        """Encodes the question: a GRU, then self-attention with two glimpses over its states."""
        states = self.gru(self.words(batch))[0]
        return glimpse(self.glimpses(states), states, batch, "words")

    def relate(self, box_fusions: list[Tensor], rows: Tensor, groups: Groups) -> Tensor:
        """For each region i, the maximum over regions j of Block(box_i, box_j) + Block(row_i, row_j)."""
        # Adding the outputs of two linear layers is the same as one linear layer on their concatenated inputs.
        box_output, state_output = self.box_pairs.output, self.state_pairs.output
        weight = torch.cat([box_output.weight, state_output.weight], dim=1)
        maxima = []
        for box_fusion, state_fusion in zip(box_fusions, pair_up(self.state_pairs, rows, groups), strict=True):
            relations = functional.linear(torch.cat([box_fusion, state_fusion], dim=3), weight)
            maxima.append(PartnerMaximum.apply(relations))
            del relations  # the model's largest tensor: free it before the next group's is made
        return groups.join(maxima) + box_output.bias + state_output.bias

    def forward(self, batch: Batch) -> Tensor:
        batch = batch.first_words(self.max_words)
        regions, question = batch.real_regions, self.read(batch)
        features = regions.pack(batch.features)
        states = self.narrow(features)
        # The question's projection and the fusion of the boxes are the same at every step.
        projected_question = regions.spread(self.cell.left.project(question))
        groups = Groups(regions.mask)
        box_fusions = list(pair_up(self.box_pairs, regions.pack(batch.corners), groups))
        for _ in range(self.steps):
            fused = self.cell.fuse(self.cell.left.expand(projected_question), self.cell.right(states))
            states = states + fused + self.relate(box_fusions, fused, groups)
        if self.uses_labels:
            logits = self.visual(features, question, regions) + self.linguistic(batch, regions)  # eq. 8
            weights = regions.softmax(logits)
            image = weighted_sum(weights, regions.pad(states))
        else:
            image, argmax = pad_with_first(states, regions).max(1)
            # There is no attention here, so figures show the fraction of channels in which a region is the maximum.
            wins = torch.zeros_like(batch.scores).scatter_add(1, argmax, torch.ones_like(argmax).to(batch.scores))
            weights = wins / argmax.shape[1]
        batch.show(regions=weights)
        return self.classifier(question, image)


def pair_up(block: Block, rows: Tensor, groups: Groups) -> Iterator[Tensor]:
    """Applies `block`, without its output layer, to every pair of regions of the same image.

    Yields one (images, regions, regions, block's inner width) tensor for each group of images.
    """
    lefts, rights = (groups.split(side(rows).movedim(0, 2)) for side in (block.left, block.right))
    for left, right in zip(lefts, rights, strict=True):
        # n: image, i and j: regions, k: rank, c: chunk, s: position in the chunk
        yield root_and_normalise(torch.einsum("nikcs,njkcs->nijcs", left, right).contiguous()).flatten(3)


def pad_with_first(rows: Tensor, regions: Packing) -> Tensor:
    """Pads with copies of each image's first region. Copies don't change a maximum, so no mask is needed."""
    padded = regions.pad(rows)
    return torch.where(regions.mask.view(*regions.mask.shape, *[1] * (rows.ndim - 1)), padded, padded[:, :1])
