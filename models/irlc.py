"""The interpretable reinforcement-learning counter (IRLC; Trott et al. 2018).

It selects regions one at a time until it selects "stop", and the count is the number of regions selected. Each
selection changes the logits of the other regions, which is how it avoids counting one object twice.
"""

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
    """The policy for a batch. Action 0 is "stop", and action 1 + i selects region i. Greek names are Trott et al.'s."""

    logits: Tensor  # (N, 1 + R): zeta for "stop", then kappa for each region
    interactions: Tensor  # (N, 1 + R, 1 + R): rho. Taking action a adds row a to the logits
    mask: Tensor  # (N, 1 + R): False for padding

    def play(self, episodes: int | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Samples that many episodes for each example. With None, it runs one greedy episode.

        Returns four (N, episodes) tensors: the count, and the means over an episode's steps of the action's log
        probability, of the policy's entropy, and of the Huber penalty on rho.
        """
        logits = self.logits[:, None].repeat(1, episodes or 1, 1)
        available = self.mask[:, None].repeat(1, episodes or 1, 1)
        huber = functional.smooth_l1_loss(self.interactions, torch.zeros_like(self.interactions), reduction="none")
        penalties = huber.sum(2) / self.mask.sum(1, keepdim=True)
        running = torch.ones_like(available[..., 0])
        steps, sums = torch.zeros_like(running, dtype=torch.long), logits.new_zeros(3, *running.shape)
        while running.any():
            probs = masked_softmax(logits, available)
            log_probs = probs.clamp(min=1e-20).log()
            action = torch.multinomial(probs.flatten(0, 1), 1).view_as(running) if episodes else probs.argmax(2)
            log_prob = log_probs.gather(2, action[..., None])[..., 0]
            entropy = -(probs * log_probs).sum(2)
            sums = sums + torch.stack([log_prob, entropy, penalties.gather(1, action)]) * running
            steps = steps + running
            running = running & (action > 0)
            # A region can be selected only once, but "stop" stays available.
            available = available.scatter(2, action[..., None], action[..., None] == 0)
            logits = logits + self.interactions.take_along_dim(action[..., None], dim=1)
        mean_log_prob, mean_entropy, mean_penalty = sums / steps
        return steps - 1, mean_log_prob, mean_entropy, mean_penalty


class Irlc(nn.Module):
    """Returns the `Choices` from which episodes are run."""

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
        joint = self.from_region(regions.pack(batch.features)) * regions.spread(self.from_question(question))
        kappa = regions.pad(self.score(joint)[:, 0]).float()
        logits = torch.cat([self.stop.expand(len(question), 1), kappa], dim=1)
        # Figures show each region's probability when set against "stop" alone, before any selection.
        batch.show(regions=(logits[:, 1:] - logits[:, :1]).sigmoid())

        pairs = Packing(regions.spread(regions.mask))  # each real region with each real region of the same image
        question_per_pair = pairs.spread(regions.spread(self.summarise(question))).float()
        pair_features = pairs.pack(regions.pack(pair_values(batch)))
        rho = self.interact(torch.cat([question_per_pair, pair_features], dim=1))[:, 0].float()
        interactions = functional.pad(regions.pad(pairs.pad(rho)), (1, 0, 1, 0))
        return Choices(logits, interactions, functional.pad(regions.mask, (1, 0), value=True))
