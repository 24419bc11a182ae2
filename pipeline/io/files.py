"""Listing, reading and linking files."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from ruamel.yaml import YAML, AliasEvent, YAMLError

from ..runtime.errors import LatError


def cache_folder() -> Path:
    return Path(os.environ.get("LAT_CACHE") or user_cache_path("lat")).expanduser().resolve()


def list_files(folder: Path) -> list[str]:
    """The sorted relative paths of the files under a folder. Follows links, and skips hidden files."""
    if not folder.is_dir():
        raise LatError(f"{folder} is not a folder.")

    def walk(here: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
        if (real := here.resolve()) in above:  # a link back to a parent folder
            return
        for entry in os.scandir(here):
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from walk(Path(entry), f"{prefix}{entry.name}/", above | {real})
            else:
                yield prefix + entry.name

    return sorted(walk(folder, "", frozenset()))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise LatError(f"{path} is not valid JSON: {error}.") from None


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # it may be a hard link into DVC's cache
    path.write_text(json.dumps(value, indent=2) + "\n")


def read_yaml(path: Path) -> Any:
    """YAML 1.2, as DVC reads it."""
    text = path.read_bytes()
    try:
        for event in YAML(typ="safe").parse(text) if re.search(rb"\*\S", text) else ():  # parsing is slow
            if isinstance(event, AliasEvent):
                raise LatError(
                    f"{path}, line {event.start_mark.line + 1}: write the values out in place of *{event.anchor}. "
                    "With a YAML alias, `dvc exp run -S` can succeed and change nothing."
                )
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise LatError(f"{path} is not valid YAML: {error}") from None


def link_or_copy(source: str, target: str) -> None:
    """Makes a hard link if the file system allows one, so that the data is on disk only once."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
