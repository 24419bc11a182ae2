"""Streaming a file whether it is plain, gzipped or inside a zip."""

import errno
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from isal import igzip, isal_zlib

from ..runtime.errors import LatError

BUFFER_BYTES = 2**21
DAMAGE: tuple[Any, ...] = (zipfile.BadZipFile, zlib.error, isal_zlib.error, igzip.BadGzipFile, EOFError)


@contextmanager
def naming_damage(where: object) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise LatError(f"{where} is damaged or cut short ({error}). Copy or download it again.") from None


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Opens a zip. zipfile reports a damaged header as any of several errors, which all become one message."""
    with naming_damage(path), path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except (OSError, ValueError, RuntimeError) as error:
            if getattr(error, "errno", None) not in (None, errno.EINVAL):
                raise
            raise zipfile.BadZipFile(error) from None


def streams(path: Path, choose: Callable[[list[str]], list[str]]) -> Iterator[tuple[str, io.BufferedReader]]:
    """Yields a name and a stream for the file, or for each member of a zip that `choose` picks."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with igzip.open(path) if suffix == ".gz" else path.open("rb", buffering=0) as file:
            yield str(path), io.BufferedReader(file, BUFFER_BYTES)
        return
    with opened_zip(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and PurePosixPath(name).name[0] != "."]
        for name in choose(sorted(names)):
            with archive.open(name) as member:
                yield f"{path}/{name}", io.BufferedReader(cast(io.RawIOBase, member), BUFFER_BYTES)


def lines(where: str, stream: IO[bytes], limit: int) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers. Only `\\n` ends one."""
    with naming_damage(where):
        for number, line in enumerate(iter(lambda: stream.readline(limit + 1), b""), 1):
            if len(line) > limit:
                raise LatError(f"{where}, line {number} is over the limit of {limit:,} bytes.")
            if not line.isspace():
                yield number, line.removeprefix(b"\xef\xbb\xbf") if number == 1 else line
