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

REGION_CUES, QUESTION_CUES, SCENE_CUES = 9, 2, 3
NEAR = 3  # words on each side of the subject that have a bias of their own


def correction(inputs: int, width: int, dropout: float) -> nn.Sequential:
    """A small network that starts as zero."""
    layers = nn.Sequential(
        nn.Linear(inputs, width), nn.GELU(), nn.Dropout(dropout), nn.Linear(width, 1), nn.Flatten(-2)
    )
    for parameter in layers[3].parameters():
        nn.init.normal_(parameter, std=1e-3)
    return layers


class CountSum(nn.Module):
    """Gives (N,) counts, not yet rounded: the gates' sum, plus a guess at what the detector can't see."""

    def __init__(
        self, feature_width: int, word_width: int, *, width: Size = 32, rank: Size = 16, dropout: Rate = 0.2
    ) -> None:
        super().__init__()
        self.place_bias = nn.Parameter(4.0 * (torch.arange(2 * NEAR + 1) == NEAR))
        self.pick = nn.Linear(word_width, 1, bias=False)
        nn.init.zeros_(self.pick.weight)
        self.from_subject, self.from_question, self.from_label = (
            nn.Sequential(nn.Dropout(dropout), nn.Linear(word_width, rank, bias=False)) for _ in range(3)
        )
        self.gate = correction(REGION_CUES + QUESTION_CUES + 2 * rank, width, dropout)
        self.unseen = correction(SCENE_CUES + QUESTION_CUES + 3 * rank, width, dropout)

    def forward(self, batch: Batch) -> Tensor:
        words, labels, classes = (functional.normalize(x, dim=-1) for x in (batch.words, batch.labels, batch.classes))
        places = torch.arange(words.shape[1], device=words.device) - batch.subjects[:, None]
        bias = functional.embedding(places.clamp(-NEAR, NEAR) + NEAR, self.place_bias[:, None])
        on_words = masked_softmax((bias + 4 * self.pick(words)).squeeze(2), batch.word_mask)
        subject, question = functional.normalize(weighted_sum(on_words, words)), real_mean(words, batch.word_mask)

        likeness = (labels @ subject[..., None]).squeeze(2)
        nearest = (subject @ classes.T).amax(1, keepdim=True)  # how like the subject the best class is, found or not
        asked = torch.cat([5 * (nearest - 0.5), batch.word_mask.sum(1, keepdim=True) / 3 - 2], dim=1)
        start = (30 * (likeness - nearest) + 3) - 20 * (0.45 - nearest).relu()
        sure = batch.scores.clamp(0.01, 0.99).logit()
        start = torch.minimum(start, 2 * (sure - 1))
        cues = torch.cat([torch.stack([5 * likeness, start / 4, sure / 2], dim=2), self.geometry(batch)], dim=2)
        subject, question, labels = self.from_subject(subject), self.from_question(question), self.from_label(labels)
        meaning = [each[:, None].expand(-1, labels.shape[1], -1) for each in (asked, question)]
        change = self.gate(torch.cat([cues, *meaning, 4 * subject[:, None] * labels], dim=2))
        gates = torch.sigmoid(start + 4 * change) * batch.region_mask
        batch.show(regions=gates, words=on_words)

        found = gates.sum(1, keepdim=True)
        scene = [found.log1p(), (-2 * found).exp(), (batch.scores * batch.region_mask).sum(1, keepdim=True).log1p()]
        guess = self.unseen(torch.cat([*scene, asked, subject, question, real_mean(labels, batch.region_mask)], dim=1))
        return found[:, 0] + functional.softplus(
            10 * (0.65 - nearest[:, 0]) * scene[1][:, 0] - 1.5 * (1 - scene[1][:, 0]) + 4 * guess
        )

    @staticmethod
    def geometry(batch: Batch) -> Tensor:
        """(N, R, 6): each region's size, and how surer ones of its class cover it, which marks duplicates."""
        alike = (batch.label_ids[:, :, None] == batch.label_ids[:, None]) & batch.region_mask[:, None]
        surer = alike & (batch.scores[:, None] > batch.scores[:, :, None])
        covered = (overlaps(batch.corners) * surer[..., None]).amax(2)
        size = batch.boxes[..., 4].clamp(min=1e-4).log() / 3 + 1
        return torch.cat([2 * covered, torch.stack([size, surer.sum(2).log1p(), alike.sum(2).log1p()], dim=2)], dim=2)
