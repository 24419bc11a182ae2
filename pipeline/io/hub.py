"""Pretrained weights, from the Hugging Face Hub or a local folder."""

import sys
from dataclasses import dataclass
from pathlib import Path

from ..runtime.errors import LatError, first_line
from .hashing import cached_hashes, hash_json

CONFIG_FILES = ["*.json", "*.txt", "*.model"]
FORMATS = ["*.safetensors", "pytorch_model*.bin"]  # in order of preference


@dataclass(frozen=True)
class Weights:
    """Weights on this machine, and the hash of every file that affects the model's output."""

    path: Path
    sha256: str


def fetch_weights(name: str, setting: str = "weights") -> Weights:
    """`name` is a folder, `owner/model` or `owner/model@revision`."""
    local = Path(name).expanduser()
    advice = f"Check the name, or give the path of a local copy as `{setting}` in params.yaml."
    for pattern in FORMATS:
        patterns = [*CONFIG_FILES, pattern]
        folder = local.resolve() if local.is_dir() else download(name, patterns, advice)
        if any(folder.glob(pattern)) and (folder / "config.json").is_file():
            names = sorted(path.name for each in patterns for path in folder.glob(each))
            return Weights(folder, hash_json(cached_hashes(folder, names)))
    raise LatError(f"{name} is not a saved model: it needs config.json and {' or '.join(FORMATS)}.")


def download(name: str, patterns: list[str], advice: str) -> Path:
    """The folder with a Hub repository's matching files. `advice` ends the message if they can't be had."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    repository, _, revision = name.partition("@")
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        folder = snapshot_download(
            repository, revision=revision or None, allow_patterns=patterns, ignore_patterns="*/*"
        )
    except Exception as error:  # the client raises errors from several libraries, with no common base class
        raise LatError(
            f"{name} is not a folder, and {constants.ENDPOINT}/{repository} did not download: "
            f"{first_line(error)}\n{advice}"
        ) from None
    return Path(folder)
