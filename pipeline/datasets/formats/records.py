"""Typed reading of annotation files, with errors that point at the record."""

from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field, StrictStr, TypeAdapter, ValidationError

from ...runtime.errors import LatError
from .text import decode

Shape = TypeVar("Shape")


def is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < len(str(2**63))


def parse_id(text: str) -> int | str:
    """`42` is a number. `007` stays text, so that it is written back as it was given."""
    return int(text) if is_id(text) and str(int(text)) == text else text


Id = Annotated[int, Field(ge=0, lt=2**63)]
IdOrText = Annotated[Annotated[StrictStr, AfterValidator(parse_id)] | Id, Field(union_mode="left_to_right")]


def parse_records(data: bytes, shape: type[Shape], where: Path | str, what: str) -> Shape:
    """Fields that `shape` does not name are dropped while parsing, which keeps large files small in memory."""
    try:
        return TypeAdapter(shape).validate_json(decode(data, where).text)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
        raise LatError(f"{where} is not {what}: {place}{': ' * bool(place)}{problem['msg']}.") from None


def read_records(path: Path, shape: type[Shape], what: str) -> Shape:
    return parse_records(path.read_bytes(), shape, path, what)
