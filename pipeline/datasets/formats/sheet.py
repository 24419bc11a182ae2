"""A table as it stands in a file of any format, before its columns are given a meaning."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...runtime.errors import LatError, some

HEADING_ROWS = 20  # how many rows to search for the heading, because a title may come first

IsHeading = Callable[[Iterable[str]], bool]


class NotATable(LatError):
    """The file may be sound, but it holds something other than questions or captions."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} is not a table of questions or captions: {reason}.")
        self.reason = reason


@dataclass(frozen=True)
class Sheet:
    columns: dict[str, Sequence[Any]]  # by heading
    places: Sequence[int]  # where each row stands in the file, counted in `unit`s from 1
    unit: str
    title: str = ""  # the name of a worksheet, or the key of a JSON list


def sheet_from_rows(heading: Sequence[str], rows: dict[int, Sequence[Any]], unit: str, title: str = "") -> Sheet:
    """`rows` is keyed by place. A short row gets empty cells, and a repeat of the heading is no row."""
    rows = {place: cells for place, cells in rows.items() if cells != heading}
    columns: dict[str, Sequence[Any]] = {}
    for index, name in enumerate(heading):
        while name in columns:  # both are kept, so that it is noticed if the repeated column is needed
            name += " "
        columns[name] = [cells[index] if index < len(cells) else "" for cells in rows.values()]
    return Sheet(columns, list(rows), unit, title)


def describe_heading(names: Iterable[str]) -> str:
    return some([f"`{name.strip()[:60]}`" for name in names if name.strip()], 12) or "none"
