"""Counting as a choice among the whole numbers from 0 to 20, which lets any VQA model count."""

from typing import Annotated

import torch
from annotated_types import Ge
from torch import Tensor
from torch.nn import functional

from ..store.tables import MAX_COUNT
from . import counting
from .base import ClassifierSizes, best_few

Caution = Annotated[float, Ge(0)]


class Task(counting.Task):
    prediction_settings = ("caution",)

    def __init__(self, *, caution: Caution = 0.0, val_caution: Caution = 0.0) -> None:
        super().__init__()
        self.caution, self.val_caution = caution, val_caution

    def sizes(self, vocabulary: int) -> ClassifierSizes:
        return ClassifierSizes(vocabulary, answers=MAX_COUNT + 1)

    def loss(self, output: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(output.float(), targets.long())

    def predict(self, output: Tensor) -> list[int]:
        return _best_counts(output, self.caution)

    def likeliest(self, output: Tensor) -> list[tuple[int, float]]:
        return best_few(output[0].float().softmax(0), range(output.shape[1]))

    def validation_predict(self, output: Tensor) -> list[int]:
        return _best_counts(output, self.val_caution)


def _best_counts(logits: Tensor, caution: float) -> list[int]:
    """The counts that maximise the probability minus `caution` times the expected squared error."""
    counts, probs = torch.arange(logits.shape[1], device=logits.device), logits.float().softmax(1)
    expected_errors = (probs[:, None] * (counts[:, None] - counts).square()).sum(2)
    return (probs - caution * expected_errors).argmax(1).tolist()
