"""Our own counting model: a sum of per-region gates, so that each count comes with the boxes that were counted.

It starts as "count the class nearest to the question's subject", and learns small corrections to that. Little of it
depends on any one word or class, which is what lets it count things that it was never trained on.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lat.models.batch import Batch
from lat.models.bounds import Rate, Size
from lat.models.layers import masked_softmax, real_mean, weighted_sum
from lat.models.pairs import overlaps

__all__ = ["CountSum"]

REGION_CUES, QUESTION_CUES, SCENE_CUES = 10, 2, 3
NEAR = 3  # words on each side of the subject that have a bias of their own
COUNTS, SHAPES = 51, 6  # it answers from 0 to 50; a distribution over those is bent in this many ways


def correction(inputs: int, width: int, outputs: int, dropout: float) -> nn.Sequential:
    """A small network that starts near zero."""
    layers = nn.Sequential(nn.Linear(inputs, width), nn.GELU(), nn.Dropout(dropout), nn.Linear(width, outputs))
    for parameter in layers[3].parameters():
        nn.init.normal_(parameter, std=1e-3)
    return layers


class CountSum(nn.Module):
    """Gives (N, 51) log probabilities of each count."""

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        counts: int,
        *,
        width: Size = 32,
        rank: Size = 16,
        dropout: Rate = 0.2,
        scale: float = 3,
        direct: float = 4,
        vis: float = 0,
    ) -> None:
        super().__init__()
        self.scale, self.direct, self.vis = scale, direct, vis
        self.place_bias = nn.Parameter(4.0 * (torch.arange(2 * NEAR + 1) == NEAR))
        self.pick = nn.Linear(word_width, 1, bias=False)
        nn.init.zeros_(self.pick.weight)
        self.from_subject, self.from_question, self.from_label = (
            nn.Sequential(nn.Dropout(dropout), nn.Linear(word_width, rank, bias=False)) for _ in range(3)
        )
        self.from_v = nn.Sequential(nn.Dropout(0.5), nn.Linear(feature_width, rank, bias=False))
        self.gate = correction(REGION_CUES + QUESTION_CUES + 2 * rank, width, 1, dropout)
        self.rest = correction(SCENE_CUES + QUESTION_CUES + 4 * rank, width, 1 + 2 * SHAPES, dropout)

    def forward(self, batch: Batch) -> Tensor:
        words, labels, classes = (functional.normalize(x, dim=-1) for x in (batch.words, batch.labels, batch.classes))
        places = torch.arange(words.shape[1], device=words.device) - batch.subjects[:, None]
        bias = functional.embedding(places.clamp(-NEAR, NEAR) + NEAR, self.place_bias[:, None])
        on_words = masked_softmax((bias + 4 * self.pick(words)).squeeze(2), batch.word_mask)
        subject, question = functional.normalize(weighted_sum(on_words, words)), real_mean(words, batch.word_mask)

        likeness = (labels @ subject[..., None]).squeeze(2)
        nearest = (subject @ classes.T).amax(1, keepdim=True)  # how like the subject the best class is, found or not
        asked = torch.cat([5 * (nearest - 0.5), batch.word_mask.sum(1, keepdim=True) / 3 - 2], dim=1)
        subject, question, labels = (
            self.scale * x for x in (self.from_subject(subject), self.from_question(question), self.from_label(labels))
        )
        if self.vis:
            labels = labels + self.vis * self.from_v(functional.normalize(batch.features, dim=2))
        learned = subject[:, None] * labels
        match = (20 * (likeness - nearest) + 3 - 15 * (0.45 - nearest).relu()).clamp(
            min=-5
        ) + self.direct * learned.sum(2)
        sure = batch.scores.clamp(0.01, 0.99).logit()
        cues = torch.cat(
            [torch.stack([5 * likeness, match.tanh(), sure / 2, batch.scores], dim=2), self.geometry(batch)], dim=2
        )
        meaning = [each[:, None].expand(-1, labels.shape[1], -1) for each in (asked, question)]
        change = self.gate(torch.cat([cues, *meaning, learned], dim=2)).squeeze(2)
        matches = match.sigmoid() * batch.region_mask
        gates = matches * torch.sigmoid(1.5 * (sure - 1.5) + 4 * change)
        batch.show(regions=gates, words=on_words)

        found = gates.sum(1, keepdim=True)
        scene = [found.log1p(), (-2 * found).exp(), matches.sum(1, keepdim=True).log1p()]
        seen = real_mean(labels, batch.region_mask)
        rest = 2 * self.rest(torch.cat([*scene, asked, subject, question, seen, subject * seen], dim=1))
        trust, missed, guessed = rest.split([1, SHAPES, SHAPES], dim=1)
        trust = torch.sigmoid(trust + 2 + scene[1] * (2 * asked[:, :1] - 3))
        n = torch.arange(COUNTS, device=rest.device)
        shapes = torch.stack([*(n == k for k in range(SHAPES - 1)), n.log1p()]).to(rest.dtype)
        missed = (missed @ shapes - 2.5 * n.log1p() - n / 8).softmax(1)
        guessed = (guessed @ shapes - 1.2 * n.log1p() - n / 8 - 2 * (n == 0)).softmax(1)
        size = COUNTS + gates.shape[1]
        turn = torch.fft.rfft(functional.one_hot(n[1], size).double())
        spectrum = (1 + gates.double()[..., None] * (turn - 1)).prod(1) * torch.fft.rfft(missed.double(), size)
        counted = torch.fft.irfft(spectrum, size)[:, :COUNTS].to(guessed.dtype)
        return (trust * counted + (1 - trust) * guessed + 1e-7).log()

    @staticmethod
    def geometry(batch: Batch) -> Tensor:
        """(N, R, 6): each region's size, and how surer ones of its class cover it, which marks duplicates."""
        alike = (batch.label_ids[:, :, None] == batch.label_ids[:, None]) & batch.region_mask[:, None]
        surer = alike & (batch.scores[:, None] > batch.scores[:, :, None])
        covered = (overlaps(batch.corners) * surer[..., None]).amax(2)
        size = batch.boxes[..., 4].clamp(min=1e-4).log() / 3 + 1
        return torch.cat([2 * covered, torch.stack([size, surer.sum(2).log1p(), alike.sum(2).log1p()], dim=2)], dim=2)
