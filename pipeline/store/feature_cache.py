"""The feature cache: finished extraction, kept outside DVC's outputs because DVC deletes those before a rerun.

It has one folder for each combination of detector code, settings, weights and precision. A folder holds region stores
of two kinds: small parts, written as the work finishes, and whole stores gathered from those parts. A project's store
is a set of hard links to a whole store.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from ..io.files import cache_folder, link_or_copy
from ..io.hashing import hash_json
from ..io.staging import remove_abandoned, staged
from ..runtime.console import say
from ..runtime.errors import LatError
from .base import FORMAT_VERSION
from .regions import RegionStore, gather_regions
from .writing import check_replaceable

KEY_LENGTH = 32
ENTRY_NAME = re.compile(rf"(part|whole)-[0-9a-f]{{{KEY_LENGTH}}}\.zarr")

ImageKey = tuple[str, str]
Location = tuple[RegionStore, int]  # a store, and an image's row in it


def feature_caches() -> list["FeatureCache"]:
    return [FeatureCache(folder) for folder in sorted((cache_folder() / "regions").glob("[0-9a-f]" * KEY_LENGTH))]


class FeatureCache:
    def __init__(self, folder: Path, by_name: bool = False) -> None:
        """With `by_name`, an image's regions depend on its file name as well as on its content."""
        self.folder, self.by_name = folder, by_name
        self.lock = FileLock(folder / "lock")

    @classmethod
    @contextmanager
    def open(cls, cache_key: dict[str, Any], by_name: bool = False) -> Iterator["FeatureCache"]:
        """Locks the folder of `cache_key` for this process. A second run waits, and then finds the work done."""
        features = cls(cache_folder() / "regions" / hash_json([FORMAT_VERSION, cache_key])[:KEY_LENGTH], by_name)
        features.folder.mkdir(parents=True, exist_ok=True)
        try:
            features.lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another run that is using {features.folder}.")
            features.lock.acquire()
        try:
            yield features
        finally:
            features.lock.release()

    def entries(self) -> list[Path]:
        """Whole stores first, then parts."""
        return sorted((path for path in self.folder.iterdir() if ENTRY_NAME.fullmatch(path.name)), reverse=True)

    def path(self, kind: Literal["part", "whole"], contents: object) -> Path:
        """Where the store with these contents belongs."""
        return self.folder / f"{kind}-{hash_json(contents)[:KEY_LENGTH]}.zarr"

    def key(self, name: str, content_hash: str) -> ImageKey:
        """Images with the same key have the same regions."""
        return content_hash, name if self.by_name else ""

    def find(self, keys: Iterable[ImageKey]) -> dict[ImageKey, Location]:
        """Locates those of the images that are cached. Damaged stores are removed on the way."""
        wanted = set(keys)
        found: dict[ImageKey, Location] = {}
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

    def gather(
        self, images: dict[str, str], found: dict[ImageKey, Location], left_out: list[str], settings: dict[str, Any]
    ) -> Path:
        """Builds the whole store of `images`, unless it exists, and removes the parts that it makes redundant.

        `settings` go into its provenance. They may name the same weights by another path than the cached images did.
        """
        path = self.path("whole", [list(images.items()), left_out, settings])
        stores = {store.path: store for store, _ in found.values()}
        if path not in stores and not keep_if_undamaged(path):
            computed_with = sorted({each for store in stores.values() for each in store.provenance["computed_with"]})
            provenance = next(iter(stores.values())).provenance | {"computed_with": computed_with, "settings": settings}
            provenance.pop("left_out", None)
            if left_out:
                provenance["left_out"] = left_out
            gather_regions(path, images, [found[self.key(*image)] for image in images.items()], provenance)
        for store in stores.values():
            if store.path.name.startswith("part-") and all(key in found for key in self._keys(store)):
                shutil.rmtree(store.path)
        return path

    def prune(self) -> Iterator[tuple[Path, int]]:
        """Removes the stores that nothing links to, and yields each with its size. Skips a cache that is in use."""
        try:
            with self.lock.acquire(blocking=False):
                remove_abandoned(self.folder)
                for path in self.entries():
                    stats = [file.stat() for file in path.rglob("*") if file.is_file()]
                    if all(stat.st_nlink == 1 for stat in stats):
                        shutil.rmtree(path)
                        yield path, sum(stat.st_size for stat in stats)
        except Timeout:
            say(f"Kept {self.folder}, which a running job is using.")

    def _keys(self, store: RegionStore) -> list[ImageKey]:
        names = store.names if self.by_name else [""] * len(store)
        return list(map(self.key, names, store.hashes))


def keep_if_undamaged(path: Path) -> bool:
    """Whether the cache has an undamaged store at `path`. A damaged one is removed."""
    try:
        RegionStore(path).verify()
    except LatError:
        shutil.rmtree(path, ignore_errors=True)
        return False
    return True


def link_store(cached: Path, out: Path) -> RegionStore:
    """Makes `out` a set of hard links to a cached store."""
    check_replaceable(out)
    with staged(out) as target:
        shutil.copytree(cached, target, copy_function=link_or_copy)
    return RegionStore(out)
