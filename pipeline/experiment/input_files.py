"""Hashing an experiment's input files, wherever they are. DVC can't look behind links or outside the project."""

from pathlib import Path
from typing import Any

from ..config.locations import checkpoint_folder
from ..config.named_files import hash_named_files
from ..config.params import entry, model_entry, parse_entry
from ..config.selection import SELECTORS
from ..io.files import read_json, write_json


def dataset_files(params: dict[str, Any], key: str) -> dict[str, Any]:
    values = entry(params, "datasets", key)
    return {"files": parse_entry("datasets", key, values).file_hashes(), "named_files": hash_named_files(values)}


def write_input_files(params: dict[str, Any], out: Path) -> None:
    """This runs in every `dvc repro`, so it imports no detector, and reads only the files that have changed."""
    write_json(out / "dataset.json", dataset_files(params, params["dataset"]))
    for setting in ("features", "words"):
        write_json(out / f"{setting}.json", hash_named_files(entry(params, SELECTORS[setting], params[setting])))
    for key in params["train"]:
        write_json(out / "start" / f"{key}.json", _start_files(model_entry(params, key).get("start")))


def _start_files(start: str | None) -> dict[str, str]:
    """The hashes in the config of the checkpoint that a model starts from, if that is on this machine."""
    if not start:
        return {}
    config = checkpoint_folder(Path(start)) / "config.json"
    return read_json(config).get("files", {}) if config.is_file() else {}
