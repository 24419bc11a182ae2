"""The region store: V, B, labels and scores, ragged over images."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lat.pipeline.errors import LatError, some
from lat.pipeline.image_ids import image_id
from lat.pipeline.regions import Regions
from lat.pipeline.store.base import MappedArray, Rows, Store, strings, write_store

# Array name: its field of Regions and its type on disk.
COLUMNS = {
    "V": ("features", np.float16),
    "B": ("boxes", np.float32),
    "label": ("labels", np.int32),
    "score": ("scores", np.float32),
    "attribute": ("attributes", np.int32),
}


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

    def __getitem__(self, name: str) -> Regions:
        (row,) = self.rows([name])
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

    def rows(self, names: Sequence[str]) -> np.ndarray:
        """Imported images were never files here, so they are stored, and found, by id."""
        keys = list(map(image_id, names)) if "imported_from" in self.provenance else names
        if absent := sorted({name for name, key in zip(names, keys, strict=True) if key not in self._row_of}):
            raise LatError(f"The store {self.path} has no image named {some(absent)}.")
        if len(set(keys)) < len(set(names)):
            raise LatError(f"Several images share an id, so the store {self.path} can't tell them apart. Rename them.")
        return np.array([self._row_of[key] for key in keys], np.int64)

    def padded(self, column: str, rows: np.ndarray) -> np.ndarray:
        """(N, R, ...) values of the images at `rows`, zero past each one's count. R is at least 1."""
        array, starts = self.columns[column], self.offsets[rows]
        counts = self.offsets[rows + 1] - starts
        out = np.empty((len(rows), counts.max(initial=1), *array.shape[1:]), array.dtype)
        for image, start, count in zip(out, starts.tolist(), counts.tolist(), strict=True):
            array.copy_into(image[:count], start)
            image[count:] = 0
        return out


def write_regions(path: Path, images: dict[str, str], regions: Sequence[Regions], provenance: dict[str, Any]) -> None:
    """Stores regions that are in memory. `images` maps names to content hashes, in the order of `regions`."""
    columns = {
        name: np.concatenate([getattr(each, field) for each in regions], dtype=dtype)
        for name, (field, dtype) in COLUMNS.items()
        if getattr(regions[0], field) is not None
    }
    offsets = np.cumsum([0, *(len(each.boxes) for each in regions)])
    _write(path, images, columns, offsets, [each.size for each in regions], provenance)


def gather_regions(
    path: Path, images: dict[str, str], origins: Sequence[tuple[RegionStore, int]], provenance: dict[str, Any]
) -> None:
    """Stores images that other stores hold, each at a (store, row), one chunk in memory at a time."""
    offsets = np.cumsum([0, *(store.offsets[row + 1] - store.offsets[row] for store, row in origins)])
    columns = {name: _Gathered(name, origins, offsets) for name in origins[0][0].columns}
    _write(path, images, columns, offsets, [store.sizes[row] for store, row in origins], provenance)


def _write(
    path: Path, images: dict[str, str], columns: Any, offsets: np.ndarray, sizes: Any, provenance: dict[str, Any]
) -> None:
    index: dict[str, Rows] = {
        "offsets": offsets.astype(np.int64),
        "size": np.array(sizes, np.int32),
        "name": strings(list(images)),
        "sha256": np.frombuffer(bytes.fromhex("".join(images.values())), np.uint8).reshape(-1, 32),
    }
    write_store(path, "regions", columns | index, provenance)


class _Gathered:
    """One column of images from several stores, as if they were one array."""

    def __init__(self, column: str, origins: Sequence[tuple[RegionStore, int]], offsets: np.ndarray) -> None:
        self._column, self._origins, self._offsets = column, origins, offsets
        like = origins[0][0].columns[column]
        self.shape, self.dtype = (int(offsets[-1]), *like.shape[1:]), like.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        out = np.empty((rows.stop - rows.start, *self.shape[1:]), self.dtype)
        first = int(np.searchsorted(self._offsets, rows.start, "right")) - 1
        for image in range(first, int(np.searchsorted(self._offsets, rows.stop))):
            store, row = self._origins[image]
            start, stop = max(self._offsets[image], rows.start), min(self._offsets[image + 1], rows.stop)
            array = store.columns[self._column]
            array.copy_into(
                out[start - rows.start : stop - rows.start], store.offsets[row] + start - self._offsets[image]
            )
            array.unmap()  # or resident memory would grow with the store
        return out
