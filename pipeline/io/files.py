"""Listing, hashing and linking files."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from ruamel.yaml import YAML, AliasEvent, YAMLError

from ..runtime.errors import LatError

STAGING_PREFIX = ".writing-"
LARGE_BYTES = 2**29


def cache_folder() -> Path:
    return Path(os.environ.get("LAT_CACHE") or user_cache_path("lat")).expanduser().resolve()


def list_files(folder: Path) -> list[str]:
    """Sorted relative paths of the files under a folder, through links, without hidden ones."""
    if not folder.is_dir():
        raise LatError(f"{folder} is not a folder.")

    def walk(here: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
        if (real := here.resolve()) in above:
            return
        for entry in os.scandir(here):
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from walk(Path(entry), f"{prefix}{entry.name}/", above | {real})
            else:
                yield prefix + entry.name

    return sorted(walk(folder, "", frozenset()))


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_remembered(paths: Sequence[Path]) -> list[str]:
    """Each file's hash. Those of a large set are kept while no file is touched, so gigabytes are not read every run."""
    stats = [path.stat() for path in paths]
    if sum(stat.st_size for stat in stats) < LARGE_BYTES:
        return list(map(hash_file, paths))
    identity = [(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
    note = cache_folder() / "hashes" / hash_json(identity)
    if not note.is_file() or len(known := note.read_text().split("\n")[:-1]) != len(paths):
        known = list(map(hash_file, paths))
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text("".join(f"{each}\n" for each in known))
    return known


def hash_files(folder: Path, names: Sequence[str]) -> dict[str, str]:
    with ThreadPoolExecutor() as threads:
        return dict(zip(names, threads.map(hash_file, (folder / name for name in names)), strict=True))


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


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
        for event in YAML(typ="safe").parse(text):
            if isinstance(event, AliasEvent):
                raise LatError(
                    f"{path}, line {event.start_mark.line + 1}: write the values out in place of *{event.anchor}. "
                    "With a YAML alias, `dvc exp run -S` can succeed and change nothing."
                )
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise LatError(f"{path} is not valid YAML: {error}") from None


def link_or_copy(source: str, target: str) -> None:
    """A hard link where the file system allows one, so that a store takes its size on disk once."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a path at which to build a folder, which replaces `target` only once it is whole."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=target.parent) as scratch:
        yield Path(scratch, "new")
        if target.exists():
            target.rename(Path(scratch, "old"))
        Path(scratch, "new").rename(target)
