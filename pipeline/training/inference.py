"""Running a model over a split. It stands apart from evaluation, so that a change to that retrains nothing."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ..tasks.base import require_finite
from .linears import fast_linears
from .loader import Loader, Split

BATCH_SIZE = 128


@torch.inference_mode()
def predict(model: nn.Module, loader: Loader, split: Split, rows: np.ndarray | None = None) -> list[Any]:
    """Of the whole split, or of some of its rows."""
    model.eval()
    predictions = []
    for _, batch in loader.batches(split, BATCH_SIZE, rows):
        with fast_linears(loader.device):
            output = model(batch)
            if isinstance(output, torch.Tensor):
                require_finite(output)
            predictions += loader.task.predict(output)
    return predictions
