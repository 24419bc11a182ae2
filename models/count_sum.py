"""Our own counting model: a sum of per-region gates, so that each count comes with the boxes that were counted.

It starts as "count the class nearest to the question's subject", and learns small corrections to that. Little of it
depends on any one word or class, which is what lets it count things that it was never trained on.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers import real_mean, weighted_sum
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.pairs import overlaps
from .packing import masked_softmax

__all__ = ["CountSum"]

REGION_CUES, QUESTION_CUES, SCENE_CUES = 10, 2, 3
NEAR = 3  # words on each side of the subject that have a bias of their own
COUNTS, SHAPES = 51, 6  # it answers from 0 to 50; a distribution over those is bent in this many ways


def correction(inputs: int, width: int, outputs: int, dropout: float) -> nn.Sequential:
    """A small network that starts near zero."""
    layers = nn.Sequential(nn.Linear(inputs, width), nn.GELU(), Dropout(dropout), nn.Linear(width, outputs))
    for parameter in layers[3].parameters():
        nn.init.normal_(parameter, std=1e-3)
    return layers


class CountSum(nn.Module):
    """Gives (N, 51) log probabilities of each count. The constants set where it starts, and how fast parts learn."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        counts: int,
        *,
        width: Size = 32,
        rank: Size = 8,
        dropout: Rate = 0.4,
    ) -> None:
        super().__init__()
        self.place_bias = nn.Parameter(4.0 * (torch.arange(2 * NEAR + 1) == NEAR)[:, None])
        self.pick = nn.Linear(word_width, 1, bias=False)
        nn.init.zeros_(self.pick.weight)
        self.from_subject, self.from_question, self.from_label = (
            nn.Sequential(Dropout(dropout), nn.Linear(word_width, rank, bias=False)) for _ in range(3)
        )
        self.gate = correction(REGION_CUES + QUESTION_CUES + 2 * rank, width, 1, dropout)
        self.rest = correction(SCENE_CUES + QUESTION_CUES + 4 * rank, width, 1 + 2 * SHAPES, dropout)

    def forward(self, batch: Batch) -> Tensor:
        words, labels, classes = (functional.normalize(x, dim=-1) for x in (batch.words, batch.labels, batch.classes))
        places = torch.arange(words.shape[1], device=words.device) - batch.subjects[:, None]
        bias = functional.embedding(places.clamp(-NEAR, NEAR) + NEAR, self.place_bias)
        on_words = masked_softmax((bias + 4 * self.pick(words)).squeeze(2), batch.word_mask)
        subject = functional.normalize(weighted_sum(on_words, words))
        likeness = (labels @ subject[..., None]).squeeze(2)
        nearest = (subject @ classes.T).amax(1, keepdim=True)  # how like the subject the best class is, found or not
        asked = torch.cat([5 * (nearest - 0.5), batch.word_mask.sum(1, keepdim=True) / 3 - 2], dim=1)
        question = 2 * self.from_question(real_mean(words, batch.word_mask))
        subject, labels = 2 * self.from_subject(subject), 2 * self.from_label(labels)

        # A gate is the chance that the region's class is meant, times the chance that it is one more real object.
        learned = subject[:, None] * labels
        match = (20 * (likeness - nearest) + 3 - 15 * (0.45 - nearest).relu()).clamp(min=-5) + 4 * learned.sum(2)
        sure = batch.scores.clamp(0.01, 0.99).logit()
        cues = torch.stack([5 * likeness, match.tanh(), sure / 2, batch.scores], dim=2)
        meaning = (each[:, None].expand(-1, labels.shape[1], -1) for each in (asked, question))
        change = self.gate(torch.cat([cues, geometry(batch), *meaning, learned], dim=2)).squeeze(2)
        matches = match.sigmoid() * batch.region_mask
        gates = matches * torch.sigmoid(1.5 * (sure - 1.5) + 4 * change)
        batch.show(regions=gates, words=on_words)

        # The count is the gates' sum plus what the detector missed, or else a guess about things that it can't see.
        found, seen = gates.sum(1, keepdim=True), real_mean(labels, batch.region_mask)
        nothing = (-2 * found).exp()
        scene = found.log1p(), nothing, matches.sum(1, keepdim=True).log1p()
        rest = 2 * self.rest(torch.cat([*scene, asked, subject, question, seen, subject * seen], dim=1)).float()
        trust, missed, guessed = rest.split([1, SHAPES, SHAPES], dim=1)
        trust = torch.sigmoid(trust + 2 + nothing * (2 * asked[:, :1] - 3))
        counted = sum_of(gates, distribution(missed, fall=2.5, zero=0))
        return (trust * counted + (1 - trust) * distribution(guessed, fall=1.2, zero=-2) + 1e-7).log()


def geometry(batch: Batch) -> Tensor:
    """(N, R, 6): each region's size, and how surer ones of its class cover it, which marks duplicates."""
    alike = (batch.label_ids[:, :, None] == batch.label_ids[:, None]) & batch.region_mask[:, None]
    surer = alike & (batch.scores[:, None] > batch.scores[:, :, None])
    covered = (overlaps(batch.corners) * surer[..., None]).amax(2)
    size = batch.boxes[..., 4].clamp(min=1e-4).log() / 3 + 1
    return torch.cat([2 * covered, torch.stack([size, surer.sum(2).log1p(), alike.sum(2).log1p()], dim=2)], dim=2)


def distribution(bends: Tensor, fall: float, zero: float) -> Tensor:
    """(N, COUNTS): a power law, with a learned slope and a learned bump at each of the first counts."""
    n = torch.arange(COUNTS, device=bends.device)
    shapes = torch.stack([*(n == count for count in range(SHAPES - 1)), n.log1p()])
    return ((bends[..., None] * shapes).sum(1) - fall * n.log1p() - n / 8 + zero * (n == 0)).softmax(1)


def sum_of(gates: Tensor, extra: Tensor) -> Tensor:
    """(N, COUNTS): the distribution of a draw from `extra` plus a coin toss per gate. It is a convolution."""
    size = COUNTS + gates.shape[1]
    shift = torch.fft.rfft((torch.arange(size, device=gates.device) == 1).double())
    spectrum = (1 + gates.double()[..., None] * (shift - 1)).prod(1) * torch.fft.rfft(extra.double(), size)
    return torch.fft.irfft(spectrum, size)[:, :COUNTS].to(extra.dtype)
