"""Writing a store as a stream, in constant memory. It appears at its path only when it is complete."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import zarr
from zarr.codecs import Crc32cCodec

from ..io.files import list_files
from ..io.hashing import hash_json
from ..io.staging import staged
from ..runtime.errors import LatError, some
from .base import CRC_BYTES, FORMAT_VERSION, METADATA, checksum, chunk_name, describe_file, map_file, read_record

CHUNK_BYTES = 128 * 2**20
OPEN_ENDED_CHUNK_BYTES = 32 * 2**20  # where the length is not known, the last chunk is filled up with zeros


class ArrayWriter:
    """Appends rows to chunk files. Zarr's own writing holds three copies of a chunk, and takes five times as long."""

    def __init__(self, folder: Path, name: str, row: tuple[int, ...], dtype: Any, total: int | None) -> None:
        self.folder, self.name, self.row, self.dtype = folder, name, row, np.dtype(dtype)
        row_bytes = max(1, math.prod(row) * self.dtype.itemsize)
        # With chunks of equal size, the last one needs less than one row of padding per chunk.
        even = total and math.ceil(total / math.ceil(total * row_bytes / CHUNK_BYTES))
        self.step = even or max(1, OPEN_ENDED_CHUNK_BYTES // row_bytes)
        self.length, self._crc = 0, 0
        self.files: dict[str, list[Any]] = {}
        self.file: Any = None

    def append(self, rows: np.ndarray) -> None:
        while len(rows):
            index, filled = divmod(self.length, self.step)
            if not filled:
                path = self.folder / chunk_name(self.name, index, 1 + len(self.row))
                path.parent.mkdir(parents=True, exist_ok=True)
                self.file, self._crc = path.open("wb"), 0
            taken, rows = rows[: self.step - filled], rows[self.step - filled :]
            self._write(taken)
            self.length += len(taken)
            if self.length % self.step == 0:
                self._end_chunk()

    def finish(self) -> None:
        if self.length < self.step:  # a lone chunk is as long as the array
            self.step = max(1, self.length)
        if self.file:
            self._write(np.zeros((-self.length % self.step, *self.row), self.dtype))
            self._end_chunk()

    def _write(self, rows: np.ndarray) -> None:
        if rows.shape[1:] != self.row:
            raise ValueError(f"{self.name} has rows of shape {self.row}, not {rows.shape[1:]}")
        data = np.ascontiguousarray(rows, self.dtype).reshape(-1).view(np.uint8)
        self._crc = google_crc32c.extend(self._crc, data)
        self.file.write(data.data)

    def _end_chunk(self) -> None:
        with self.file as file:
            file.write(tail := self._crc.to_bytes(CRC_BYTES, "little"))
            self.files[Path(file.name).relative_to(self.folder).as_posix()] = [file.tell(), checksum(self._crc, tail)]
        self.file = None


class StoreWriter:
    def __init__(self, folder: Path) -> None:
        self.folder, self.group = folder, zarr.create_group(folder, zarr_format=3)
        self.arrays: dict[str, ArrayWriter] = {}

    def array(self, name: str, row: tuple[int, ...], dtype: Any, total: int | None = None) -> ArrayWriter:
        self.arrays[name] = ArrayWriter(self.folder, name, row, dtype, total)
        return self.arrays[name]

    def put(self, name: str, values: Any, dtype: Any) -> None:
        values = np.asarray(values, dtype)
        self.array(name, values.shape[1:], dtype, len(values)).append(values)

    def put_strings(self, name: str, values: list[str]) -> None:
        array = self._describe(name, (len(values),), str, max(1, len(values)))
        array[:] = np.array(values, np.dtypes.StringDType())

    def complete(self, kind: str, provenance: dict[str, Any]) -> None:
        """Writes the completion record, last of all."""
        files: dict[str, list[Any]] = {}
        for name, array in self.arrays.items():
            array.finish()
            self._describe(name, (array.length, *array.row), array.dtype, array.step)
            files |= array.files
        for name in set(list_files(self.folder)) - {METADATA, *files}:
            files[name] = describe_file(map_file(self.folder / name))
        record: dict[str, Any] = {"format": f"lat-{kind}", "format_version": FORMAT_VERSION, "provenance": provenance}
        record["files"] = dict(sorted(files.items()))
        self.group.attrs.put(record | {"digest": hash_json(record)})

    def _describe(self, name: str, shape: tuple[int, ...], dtype: Any, step: int) -> zarr.Array:
        options: dict[str, Any] = {"compressors": Crc32cCodec(), "config": {"write_empty_chunks": True}}
        return self.group.create_array(name, shape=shape, dtype=dtype, chunks=(step, *shape[1:]), **options)


@contextmanager
def writing(path: Path, kind: str, provenance: dict[str, Any]) -> Iterator[StoreWriter]:
    """Yields a writer. `provenance` is read when the block ends, so the block may still add to it."""
    check_replaceable(path)
    with staged(path) as folder:
        writer = StoreWriter(folder)
        try:
            yield writer
            writer.complete(kind, provenance)
        finally:
            for array in writer.arrays.values():
                if array.file:
                    array.file.close()
        check_replaceable(path)  # again, since writing may have taken hours


def check_replaceable(path: Path) -> None:
    """Refuses a path that holds anything but a store of ours."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    try:
        ours = {METADATA, *read_record(path)["files"]}
    except (LatError, KeyError):
        raise LatError(f"{path} exists and is not a LAT store. Choose another path, or remove it.") from None
    held = (file.relative_to(path).as_posix() for file in path.rglob("*") if not file.is_dir())
    if others := sorted(set(held) - ours):
        raise LatError(f"{path} holds files that are not the store's: {some(others)}. Move them out first.")
