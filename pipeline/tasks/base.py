"""What the trainer needs of a task."""

from typing import Any, Protocol

import pyarrow as pa
from torch import Tensor


class AnyTask(Protocol):
    """A task's file defines this as `Task`. `examples` are rows of the questions table."""

    columns: list[str]  # those of the questions table that it reads
    split_column: str
    criterion: str  # the val score that chooses the epoch
    higher_is_better: bool

    def targets(self, examples: pa.Table) -> Tensor: ...

    def loss(self, output: Tensor, targets: Tensor) -> Tensor: ...

    def predict(self, output: Tensor) -> list[Any]: ...

    def score(self, predictions: list[Any], examples: pa.Table) -> dict[str, float]: ...
