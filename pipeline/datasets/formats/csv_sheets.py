"""Text with a heading row, and with commas, semicolons, tabs or bars between its cells."""

import csv
from pathlib import Path
from typing import Any

from ...io.image_files import is_image
from ...runtime.errors import LatError
from .sheet import HEADING_ROWS, IsHeading, Sheet, sheet_from_rows

SEPARATORS = ",;\t|"
OFTEN_UNQUOTED = "\t|"  # in many files with these separators, a quote is ordinary text


def read_separated(path: Path, lines: list[str], is_heading: IsHeading) -> Sheet | None:
    """None if no line near the top is a heading."""
    for top, line in enumerate(lines[:HEADING_ROWS]):
        for separator in SEPARATORS:
            if not is_heading(line.split(separator)):
                continue
            try:
                return _parse(path, lines, top, separator, csv.QUOTE_MINIMAL)
            except LatError:
                if separator not in OFTEN_UNQUOTED:
                    raise
                return _parse(path, lines, top, separator, csv.QUOTE_NONE)
    return None


def _parse(path: Path, lines: list[str], top: int, separator: str, quoting: Any) -> Sheet:
    """A row's place is its first line, since a quoted cell may take several."""
    text = (f"{line}\n" for line in lines[top:])
    reader = csv.reader(text, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    rows: dict[int, Any] = {}
    last = top  # the number of the last line that was read without a problem
    try:
        heading = next(reader)
        last = top + reader.line_num
        for cells in reader:
            end = top + reader.line_num
            if len(cells) > len(heading) and any(map(str.strip, cells[len(heading) :])):
                raise csv.Error(f"it has more cells than the heading. Put quotes around text that holds {separator!r}")
            if any(_looks_like_a_row(line, separator, len(heading)) for line in lines[last + 1 : end]):
                raise csv.Error(f"a quote opens on line {last + 1} and closes only on line {end}, which merges rows")
            rows[last + 1], last = cells, end
    except csv.Error as error:
        raise LatError(f"{path}, line {last + 1}: {error}.") from None
    return sheet_from_rows(heading, rows, "line")


def _looks_like_a_row(line: str, separator: str, columns: int) -> bool:
    """Tells a row that a stray quote swallowed from the next line of a quoted text."""
    cells = line.split(separator)
    return len(cells) >= columns and (separator in OFTEN_UNQUOTED or any(map(is_image, cells)) or cells[0].isdecimal())
