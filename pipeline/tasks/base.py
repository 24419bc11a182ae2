"""What the trainer needs of a task."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn

from ...models.batch import Batch
from ..io.files import write_json
from ..runtime.errors import LatError
from ..store.tables import read_table


class Targets(Protocol):
    def __getitem__(self, picked: np.ndarray, /) -> Tensor: ...


class BaseTask(ABC):
    """A task's file subclasses this as `Task`. The keyword-only arguments of its constructor are its settings."""

    columns: list[str]  # those of the questions table that it reads
    split_column = "split"
    criterion: str | None = None  # the val score that chooses the epoch; none is the first
    higher_is_better = True
    asks = True  # whether an example has a question. If not, a batch's words are the outputs
    trains_on_val = False
    sums = False  # whether the loss is a sum over the batch, and not a mean
    continues = False  # whether it starts from another model's checkpoint
    outputs: list[str]  # the answers or words that the model chooses among. The checkpoint keeps them

    def read(self, tables: Path) -> pa.Table:
        """Every example, with its `image`. Rows with questions are those of the questions table."""
        columns = ["source", "question_id", "image", "question", self.split_column, *self.columns]
        return read_table(tables, "questions", list(dict.fromkeys(columns)))

    def chosen(self, examples: pa.Table, split: str) -> pa.ChunkedArray:
        """True on the examples that are trained on, for `train`, or else scored."""
        return pc.equal(examples[self.split_column], split)

    def choose_outputs(self, examples: pa.Table) -> list[str]:
        return []

    def sizes(self, vocabulary: int) -> tuple[int, ...]:
        """The model's arguments after the widths of V and Q."""
        return ()

    @abstractmethod
    def targets(self, examples: pa.Table) -> Targets: ...

    @abstractmethod
    def loss(self, output: Any, targets: Tensor) -> Tensor: ...

    def batch_loss(self, model: nn.Module, batch: Batch, targets: Tensor, epoch: int) -> Tensor:
        return self.loss(model(batch), targets)

    @abstractmethod
    def predict(self, output: Any) -> list[Any]: ...

    @abstractmethod
    def score(self, predictions: list[Any], examples: pa.Table) -> dict[str, Any]:
        """Empty if the examples have no answers."""

    def validate(self, predictions: list[Any], examples: pa.Table) -> dict[str, float]:
        """The scores after each epoch."""
        return self.score(predictions, examples)

    def values(self, predictions: list[Any], examples: pa.Table) -> dict[str, np.ndarray]:
        """Each example's share in the scores that are means, which is what a bootstrap resamples."""
        return {}

    def attention(self, model: nn.Module, batch: Batch, predictions: list[Any]) -> dict[str, Tensor]:
        """`regions` (N, panels, R) and `words` (N, T), where the model has them. A question has one panel."""
        shown: dict[str, list[Tensor]] = {}
        model(replace(batch, shown=shown))
        found = {name: torch.stack(weights).mean(0) for name, weights in shown.items()}
        return {name: weights[:, None] if name == "regions" else weights for name, weights in found.items()}

    def truths(self, examples: pa.Table) -> list[list[str]]:
        """What each example's annotators gave, for people to read."""
        return [[] for _ in range(len(examples))]

    def groups(self, examples: pa.Table) -> dict[str, list[Any]]:
        """Ways to break the scores down, each with every example's group."""
        return {}

    def write(self, predictions: list[Any], examples: pa.Table, path: Path) -> None:
        keys = examples.select(["source", "question_id"]).to_pylist()
        write_json(path, [key | {"answer": answer} for key, answer in zip(keys, predictions, strict=True)])


def require_finite(output: Tensor) -> None:
    if not output.isfinite().all():
        raise LatError("The model's output is not finite, so training diverged. Lower its lr.")
