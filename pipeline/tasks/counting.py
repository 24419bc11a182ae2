"""Counting as regression (section 5 of the LAT paper)."""

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from lat.pipeline.metrics.counting import counting_scores
from lat.pipeline.tasks.base import BaseTask


class Task(BaseTask):
    split_column = "count_split"
    criterion = "rmse"
    higher_is_better = False

    def __init__(self) -> None:
        self.columns = ["count"]

    def targets(self, examples: pa.Table) -> Tensor:
        return torch.tensor(examples["count"].to_numpy(), dtype=torch.float32)

    def loss(self, output: Tensor, targets: Tensor) -> Tensor:
        return functional.smooth_l1_loss(output.float(), targets)

    def predict(self, output: Tensor) -> list[int]:
        return output.round().clamp(min=0).long().tolist()

    def score(self, predictions: list[int], examples: pa.Table) -> dict[str, float]:
        return counting_scores(np.array(predictions), examples["count"].to_numpy())
