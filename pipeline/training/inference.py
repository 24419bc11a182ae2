"""Running a model over a split. Validation and evaluation both use this, so they give the same answers."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ..runtime.batch_sizes import EXAMPLES_PER_BATCH
from ..tasks.base import require_finite
from .loader import Loader, Split


@torch.inference_mode()
def predict(
    model: nn.Module, loader: Loader, split: Split, rows: np.ndarray | None = None, validating: bool = False
) -> list[Any]:
    """Predicts the whole split, or some of its rows. It runs in float32, so no answer depends on its batch."""
    model.eval()
    decode = loader.task.validation_predict if validating else loader.task.predict
    predictions = []
    for _, batch in loader.batches(split, EXAMPLES_PER_BATCH, rows):
        output = model(batch)
        if isinstance(output, torch.Tensor):
            require_finite(output)
        predictions += decode(output)
    return predictions
