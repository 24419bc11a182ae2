"""What decides a trained model, apart from its data and seed."""

from typing import Any

from ..config.cache_keys import code_hash
from .settings import ModelSettings

# Training runs these files, but they only log, save and score what it has computed.
SKIPPED_FILES = (
    "pipeline/training/cache_key.py",
    "pipeline/training/checkpoint.py",
    "pipeline/training/curves.py",
    "pipeline/training/finding.py",
    "pipeline/training/probe.py",
    "pipeline/training/resuming.py",
    "pipeline/training/settings.py",
    "pipeline/training/trained_on.py",
    "pipeline/metrics/captions.py",
    "pipeline/metrics/consensus.py",
)
EVALUATION_METHODS = (
    *("values", "attention", "likeliest", "truths", "groups"),
    *("write", "best_possible_score", "output_tensors"),
)


def training_key(settings: ModelSettings) -> dict[str, Any]:
    roots = ("pipeline/training/trainer.py", "train"), settings.model_code, (settings.task_source, "Task")
    code = code_hash(*roots, skipped_files=SKIPPED_FILES, skipped_task_methods=EVALUATION_METHODS)
    return {"code": code, "settings": settings.for_training()}
