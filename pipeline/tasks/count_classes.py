"""Counting as a choice among the whole numbers from 0 to 20, which lets any VQA model count."""

from torch import Tensor
from torch.nn import functional

from lat.pipeline.tables import MAX_COUNT
from lat.pipeline.tasks import counting


class Task(counting.Task):
    def sizes(self, vocabulary: int) -> tuple[int, ...]:
        return vocabulary, MAX_COUNT + 1

    def loss(self, output: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(output.float(), targets.long())

    def predict(self, output: Tensor) -> list[int]:
        return output.argmax(1).tolist()
