"""Typed reading of annotation files, with errors that point at the record."""

import codecs
import io
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from ...runtime.errors import LatError

Shape = TypeVar("Shape")
Id = Annotated[int, Field(ge=0, lt=2**63)]


def parse_records(data: bytes, shape: type[Shape], where: Path | str, what: str) -> Shape:
    """Fields that `shape` does not name are dropped while parsing, which keeps large files small in memory."""
    try:
        return TypeAdapter(shape).validate_json(data.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        _decode(data, where)  # a wrong encoding gets its own message
        problem = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
        raise LatError(f"{where} is not {what}: {place}{': ' * bool(place)}{problem['msg']}.") from None


def read_records(path: Path, shape: type[Shape], what: str) -> Shape:
    return parse_records(path.read_bytes(), shape, path, what)


def is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < len(str(2**63))


def read_text(path: Path) -> str:
    """With `\\n` for every kind of line ending."""
    return io.StringIO(_decode(path.read_bytes(), path), newline=None).read()


def _decode(data: bytes, where: Path | str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LatError(f"{where} is not UTF-8 text ({error}). Save it as UTF-8.") from None
