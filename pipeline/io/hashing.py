"""SHA-256 hashes of files and of settings."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .files import cache_folder, list_files

# A file that changed this recently could change again without getting a new timestamp.
SETTLED_NANOSECONDS = 2 * 10**9
# Fewer files and bytes than these are hashed so quickly that their hashes are not cached.
FEW_FILES, FEW_BYTES = 256, 2**26


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_files(folder: Path, names: Sequence[str]) -> dict[str, str]:
    with ThreadPoolExecutor() as threads:
        return dict(zip(names, threads.map(hash_file, (folder / name for name in names)), strict=True))


def hash_path(path: Path) -> dict[str, str]:
    """The hash of one file, or of every file under a folder, by name."""
    if path.is_dir():
        return cached_hashes(path, list_files(path))
    return cached_hashes(path.parent, [path.name])


def cached_hashes(folder: Path, names: Sequence[str]) -> dict[str, str]:
    """Like `hash_files`, but reads only the files whose inode, size or timestamps have changed since the last call."""
    folder, settled_before = folder.resolve(), time.time_ns() - SETTLED_NANOSECONDS
    stats = {name: os.stat(f"{folder}/{name}") for name in names}  # noqa: PTH116 - Path objects take twice as long
    if len(stats) < FEW_FILES and sum(stat.st_size for stat in stats.values()) < FEW_BYTES:
        return hash_files(folder, names)

    cache_path = cache_folder() / "hashes" / f"{hash_json(str(folder))}.json"
    cached = _read_cache(cache_path)
    stamps = {
        name: f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" for name, stat in stats.items()
    }
    changed = [name for name in names if name not in cached or cached[name][0] != stamps[name]]
    for name, content_hash in hash_files(folder, changed).items():
        cached[name] = [stamps[name] if stats[name].st_ctime_ns < settled_before else "", content_hash]
    if changed:
        _write_cache(cache_path, cached)
    return {name: cached[name][1] for name in names}


def _read_cache(path: Path) -> dict[str, list[str]]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _write_cache(path: Path, cached: dict[str, list[str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.part")
    try:
        partial.write_text(json.dumps(cached))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
