"""Reading a store, which is a checked Zarr 3 group: uncompressed chunks, and a completion record."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import pyarrow as pa
import zarr

from ..io.hashing import hash_json
from ..runtime.errors import LatError

FORMAT_VERSION = 1
METADATA = "zarr.json"
CRC_BYTES = 4


class DamagedStore(LatError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)

    def __str__(self) -> str:
        return "The store {} is damaged: {}. Delete it and build it again.".format(*self.args)


class Store:
    """Opening checks every file's size. A file's checksum is checked when it is first read."""

    def __init__(self, path: Path, kind: str | None = None) -> None:
        self.path = path
        record = read_record(path)
        if record.get("format_version") != FORMAT_VERSION:
            raise LatError(f"{path} has format version {record.get('format_version')}. Upgrade LAT to read it.")
        self.digest: str = record.pop("digest", "")
        if self.digest != hash_json(record):
            raise DamagedStore(path, f"{METADATA} was altered")
        self.kind: str = record["format"].removeprefix("lat-")
        if kind not in (None, self.kind):
            raise LatError(f"{path} holds {self.kind}, not {kind}.")
        self.provenance: dict[str, Any] = record["provenance"]
        self.files: dict[str, list[Any]] = record["files"]
        self._checked: set[str] = set()
        for name, (size, _) in self.files.items():
            with self._missing_is_damage(name):
                if (actual := (path / name).stat().st_size) != size:
                    raise DamagedStore(path, f"{name} has {actual:,} bytes, not {size:,}")

    @property
    def arrays(self) -> list[str]:
        return [name.removesuffix(f"/{METADATA}") for name in self.files if name.endswith(METADATA)]

    def verify(self) -> None:
        for name in self.files:
            self.file(name)

    def file(self, name: str) -> np.ndarray:
        """A file's bytes, mapped and checked."""
        with self._missing_is_damage(name):
            data = map_file(self.path / name)
        if name not in self._checked:
            if describe_file(data) != self.files[name]:
                raise DamagedStore(self.path, f"{name} fails its checksum")
            self._checked.add(name)
        return data

    def read(self, name: str) -> np.ndarray:
        """A whole numeric array, in memory."""
        return MappedArray(self, name)[:]

    def read_strings(self, name: str) -> list[str]:
        for file in self.files:
            if file.startswith(f"{name}/"):
                self.file(file)
        return np.asarray(zarr.open_array(self.path / name, mode="r")[:]).tolist()

    @contextmanager
    def _missing_is_damage(self, name: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise DamagedStore(self.path, f"{name} is missing") from None


class MappedArray:
    """Rows of a numeric array, copied straight from the page cache. Zarr's own indexing decodes whole chunks."""

    def __init__(self, store: Store, name: str) -> None:
        metadata = json.loads(store.file(f"{name}/{METADATA}").tobytes())
        self.shape: tuple[int, ...] = tuple(metadata["shape"])
        self.dtype = np.dtype(metadata["data_type"])
        self._step: int = metadata["chunk_grid"]["configuration"]["chunk_shape"][0]
        self._store, self._name = store, name
        self._chunks: dict[int, np.ndarray] = {}

    def __getstate__(self) -> dict[str, Any]:
        """A spawned process maps the chunks again. Pickling them would copy their contents."""
        return self.__dict__ | {"_chunks": {}}

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self.shape[0])
        out = np.empty((stop - start, *self.shape[1:]), self.dtype)
        self.copy_into(out, start)
        return out

    def copy_into(self, out: np.ndarray, start: int) -> None:
        """Fills `out` with the rows from `start` on."""
        done = 0
        while done < len(out):
            index, first = divmod(start + done, self._step)
            rows = self._chunk(index)[first : first + len(out) - done]
            out[done : done + len(rows)] = rows
            done += len(rows)

    def unmap(self) -> None:
        self._chunks.clear()

    def _chunk(self, index: int) -> np.ndarray:
        if index not in self._chunks:
            data = self._store.file(chunk_name(self._name, index, len(self.shape)))
            self._chunks[index] = data[:-CRC_BYTES].view(self.dtype).reshape(self._step, *self.shape[1:])
        return self._chunks[index]


def read_record(path: Path) -> dict[str, Any]:
    if not (path / METADATA).is_file():
        raise LatError(f"{path} is not a LAT store: it has no {METADATA}.")
    try:
        record = json.loads((path / METADATA).read_bytes())["attributes"]
        if record["format"].startswith("lat-"):
            return record
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise LatError(f"{path} is not a complete LAT store: {METADATA} holds no completion record.")


def map_file(path: Path) -> np.ndarray:
    # Unlike Python's mmap, Arrow's keeps no descriptor open, so a store may have more chunks than `ulimit -n`.
    with pa.memory_map(str(path)) as file:
        return np.frombuffer(file.read_buffer(), np.uint8)


def checksum(crc: int, tail: bytes) -> str:
    """A file's checksum. A chunk ends in its own CRC, which would make the CRC of the whole file a constant."""
    return f"{crc:08x}{tail.hex()}"


def chunk_name(array: str, index: int, axes: int) -> str:
    return f"{array}/c/{index}" + "/0" * (axes - 1)


def describe_file(data: np.ndarray) -> list[Any]:
    """A file's entry in the completion record."""
    return [len(data), checksum(google_crc32c.value(data[:-CRC_BYTES]), data[-CRC_BYTES:].tobytes())]
