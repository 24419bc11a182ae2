"""What the trainer needs of a task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import is_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from ...models.batch import Batch
from ..io.files import write_json
from ..runtime.errors import LatError
from ..store.tables import read_table

LIKELIEST_ANSWERS = 4


class VocabularySize(NamedTuple):
    vocabulary: int  # the number of words that questions are made of


class ClassifierSizes(NamedTuple):
    vocabulary: int
    answers: int  # the number of logits that the model gives


class Targets(Protocol):
    def __getitem__(self, picked: np.ndarray, /) -> Tensor: ...


class BaseTask(ABC):
    """A task's file subclasses this as `Task`. The keyword-only arguments of its constructor are its settings."""

    title = ""  # its heading in the report, under which models are compared. By default it is the file's name
    columns: list[str]  # the columns of the questions table that it reads
    split_column = "split"
    rows_from = "questions"  # or "counting" or "captions": whose left-out rows its metrics report
    criterion: str | None = None  # the val score that chooses the epoch. None means the first score
    higher_is_better = True
    has_question = True  # if false, a batch's words are the outputs that the model can write
    trains_on_val = False
    sums = False  # whether the loss is a sum over the batch, and not a mean
    continues = False  # whether it starts from another model's checkpoint
    prediction_settings: tuple[str, ...] = ()  # those that training never reads, so changing one only re-evaluates
    outputs: list[str]  # the answers or words that the model chooses among. The checkpoint keeps them

    @property
    def scored_splits(self) -> list[str]:
        return ["test"] if self.trains_on_val else ["val", "test"]

    def read(self, tables: Path) -> pa.Table:
        """Every example, with its `image`. If they have questions, they are the questions table's rows, in order."""
        columns = ["source", "question_id", "image", "question", self.split_column, *self.columns]
        return read_table(tables, "questions", list(dict.fromkeys(columns)))

    def chosen(self, examples: pa.Table, split: str) -> pa.ChunkedArray:
        """A mask of the examples to train on, if `split` is `train`, or else to score."""
        return pc.equal(examples[self.split_column], split)

    def mask(self, examples: pa.Table, split: str) -> np.ndarray:
        """`chosen` as a NumPy array, which is false for an example with no split."""
        return self.chosen(examples, split).fill_null(False).to_numpy() if examples else np.zeros(0, bool)

    def choose_outputs(self, examples: pa.Table) -> list[str]:
        return []

    def new_outputs(self, known: list[str], examples: pa.Table) -> list[str]:
        """What a model that starts with the `known` outputs must add for these examples."""
        present = set(known)
        return [output for output in self.choose_outputs(examples) if output not in present]

    def sizes(self, vocabulary: int) -> tuple[int, ...]:
        """A named tuple of the model's positional arguments after `feature_width` and `word_width`."""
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
        """The scores for metrics.json. Empty if the examples have no answers."""

    def likeliest(self, output: Any) -> list[tuple[Any, float]]:
        """The first example's few likeliest answers with their probabilities, if the model gives any."""
        return []

    def validation_predict(self, output: Any) -> list[Any]:
        """As `predict`, after each epoch. It must not read the `prediction_settings`."""
        return self.predict(output)

    def validate(self, predictions: list[Any], examples: pa.Table) -> dict[str, float]:
        """The val scores after each epoch."""
        return self.score(predictions, examples)

    def values(self, predictions: list[Any], examples: pa.Table) -> dict[str, np.ndarray]:
        """Each example's value of the scores that are means over examples. Intervals are computed from these."""
        return {}

    def best_possible_score(self, examples: pa.Table) -> float | None:
        """The highest score that predictions among `outputs` can get, if the outputs limit it."""
        return None

    def output_tensors(self, output: Any) -> list[Tensor]:
        """The model's output as plain tensors. A checkpoint keeps these for a fixed input, to check the code."""
        parts = vars(output) if is_dataclass(output) else output
        return [leaf for leaf in tree_leaves(parts) if isinstance(leaf, Tensor)]

    def attention(self, model: nn.Module, batch: Batch, predictions: list[Any]) -> dict[str, Tensor]:
        """Attention on `regions` (N, panels, R) and `words` (N, T), if the model has any. A question has one panel."""
        shown: dict[str, list[Tensor]] = {}
        model(replace(batch, shown=shown))
        found = {name: torch.stack(weights).mean(0) for name, weights in shown.items()}
        return {name: weights[:, None] if name == "regions" else weights for name, weights in found.items()}

    def truths(self, examples: pa.Table) -> list[list[str]]:
        """What each example's annotators gave, for people to read."""
        return [[] for _ in range(len(examples))]

    def groups(self, examples: pa.Table) -> dict[str, list[Any]]:
        """For each way of breaking the scores down, such as by question type, every example's group."""
        return {}

    def write(self, predictions: list[Any], examples: pa.Table, path: Path) -> None:
        keys = examples.select(["source", "question_id"]).to_pylist()
        write_json(path, [key | {"answer": answer} for key, answer in zip(keys, predictions, strict=True)])


def best_few(probs: Tensor, answers: Sequence[Any]) -> list[tuple[Any, float]]:
    best = probs.topk(min(LIKELIEST_ANSWERS, len(probs)))
    return [(answers[index], round(float(prob), 4)) for prob, index in zip(best.values, best.indices, strict=True)]


def require_finite(output: Tensor) -> None:
    if not output.isfinite().all():
        raise LatError("The model's output is not finite, so training diverged. Lower its lr.")
