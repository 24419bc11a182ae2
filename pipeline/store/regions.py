"""The region store: V, B, labels and scores, ragged over images."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..io.image_ids import GENOME_PREFIX, find_key, image_key
from ..runtime.errors import LatError, some
from .base import MappedArray, Store
from .image_regions import Regions
from .writing import ArrayWriter, writing

# Array name: its field of Regions and its type on disk.
COLUMNS = {
    "V": ("features", np.float16),
    "B": ("boxes", np.float32),
    "label": ("labels", np.int32),
    "score": ("scores", np.float32),
    "attribute": ("attributes", np.int32),
}


@dataclass(frozen=True, kw_only=True)
class NamedRegions(Regions):
    name: str  # the image's name in the store


class RegionStore(Store):
    """Image i owns rows `offsets[i]:offsets[i + 1]` of each per-region array."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "regions")
        self.columns = {name: MappedArray(self, name) for name in COLUMNS if name in self.arrays}
        self.offsets = self.read("offsets")
        self.sizes = self.read("size")
        self.classes: list[str] = self.provenance["classes"]  # empty when the regions have no named labels
        self.attributes: list[str] = self.provenance.get("attributes") or []

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, image: str | int) -> NamedRegions:
        """An image by its name or id. A number is an id, and never a position."""
        return self.named(self.row(image))

    def __getitems__(self, positions: list[int]) -> list[NamedRegions]:
        """A torch DataLoader calls this for each batch. It asks by position, and never by id."""
        return [self.named(position) for position in positions]

    def __iter__(self) -> Iterator[NamedRegions]:
        return self.stream(range(len(self)))

    def __contains__(self, image: str | int) -> bool:
        name = str(image)
        return self._key(name) in self._row_of or bool(not self.is_imported and find_key(name, self._names_of))

    def row(self, image: str | int) -> int:
        """Finds an image by its name, or else by its id if only one image has that id."""
        name = str(image)
        if name not in self._row_of and not self.is_imported and (key := find_key(name, self._names_of)):
            names = self._names_of[key]
            if len(names) > 1:
                raise LatError(f"Several images in {self.path} have the id {image}: {some(names)}. Give a name.")
            (name,) = names
        return int(self.rows([name])[0])

    def select(self, images: Sequence[str | int] | None) -> list[int]:
        """The rows of the images with these names or ids, or else all rows."""
        if images is None:
            return list(range(len(self)))
        self.check_distinct(name for name in map(str, images) if image_key(name) != name)  # a bare id is no file
        return [self.row(image) for image in images]

    def stream(self, rows: Iterable[int]) -> Iterator[NamedRegions]:
        """The images at `rows`, in constant memory."""
        for row in rows:
            yield self.named(row)
            self.unmap()

    def unmap(self) -> None:
        """Releases the chunks that have been read. Otherwise resident memory grows with the store."""
        for array in self.columns.values():
            array.unmap()

    def named(self, row: int) -> NamedRegions:
        return NamedRegions(**vars(self.at(row)), name=self.names[row])

    def at(self, row: int) -> Regions:
        span = slice(self.offsets[row], self.offsets[row + 1])
        width, height = self.sizes[row].tolist()
        return Regions(**{COLUMNS[key][0]: array[span] for key, array in self.columns.items()}, size=(width, height))

    @cached_property
    def names(self) -> list[str]:
        return self.read_strings("name")

    @cached_property
    def hashes(self) -> list[str]:
        return [row.tobytes().hex() for row in self.read("sha256")]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    @cached_property
    def _names_of(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(image_key(name), []).append(name)
        return found

    def rows(self, names: Sequence[str]) -> np.ndarray:
        """Each image's row. Imported features come with ids and not file names, so those are matched by id."""
        keys = [self._key(name) for name in names]
        if absent := sorted({name for name, key in zip(names, keys, strict=True) if key not in self._row_of}):
            hint = " Import Visual Genome's features with `genome_files`, or with --genome."
            lacks_genome = self.is_imported and image_key(absent[0]).startswith(GENOME_PREFIX)
            raise LatError(f"The store {self.path} has no image named {some(absent)}.{hint if lacks_genome else ''}")
        self.check_distinct(names)
        return np.array([self._row_of[key] for key in keys], np.int64)

    def check_distinct(self, names: Iterable[str]) -> None:
        """Refuses images such as `train/1.jpg` and `test/1.jpg`, which would get the same imported features."""
        name_of: dict[str, str] = {}
        for name in names if self.is_imported else ():
            if (other := name_of.setdefault(self._key(name), name)) != name:
                raise LatError(f"{other} and {name} share an id, so {self.path} can't tell them apart. Rename one.")

    @property
    def is_imported(self) -> bool:
        return "imported_from" in self.provenance

    def _key(self, name: str) -> str:
        return (find_key(name, self._row_of) or image_key(name)) if self.is_imported else name

    def padded(self, column: str, rows: np.ndarray) -> np.ndarray:
        """(N, R, ...) values of the images at `rows`, zero past each one's count. R is at least 1."""
        array, starts = self.columns[column], self.offsets[rows]
        counts = self.offsets[rows + 1] - starts
        out = np.empty((len(rows), counts.max(initial=1), *array.shape[1:]), array.dtype)
        for image, start, count in zip(out, starts.tolist(), counts.tolist(), strict=True):
            array.copy_into(image[:count], start)
            image[count:] = 0
        return out


def write_regions(
    path: Path, images: Iterable[tuple[str, str, Regions]], provenance: dict[str, Any], total: int | None = None
) -> None:
    """Writes a store from each image's name, hash and regions. Giving the `total` of regions avoids padding."""
    names, hashes, sizes, offsets = [], bytearray(), [], [0]
    with writing(path, "regions", provenance) as store:

        def start_columns(like: Regions) -> dict[str, ArrayWriter]:
            return {
                field: store.array(name, values.shape[1:], dtype, total)
                for name, (field, dtype) in COLUMNS.items()
                if (values := getattr(like, field)) is not None
            }

        columns: dict[str, ArrayWriter] = {}
        for name, content_hash, regions in images:
            if len(regions.boxes):  # an imported image with no region has no width either
                columns = columns or start_columns(regions)
                for field, array in columns.items():
                    array.append(getattr(regions, field))
            names.append(name)
            hashes += bytes.fromhex(content_hash)
            sizes.append(regions.size)
            offsets.append(offsets[-1] + len(regions.boxes))
        if not columns:
            start_columns(regions)
        store.put("offsets", offsets, np.int64)
        store.put("size", sizes, np.int32)
        store.put("sha256", np.frombuffer(hashes, np.uint8).reshape(-1, 32), np.uint8)
        store.put_strings("name", names)


def gather_regions(
    path: Path, images: dict[str, str], origins: Sequence[tuple[RegionStore, int]], provenance: dict[str, Any]
) -> None:
    """Writes a store by copying from others. `origins` has the store and row of each of the `images`."""

    def copies() -> Iterator[tuple[str, str, Regions]]:
        for (name, content_hash), (store, row) in zip(images.items(), origins, strict=True):
            yield name, content_hash, store.at(row)
            store.unmap()

    total = sum(int(store.offsets[row + 1] - store.offsets[row]) for store, row in origins)
    write_regions(path, copies(), provenance, total)
