"""The interpretable reinforcement-learning counter (Trott et al. 2018), which picks regions until it picks "stop"."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batch import Batch
from .layers.bounds import Rate, Size
from .layers.dropout import Dropout
from .layers.pairs import PAIR_VALUES, pair_values
from .layers.question_gru import QuestionGRU
from .packing import Packing, masked_softmax

__all__ = ["Irlc"]

INTERACTION_WIDTH = 100


@dataclass(frozen=True)
class Choices:
    """Place 0 is "stop", and the regions follow."""

    logits: Tensor  # (N, 1 + R): zeta, then kappa
    interactions: Tensor  # (N, 1 + R, 1 + R): rho, the row that picking a region adds to the logits
    mask: Tensor  # (N, 1 + R)

    def play(self, episodes: int | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Sampled episodes, or with none the greedy one.

        Each gives its count, and its means over steps of the log probability, the entropy and rho's penalty.
        """
        logits, free = (each[:, None].repeat(1, episodes or 1, 1) for each in (self.logits, self.mask))
        sizes = functional.smooth_l1_loss(self.interactions, torch.zeros_like(self.interactions), reduction="none")
        penalties = sizes.sum(2) / self.mask.sum(1, keepdim=True)
        going = torch.ones_like(free[..., 0])
        steps, sums = torch.zeros_like(going, dtype=torch.long), logits.new_zeros(3, *going.shape)
        while going.any():
            chances = masked_softmax(logits, free)
            logs = chances.clamp(min=1e-20).log()
            picked = torch.multinomial(chances.flatten(0, 1), 1).view_as(going) if episodes else chances.argmax(2)
            terms = logs.gather(2, picked[..., None])[..., 0], -(chances * logs).sum(2), penalties.gather(1, picked)
            sums, steps = sums + torch.stack(terms) * going, steps + going
            going = going & (picked > 0)
            free = free.scatter(2, picked[..., None], picked[..., None] == 0)
            logits = logits + self.interactions.take_along_dim(picked[..., None], dim=1)
        chance, entropy, penalty = sums / steps
        return steps - 1, chance, entropy, penalty


class Irlc(nn.Module):
    uses_labels = False

    def __init__(
        self,
        feature_width: int,
        word_width: int,
        vocabulary: int,
        *,
        question_width: Size = 1024,
        width: Size = 2048,
        dropout: Rate = 0.5,
    ) -> None:
        super().__init__()
        self.question = QuestionGRU(vocabulary, word_width, question_width, 0.0)
        self.from_region, self.from_question = (
            nn.Sequential(Dropout(dropout), nn.Linear(inputs, width), nn.LeakyReLU())
            for inputs in (feature_width, question_width)
        )
        self.score, self.stop = nn.Linear(width, 1), nn.Parameter(torch.zeros(1, 1))
        self.summarise = nn.Linear(question_width, 1)
        self.interact = nn.Sequential(
            nn.Linear(1 + PAIR_VALUES, INTERACTION_WIDTH), nn.ReLU(), nn.Linear(INTERACTION_WIDTH, 1)
        )

    def forward(self, batch: Batch) -> Choices:
        regions, question = batch.real_regions, self.question(batch)
        scores = self.score(
            self.from_region(regions.pack(batch.features)) * regions.spread(self.from_question(question))
        )
        logits = torch.cat([self.stop.expand(len(question), 1), regions.pad(scores[:, 0]).float()], dim=1)
        batch.show(regions=(logits[:, 1:] - logits[:, :1]).sigmoid())  # each one's odds against "stop", before any pick
        pairs = Packing(regions.spread(regions.mask))
        asked = pairs.spread(regions.spread(self.summarise(question))).float()
        rho = self.interact(torch.cat([asked, pairs.pack(regions.pack(pair_values(batch)))], dim=1))[:, 0].float()
        interactions = functional.pad(regions.pad(pairs.pad(rho)), (1, 0, 1, 0))
        return Choices(logits, interactions, functional.pad(regions.mask, (1, 0), value=True))
