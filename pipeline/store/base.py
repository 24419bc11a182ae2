"""A checked Zarr 3 group: uncompressed chunks that can be memory-mapped, and a completion record written last."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import google_crc32c
import numpy as np
import pyarrow as pa
import zarr
from zarr.codecs import Crc32cCodec

from lat.pipeline.errors import LatError, some
from lat.pipeline.files import hash_json, list_files, staged

FORMAT_VERSION = 1
CHUNK_BYTES = 128 * 2**20
METADATA = "zarr.json"
CRC_BYTES = 4


class DamagedStore(LatError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)

    def __str__(self) -> str:
        return "The store {} is damaged: {}. Delete it and build it again.".format(*self.args)


class Rows(Protocol):
    """An array, or something that produces a slice of its rows on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


def strings(values: Any) -> np.ndarray:
    return np.array(values, dtype=np.dtypes.StringDType())


def write_store(path: Path, kind: str, arrays: Mapping[str, Rows], provenance: dict[str, Any]) -> None:
    """Writes one chunk at a time, and shows nothing at `path` until all is there."""
    check_replaceable(path)
    with staged(path) as folder:
        group = zarr.create_group(folder, zarr_format=3)
        for name, source in arrays.items():
            total, *row = source.shape
            # Equal chunks leave less than one spare row per chunk at the end.
            chunks = math.ceil(math.prod(source.shape) * source.dtype.itemsize / CHUNK_BYTES)
            step = math.ceil(total / chunks) if chunks else 1
            array = group.create_array(
                name,
                shape=source.shape,
                dtype=source.dtype,
                chunks=(step, *row),
                compressors=Crc32cCodec(),
                config={"write_empty_chunks": True},
            )
            for start in range(0, total, step):
                array[start : start + step] = source[start : min(start + step, total)]
        contents = ((name, _map(folder / name)) for name in list_files(folder) if name != METADATA)
        files = {name: [len(data), _checksum(data)] for name, data in contents}
        record: dict[str, Any] = {
            "format": f"lat-{kind}",
            "format_version": FORMAT_VERSION,
            "provenance": provenance,
            "files": files,
        }
        group.attrs.put({**record, "digest": hash_json(record)})


def check_replaceable(path: Path) -> None:
    """Refuses a path that holds anything but a store of ours."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    try:
        ours = {METADATA, *_read_record(path)["files"]}
    except (LatError, KeyError):
        raise LatError(f"{path} exists and is not a LAT store. Choose another path, or remove it.") from None
    held = (file.relative_to(path).as_posix() for file in path.rglob("*") if not file.is_dir())
    if others := sorted(set(held) - ours):
        raise LatError(f"{path} holds files that are not the store's: {some(others)}. Move them out first.")


class Store:
    """Opening checks every file's size. A file's checksum is checked when it is first read."""

    def __init__(self, path: Path, kind: str | None = None) -> None:
        self.path = path
        record = _read_record(path)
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
            data = _map(self.path / name)
        if name not in self._checked:
            if [len(data), _checksum(data)] != self.files[name]:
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
            data = self._store.file(f"{self._name}/c/{index}" + "/0" * (len(self.shape) - 1))
            self._chunks[index] = data[:-CRC_BYTES].view(self.dtype).reshape(self._step, *self.shape[1:])
        return self._chunks[index]


def _read_record(path: Path) -> dict[str, Any]:
    if not (path / METADATA).is_file():
        raise LatError(f"{path} is not a LAT store: it has no {METADATA}.")
    try:
        record = json.loads((path / METADATA).read_bytes())["attributes"]
        if record["format"].startswith("lat-"):
            return record
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise LatError(f"{path} is not a complete LAT store: {METADATA} holds no completion record.")


def _map(path: Path) -> np.ndarray:
    # Unlike Python's mmap, Arrow's keeps no descriptor open, so a store may have more chunks than `ulimit -n`.
    with pa.memory_map(str(path)) as file:
        return np.frombuffer(file.read_buffer(), np.uint8)


def _checksum(data: np.ndarray) -> str:
    # A chunk ends in its own CRC, and the CRC of any such file is one constant: so the tail is recorded apart.
    return f"{google_crc32c.value(data[:-CRC_BYTES]):08x}{data[-CRC_BYTES:].tobytes().hex()}"
