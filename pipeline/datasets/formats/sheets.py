"""Rows of a CSV, TSV or JSON Lines file, as people save them."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...io.image_files import is_image
from ...runtime.errors import LatError
from .records import read_text

SEPARATORS = ",;\t|"
HEADING_ROWS = 20  # how many lines to search for the heading, because a title may come first
OTHER_NAMES = {"image": ("file", "filename", "imagename", "imagefile", "imagepath", "photo", "picture")}


class Record(NamedTuple):
    where: str  # the file and line, for messages
    cells: dict[str, str]
    other_cells: dict[str, Any]  # those of the columns that were not asked for


def read_sheet(path: Path, needed: Sequence[str], optional: Sequence[str]) -> list[Record]:
    """Column names match in any letter case. Empty rows are ignored."""
    names = {alias: name for name in (*needed, *optional) for alias in (name, f"{name}s", *OTHER_NAMES.get(name, ()))}
    text = read_text(path)
    rows: Iterable[tuple[int, list[tuple[str, Any]]]] = (
        _json_lines(path, text) if path.suffix.lower() == ".jsonl" else _separated(path, text, names, needed)
    )
    records = []
    for number, pairs in rows:
        where = f"{path}, line {number}"
        cells = [(names[key], _text(value, where)) for name, value in pairs if (key := _simple(name)) in names]
        if len(record := dict(cells)) < len(cells):
            raise LatError(f"{where} has two columns for one of {', '.join(record)}. Keep one.")
        if any(record.values()):
            if empty := [name for name in needed if not record.get(name)]:
                raise LatError(f"{where} has no {empty[0]}.")
            records.append(Record(where, record, {name: value for name, value in pairs if _simple(name) not in names}))
    if not records:
        raise LatError(f"{path} has no rows.")
    return records


@cache
def _simple(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _text(value: Any, where: str) -> str:
    if isinstance(value, list | dict):
        raise LatError(f"{where} has a list or an object where one text should be. Give each its own line.")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if re.search("[\ud800-\udfff]", str(value)):
        raise LatError(f"{where} has half of a character, from a cut \\u escape.")
    return "" if value is None else str(value).strip()


def _json_lines(path: Path, text: str) -> Iterator[tuple[int, list[tuple[str, Any]]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield number, list(json.loads(line).items())
            except (ValueError, AttributeError, RecursionError):
                raise LatError(f"{path}, line {number} is not one JSON object.") from None


def _separated(
    path: Path, text: str, names: dict[str, str], needed: Sequence[str]
) -> list[tuple[int, list[tuple[str, Any]]]]:
    lines = text.split("\n")
    for top, separator in ((top, each) for top in range(min(HEADING_ROWS, len(lines))) for each in SEPARATORS):
        if {names.get(_simple(cell)) for cell in lines[top].split(separator)} >= set(needed):
            break
    else:
        raise LatError(f"{path} needs a heading row with the columns {', '.join(needed)}.")
    try:
        rows = _parse(path, lines, top, separator, csv.QUOTE_MINIMAL)
    except LatError:
        if separator != "\t":
            raise
        rows = _parse(path, lines, top, separator, csv.QUOTE_NONE)  # in many TSV files, a quote is ordinary text
    (_, heading), *body = rows
    return [(number, list(zip(heading, cells, strict=False))) for number, cells in body if cells != heading]


def _parse(path: Path, lines: list[str], top: int, separator: str, quoting: Any) -> list[tuple[int, list[str]]]:
    """Each row from the heading on, with the number of its last line."""
    text = io.StringIO("\n".join(lines[top:]))
    reader = csv.reader(text, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    try:
        heading = next(reader)
        rows = [(top + reader.line_num, heading)]
        for cells in reader:
            first, last = rows[-1][0] + 1, top + reader.line_num
            if any(map(str.strip, cells[len(heading) :])):
                raise csv.Error(f"it has more cells than the heading. Put quotes around text that holds {separator!r}")
            if any(_looks_like_a_row(line, separator, len(heading)) for line in lines[first:last]):
                raise csv.Error(f"a quote that opens on line {first} closes only here, which would merge these rows")
            rows.append((last, cells))
    except csv.Error as error:
        raise LatError(f"{path}, line {top + reader.line_num}: {error}.") from None
    return rows


def _looks_like_a_row(line: str, separator: str, columns: int) -> bool:
    """Tells a row that a stray quote swallowed from the next line of a quoted text."""
    cells = line.split(separator)
    return len(cells) >= columns and (separator == "\t" or any(map(is_image, cells)) or cells[0].isdecimal())
