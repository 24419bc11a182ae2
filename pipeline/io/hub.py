"""Pretrained weights, from the Hugging Face Hub or a local folder."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..runtime.errors import LatError, some
from .files import hash_files, hash_json

DESCRIPTIONS = ["*.json", "*.txt", "*.model"]
FORMATS = ["*.safetensors", "pytorch_model*.bin"]  # the first that a model has is used


@dataclass(frozen=True)
class Weights:
    """Weights on this machine, and the hash of every file that bears on the model's output."""

    path: Path
    sha256: str


def fetch_weights(name: str, setting: str = "weights") -> Weights:
    """`name` is a folder, `owner/model` or `owner/model@revision`."""
    local = Path(name).expanduser()
    for pattern in FORMATS:
        patterns = [*DESCRIPTIONS, pattern]
        folder = local.resolve() if local.is_dir() else _download(name, patterns, setting)
        if any(folder.glob(pattern)) and (folder / "config.json").is_file():
            names = sorted(path.name for each in patterns for path in folder.glob(each))
            return Weights(folder, hash_json(hash_files(folder, names)))
    raise LatError(f"{name} is not a saved model: it needs config.json and {' or '.join(FORMATS)}.")


def _download(name: str, patterns: list[str], setting: str) -> Path:
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    repository, _, revision = name.partition("@")
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        folder = snapshot_download(
            repository, revision=revision or None, allow_patterns=patterns, ignore_patterns="*/*"
        )
    except Exception as error:  # the client raises from several libraries, with no common base
        raise LatError(
            f"{name} is not a folder, and {constants.ENDPOINT}/{repository} did not download: "
            f"{str(error).strip().splitlines()[0]}\n"
            f"Check the name, or give the path of a local copy as `{setting}` in params.yaml."
        ) from None
    return Path(folder)


def load_pretrained(auto_class: Any, weights: Weights, spare: tuple[str, ...] | None = None) -> Any:
    """A float32 transformers model with no weight left random, except in the `spare` parts that won't be used.

    With no `spare`, extra weights are refused too. A text encoder's checkpoint has them by right: its training head.
    """
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = auto_class.from_pretrained(
            weights.path, dtype="float32", output_loading_info=True, trust_remote_code=False
        )
    except Exception as error:  # as above
        reason = str(error).strip().splitlines()[0]
        raise LatError(f"{weights.path} does not load as {auto_class.__name__}: {reason}") from None
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(spare or ())):
        raise LatError(f"{weights.path} lacks weights that {type(model).__name__} needs: {some(missing)}.")
    extra = sorted(key for key in report["unexpected_keys"] if not key.endswith("num_batches_tracked"))
    if extra and spare is None:
        raise LatError(f"{weights.path} has weights that {type(model).__name__} has no place for: {some(extra)}.")
    return model.eval()
