"""Counting as regression (section 5 of the LAT paper)."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from ..metrics.counting import counting_scores, counting_values
from .base import BaseTask


class Task(BaseTask):
    title = "Counting"
    split_column = "count_split"
    rows_from = "counting"
    criterion = "rmse"
    higher_is_better = False

    def __init__(self) -> None:
        self.columns = ["count", "question_type"]

    def targets(self, examples: pa.Table) -> Tensor:
        return torch.tensor(examples["count"].to_numpy(), dtype=torch.float32)

    def loss(self, output: Tensor, targets: Tensor) -> Tensor:
        members = output.float().view(len(output), -1)  # each member of an ensemble has its own loss
        return functional.smooth_l1_loss(members, targets[:, None].expand_as(members))

    def predict(self, output: Tensor) -> list[int]:
        return output.view(len(output), -1).mean(1).round().clamp(min=0).long().tolist()

    def score(self, predictions: list[int], examples: pa.Table) -> dict[str, float]:
        return counting_scores(np.array(predictions), examples["count"].to_numpy())

    def values(self, predictions: list[int], examples: pa.Table) -> dict[str, np.ndarray]:
        return counting_values(np.array(predictions), examples["count"].to_numpy())

    def truths(self, examples: pa.Table) -> list[list[str]]:
        return [[str(count)] for count in examples["count"].to_pylist()]

    def groups(self, examples: pa.Table) -> dict[str, list[Any]]:
        return {"true count": examples["count"].to_pylist(), "question type": examples["question_type"].to_pylist()}
