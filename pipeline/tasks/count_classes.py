"""Counting as a choice among the whole numbers from 0 to 20, which lets any VQA model count."""

from typing import Annotated

import torch
from annotated_types import Ge
from torch import Tensor
from torch.nn import functional

from ..store.tables import MAX_COUNT
from . import counting


class Task(counting.Task):
    def __init__(self, *, caution: Annotated[float, Ge(0)] = 0.0) -> None:
        super().__init__()
        self.caution = caution

    def sizes(self, vocabulary: int) -> tuple[int, ...]:
        return vocabulary, MAX_COUNT + 1

    def loss(self, output: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(output.float(), targets.long())

    def predict(self, output: Tensor) -> list[int]:
        """The count whose probability, less `caution` times its expected squared error, is highest."""
        counts, chances = torch.arange(output.shape[1], device=output.device), output.float().softmax(1)
        errors = (chances[:, None] * (counts[:, None] - counts).square()).sum(2)
        return (chances - self.caution * errors).argmax(1).tolist()
