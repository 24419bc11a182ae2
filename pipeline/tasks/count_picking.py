"""Counting by picking regions one at a time, trained by self-critical policy gradient, as IRLC is."""

from torch import Tensor

from ...models.irlc import Choices
from ...models.layers.bounds import Size
from . import counting
from .base import VocabularySize, require_finite

ENTROPY_WEIGHT = INTERACTION_WEIGHT = 0.005


class Task(counting.Task):
    def __init__(self, *, episodes: Size = 32) -> None:
        super().__init__()
        self.episodes = episodes

    def sizes(self, vocabulary: int) -> VocabularySize:
        return VocabularySize(vocabulary)

    def loss(self, output: Choices, targets: Tensor) -> Tensor:  # type: ignore[override]
        require_finite(output.logits)
        counts, log_prob, entropy, penalty = output.play(self.episodes)
        reward = (output.play(None)[0] - targets[:, None]).abs() - (counts - targets[:, None]).abs()
        return (-reward * log_prob - ENTROPY_WEIGHT * entropy + INTERACTION_WEIGHT * penalty).mean()

    def predict(self, output: Choices) -> list[int]:  # type: ignore[override]
        require_finite(output.logits)
        return output.play(None)[0][:, 0].tolist()
