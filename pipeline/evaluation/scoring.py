"""Scoring a checkpoint, and writing its results."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..io.files import write_json
from ..metrics.scores import rounded
from ..runtime.memory import reuse_memory
from ..training.checkpoint import Checkpoint
from ..training.inference import predict
from ..training.loader import Loader
from .details import describe
from .overlap import count_overlap


def evaluate(checkpoint: Checkpoint, loader: Loader, out: Path, each: bool = False) -> dict[str, dict[str, Any]]:
    """Writes `predictions` and `metrics.json` under `out`, for test, and for val unless it was trained on.

    With `each`, it also writes every example's values to `values/<split>.parquet`.
    It runs in float32, so that a prediction does not hang on how its batch was rounded.
    """
    reuse_memory()
    checkpoint.attach(loader)
    model, task = checkpoint.model.to(loader.device), loader.task
    (out / "predictions").mkdir(parents=True, exist_ok=True)
    splits = {name: split for name in ["val"] * (not task.trains_on_val) + ["test"] if (split := loader.split(name))}
    overlaps = {name: count_overlap(checkpoint, loader, split) for name, split in splits.items()}
    predicted, metrics = {}, {}
    for name, split in splits.items():
        predicted[name] = predict(model, loader, split)
        task.write(predicted[name], split.examples, out / "predictions" / f"{name}.json")
    for name, split in splits.items():  # last, so that no scorer can cost the predictions
        if scores := task.score(predicted[name], split.examples):
            metrics[name] = rounded(scores) | overlaps[name] | split.left_out
            metrics[name] |= {"generated": True} if loader.generated else {}
    reported = list(metrics)[-1:]  # test, or else val
    for name in metrics if each else reported:
        split = splits[name]
        values = task.values(predicted[name], split.examples)
        if name in reported:
            details = describe(model, loader, split, predicted[name], values)
            write_json(out / "predictions/details.json", {"split": name} | details)
        if each:
            (out / "values").mkdir(exist_ok=True)
            pq.write_table(pa.table({"image": split.examples["image"], **values}), out / "values" / f"{name}.parquet")
    write_json(out / "metrics.json", metrics)
    return metrics
