"""Scoring a checkpoint, and writing its results."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from ..config.git import revision
from ..datasets.summary import NO_SPLIT, read_summary
from ..io.files import read_json, write_json
from ..metrics.scores import numbers, rounded
from ..runtime.memory import keep_few_kernels, reuse_memory
from ..training.checkpoint import CONFIG, WEIGHTS, Checkpoint, load_checkpoint
from ..training.inference import predict
from ..training.loader import Loader
from ..training.settings import model_class
from ..words.counting_questions import DetectorClasses
from .details import describe
from .main_scores import main_scores
from .overlap import count_overlap
from .results import RUN_FILE, mean_scores, write_values
from .subjects import has_no_class, not_coco_values


def evaluate(checkpoint: Checkpoint, loader: Loader, out: Path) -> dict[str, dict[str, Any]]:
    """Writes `predictions` and `metrics.json` under `out`, for test, and for val unless it was trained on."""
    reuse_memory()
    keep_few_kernels()
    checkpoint.attach(loader)
    model, task, folder = checkpoint.model.to(loader.device), loader.task, out / "predictions"
    folder.mkdir(parents=True, exist_ok=True)
    splits = {name: split for name in task.scored_splits if (split := loader.split(name))}
    overlaps = {name: count_overlap(checkpoint, loader, split) for name, split in splits.items()}

    predictions = {}
    for name, split in splits.items():
        predictions[name] = predict(model, loader, split)
        task.write(predictions[name], split.examples, folder / f"{name}.json")

    # Scoring comes after all predictions are written, so that a failing scorer can't lose them.
    metrics, values = {}, {}
    for name in task.scored_splits:
        if name in splits and (scores := task.score(predictions[name], splits[name].examples)):
            examples = splits[name].examples
            values[name] = task.values(predictions[name], examples)
            if task.rows_from == "counting":
                by_subject = not_coco_values(examples, values[name])
                values[name] |= by_subject
                scores |= mean_scores(by_subject) | _guesses(checkpoint, loader, examples)
            metrics[name] = rounded(scores) | overlaps[name]
            metrics[name] |= _left_out(loader, name) | _left_out_elsewhere(checkpoint, loader)
            metrics[name] |= {"generated": True} if loader.generated else {}
            write_values(folder, name, examples["image"], values[name])
        elif left_out := _left_out(loader, name):
            metrics[name] = left_out

    for name in list(values)[-1:]:  # the report shows test, or else val
        details = describe(model, loader, splits[name], predictions[name], values[name])
        write_json(folder / "details.json", {"split": name} | details)
    run = {
        "task": task.title or checkpoint.settings.task,
        "main_scores": {name: main_scores(task, numbers(metrics[name]), values[name]) for name in values},
        "weights_sha256": checkpoint.config["files"][WEIGHTS],
        "prediction_settings": checkpoint.settings.for_prediction(),
        "examples": {name: len(split) for name, split in splits.items()},
        "inputs": loader.digests,
        "trained_at": checkpoint.config["training"].get("commit"),
        "scored_at": revision(),
    }
    write_json(folder / RUN_FILE, run)
    write_json(out / "metrics.json", metrics)
    return metrics


def load_as_evaluated(path: Path) -> Checkpoint:
    """Loads a checkpoint with the prediction settings, such as `beam`, of the evaluation that stands beside it."""
    run_file = path.parent / "predictions" / RUN_FILE
    if run_file.is_file() and (path / CONFIG).is_file():
        run = read_json(run_file)
        if run["weights_sha256"] == read_json(path / CONFIG).get("files", {}).get(WEIGHTS):
            return load_checkpoint(path, run["prediction_settings"])
    return load_checkpoint(path)


def _guesses(checkpoint: Checkpoint, loader: Loader, examples: pa.Table) -> dict[str, float]:
    """The percentage of counting questions that ask about something that the detector has no class for."""
    classes = DetectorClasses(loader.regions.classes)
    counts_any_text = getattr(model_class(checkpoint.settings.source, "source"), "needs_open_boxes", False)
    if counts_any_text or not classes.has_names:
        return {}
    return {"guesses": 100 * float(has_no_class(examples, classes).mean())}


def _left_out(loader: Loader, split: str, key: str = "left_out") -> dict[str, dict[str, int]]:
    """The number of the split's rows that were left out, in all and by reason. Empty if none was."""
    reasons = read_summary(loader.paths[0])["left_out"].get(loader.task.rows_from, {}).get(split, {})
    if split != NO_SPLIT and (unreadable := (loader.task.mask(loader.examples, split) & loader.unreadable).sum()):
        reasons["unreadable_image"] = int(unreadable)
    return {key: {"examples": sum(reasons.values())} | reasons} if reasons else {}


def _left_out_elsewhere(checkpoint: Checkpoint, loader: Loader) -> dict[str, dict[str, int]]:
    """metrics.json has an object only for the scored splits, so each of them also reports these."""
    left_out = _left_out(loader, NO_SPLIT, "left_out_with_no_split")
    if checkpoint.config["training"].get("inputs", {}).get("tables") == loader.digests["tables"]:
        left_out |= _left_out(loader, "train", "left_out_of_training")
    return left_out
