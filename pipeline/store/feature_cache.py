"""Finished extraction, kept outside DVC's outputs because DVC deletes those before a rerun.

A pool is one folder per recipe. It holds region stores: small parts, written as work finishes, and the whole stores
gathered from them, to which outputs are hard links.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..io.files import STAGING_PREFIX, cache_folder, hash_json, link_or_copy, staged
from ..runtime.console import say
from ..runtime.errors import LatError
from .base import FORMAT_VERSION
from .regions import RegionStore, gather_regions
from .writing import check_replaceable

KEY_LENGTH = 32

Key = tuple[str, str]


def pools() -> list["Pool"]:
    return [Pool(folder) for folder in sorted((cache_folder() / "regions").glob("[0-9a-f]" * KEY_LENGTH))]


class Pool:
    def __init__(self, folder: Path, by_name: bool = False) -> None:
        self.folder, self.by_name = folder, by_name
        self.lock = FileLock(folder / "lock")

    @classmethod
    @contextmanager
    def hold(cls, recipe: dict[str, Any], by_name: bool = False) -> Iterator["Pool"]:
        """The recipe's pool, for this process alone. A second run waits, and then finds the work done."""
        pool = cls(cache_folder() / "regions" / hash_json([FORMAT_VERSION, recipe])[:KEY_LENGTH], by_name)
        pool.folder.mkdir(parents=True, exist_ok=True)
        try:
            pool.lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another run that is using {pool.folder}.")
            pool.lock.acquire()
        try:
            for unfinished in pool.folder.glob(f"{STAGING_PREFIX}*"):
                shutil.rmtree(unfinished)
            yield pool
        finally:
            pool.lock.release()

    def entries(self) -> list[Path]:
        """Whole stores before parts."""
        return sorted(self.folder.glob("*.zarr"), reverse=True)

    def path(self, kind: str, images: dict[str, str]) -> Path:
        """Where the `part` or `whole` store of exactly these images belongs."""
        return self.folder / f"{kind}-{hash_json(list(images.items()))[:KEY_LENGTH]}.zarr"

    def find(self, keys: Iterable[Key]) -> dict[Key, tuple[RegionStore, int]]:
        """The (store, row) of each wanted image that the pool has whole. Damaged entries are dropped."""
        wanted = set(keys)
        found: dict[Key, tuple[RegionStore, int]] = {}
        for path in self.entries():
            if not wanted:
                break
            try:
                store = RegionStore(path)
                if rows := {key: (store, row) for row, key in enumerate(self._keys(store)) if key in wanted}:
                    store.verify()
            except LatError:
                say(f"{path} is damaged, so its images will be extracted again.")
                shutil.rmtree(path)
                continue
            found |= rows
            wanted -= rows.keys()
        return found

    def gather(self, images: dict[str, str], found: dict[Key, tuple[RegionStore, int]], left_out: list[str]) -> Path:
        """The whole store of `images`, built if need be. Parts that it makes redundant are removed."""
        path = self.path("whole", images | dict.fromkeys(left_out, ""))
        stores = {store.path: store for store, _ in found.values()}
        if path not in stores and not is_sound(path):
            computed_with = sorted({each for store in stores.values() for each in store.provenance["computed_with"]})
            provenance = next(iter(stores.values())).provenance | {"computed_with": computed_with}
            provenance.pop("left_out", None)
            provenance |= {"left_out": left_out} if left_out else {}
            gather_regions(path, images, [found[self.key(*image)] for image in images.items()], provenance)
        for store in stores.values():
            if store.path.name.startswith("part-") and all(key in found for key in self._keys(store)):
                shutil.rmtree(store.path)
        return path

    def key(self, name: str, content_hash: str) -> Key:
        """Images with one key have the same regions."""
        return content_hash, name if self.by_name else ""

    def _keys(self, store: RegionStore) -> list[Key]:
        return list(map(self.key, store.names if self.by_name else repeat(""), store.hashes))

    def prune(self) -> None:
        """Removes the entries that no output links to. A pool that a run is using is left alone."""
        try:
            with self.lock.acquire(blocking=False):
                for path in [*self.entries(), *self.folder.glob(f"{STAGING_PREFIX}*")]:
                    if all(file.stat().st_nlink == 1 for file in path.rglob("*") if file.is_file()):
                        shutil.rmtree(path)
        except Timeout:
            say(f"{self.folder} is in use, and was left alone.")


def is_sound(path: Path) -> bool:
    """Whether an undamaged store stands at `path` in a pool. A damaged one is removed."""
    try:
        RegionStore(path).verify()
    except LatError:
        shutil.rmtree(path, ignore_errors=True)
        return False
    return True


def publish(whole: Path, out: Path) -> RegionStore:
    """Links a store of the pool into place."""
    check_replaceable(out)
    with staged(out) as target:
        shutil.copytree(whole, target, copy_function=link_or_copy)
    return RegionStore(out)
