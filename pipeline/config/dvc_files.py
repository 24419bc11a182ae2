"""Reading and writing DVC's own files: `dvc.yaml` and `dvc.lock`."""

import hashlib
import io
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML

LOCK_SCHEMA = "2.0"


def read_stages(path: Path) -> dict[str, Any]:
    """The stages of either kind of file, by name. Empty if it does not exist."""
    if not path.is_file():
        return {}
    contents = yaml.load(path.read_bytes(), yaml.CSafeLoader)  # ruamel takes seconds on the tables' lock file
    return (contents or {}).get("stages") or {}


def write_pipeline(path: Path, stages: dict[str, Any], comment: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# {comment}\n{_dump({'stages': stages})}", encoding="utf-8")


def write_lock(path: Path, stages: dict[str, Any]) -> None:
    path.write_text(_dump({"schema": LOCK_SCHEMA, "stages": stages}), encoding="utf-8")


def md5(path: Path) -> str | None:
    """A file's hash as DVC records it."""
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() if path.is_file() else None


def _dump(contents: dict[str, Any]) -> str:
    writer = YAML()  # YAML 1.2, as DVC reads it
    writer.width = 4096
    writer.representer.ignore_aliases = lambda _: True
    writer.dump(contents, text := io.StringIO())
    return text.getvalue()
