"""Rows of a CSV, TSV or JSON Lines file, as people save them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...runtime.errors import LatError
from .records import read_text

SEPARATORS = ",;\t|"
HEADING_ROWS = 20  # a title may stand above the heading
OTHER_NAMES = {"image": ("file", "filename", "imagename", "imagefile", "imagepath", "photo", "picture")}

Record = tuple[str, dict[str, str]]  # where it is, for messages, and its cells


def read_sheet(path: Path, needed: Sequence[str], optional: Sequence[str]) -> list[Record]:
    """Column names match in any letter case. Other columns, and empty rows, are ignored."""
    names = {alias: name for name in (*needed, *optional) for alias in (name, f"{name}s", *OTHER_NAMES.get(name, ()))}
    text = read_text(path)
    rows = _json_lines(path, text) if path.suffix.lower() == ".jsonl" else _separated(path, text, names, needed)
    records = []
    for number, pairs in rows:
        where = f"{path}, line {number}"
        cells = [(names[key], _text(value, where)) for name, value in pairs if (key := _simple(name)) in names]
        if len(record := dict(cells)) < len(cells):
            raise LatError(f"{where} has two columns for one of {', '.join(record)}. Keep one.")
        if any(record.values()):
            if empty := [name for name in needed if not record.get(name)]:
                raise LatError(f"{where} has no {empty[0]}.")
            records.append((where, record))
    if not records:
        raise LatError(f"{path} has no rows.")
    return records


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
) -> Iterator[tuple[int, list[tuple[str, Any]]]]:
    lines = text.split("\n")
    for top, separator in ((top, each) for top in range(min(HEADING_ROWS, len(lines))) for each in SEPARATORS):
        if {names.get(_simple(cell)) for cell in lines[top].split(separator)} >= set(needed):
            break
    else:
        raise LatError(f"{path} needs a heading row with the columns {', '.join(needed)}.")
    reader = csv.reader(io.StringIO("\n".join(lines[top:])), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        heading = next(reader)
        for cells in reader:
            if any(map(str.strip, cells[len(heading) :])):
                raise csv.Error(f"it has more cells than the heading. Put quotes around text that holds {separator!r}")
            if cells != heading:
                yield top + reader.line_num, list(zip(heading, cells, strict=False))
    except csv.Error as error:
        raise LatError(f"{path}, line {top + reader.line_num}: {error}.") from None
