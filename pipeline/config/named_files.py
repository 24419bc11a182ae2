"""The local files that an entry's settings name, such as weights and class lists."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..io.hashing import hash_json, hash_path

FILE_SETTINGS = {"weights", "backbone", "config", "classes", "attributes", "classifier", "annotations", "ids"}
FILE_SETTINGS |= {"files", "genome_files"}
# These values have a meaning of their own, even if a folder has the same name.
KEYWORDS = {("backbone", "detector"), ("classes", "genome"), ("attributes", "genome")}


def hash_named_files(values: dict[str, Any]) -> dict[str, list[str]]:
    """For each setting that names local files or folders, a hash of the contents of each."""
    hashes: dict[str, list[str]] = {}
    for setting, path in _named_paths(values):
        contents = hash_path(path)
        hashes.setdefault(setting, []).append(hash_json(contents) if path.is_dir() else contents[path.name])
    return hashes


def without_file_settings(values: dict[str, Any]) -> dict[str, Any]:
    """The settings that remain to be compared once the files' hashes are known to be equal."""
    kept = {}
    for setting, value in values.items():
        if setting not in FILE_SETTINGS or isinstance(value, bool) or _is_keyword(setting, value):
            kept[setting] = value
    return kept


def _is_keyword(setting: str, value: object) -> bool:
    return isinstance(value, str) and (setting, value) in KEYWORDS


def _named_paths(values: dict[str, Any]) -> Iterator[tuple[str, Path]]:
    for setting, value in values.items():
        for name in value if isinstance(value, list) else [value]:
            if isinstance(name, dict):  # a part of a combined entry
                yield from _named_paths(name)
            if setting in ("source", "path") or not isinstance(name, str) or not name or _is_keyword(setting, name):
                continue
            # A user's own detector has settings that are not listed above. Those count if they look like paths.
            path = Path(name).expanduser()
            if (setting in FILE_SETTINGS or "/" in name or path.suffix) and os.path.exists(path):  # noqa: PTH110 - takes any text
                yield setting, path
                if setting == "config":
                    yield from ((setting, base) for base in _base_configs(path))


def _base_configs(path: Path) -> Iterator[Path]:
    """The files that a detectron2 YAML config inherits from."""
    seen = {path.resolve()}
    while path.suffix in (".yaml", ".yml") and (
        match := re.search(r"_BASE_\W*?:\s*[\"']?([^\"'\n]+)", path.read_text())
    ):
        path = (path.parent / Path(match[1].strip()).expanduser()).resolve()
        if path in seen or not path.is_file():
            return
        seen.add(path)
        yield path
