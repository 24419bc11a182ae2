"""Predicting and scoring."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from lat.pipeline.errors import LatError
from lat.pipeline.files import write_json
from lat.pipeline.training.checkpoint import Checkpoint
from lat.pipeline.training.loader import Loader, Split

BATCH_SIZE = 128


@torch.inference_mode()
def predict(model: nn.Module, loader: Loader, split: Split) -> list[Any]:
    model.eval()
    predictions = []
    for _, batch in loader.batches(split, BATCH_SIZE):
        output = model(batch)
        if not output.isfinite().all():
            raise LatError("The model's output is not finite, so training diverged. Lower its lr.")
        predictions += loader.task.predict(output)
    return predictions


def evaluate(checkpoint: Checkpoint, loader: Loader, out: Path) -> dict[str, dict[str, Any]]:
    """Writes `predictions/<split>.json` and `metrics.json` under `out`, for val and test."""
    checkpoint.check_inputs(loader)
    model, metrics = checkpoint.model.to(loader.device), {}
    for name in ("val", "test"):
        if split := loader.split(name):
            predictions = predict(model, loader, split)
            keys = split.examples.select(["source", "question_id"]).to_pylist()
            answers = [key | {"answer": answer} for key, answer in zip(keys, predictions, strict=True)]
            write_json(out / "predictions" / f"{name}.json", answers)
            scores = {key: round(value, 4) for key, value in loader.task.score(predictions, split.examples).items()}
            metrics[name] = scores | ({"generated": True} if loader.generated else {})
    write_json(out / "metrics.json", metrics)
    return metrics
