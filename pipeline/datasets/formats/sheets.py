"""Opening a file of any format that holds tables."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...runtime.errors import LatError, first_line
from .csv_sheets import read_separated
from .json_sheets import read_json_lines, read_json_sheets
from .line_sheets import read_without_heading
from .sheet import HEADING_ROWS, IsHeading, NotATable, Sheet, describe_heading, sheet_from_rows
from .text import decode, split_lines

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".token", *JSON_SUFFIXES, ".parquet", ".xlsx")


def read_sheets(path: Path, is_heading: IsHeading, encoding: str | None) -> tuple[list[Sheet], str | None]:
    """The file's tables, and its encoding if it is text. A file with an unknown suffix is read as CSV is."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return _read_workbook(path, is_heading), None
    if suffix == ".parquet":
        return [_read_parquet(path, is_heading)], None

    text, encoding = decode(path.read_bytes(), path, encoding)
    if not text.strip():
        raise NotATable(path, "it is empty")
    if suffix in (".jsonl", ".ndjson") and not text.startswith("["):
        return [read_json_lines(path, text)], encoding
    if suffix in JSON_SUFFIXES:
        return read_json_sheets(path, text, is_heading), encoding
    lines = split_lines(text)
    if sheet := read_separated(path, lines, is_heading) or read_without_heading(path, lines):
        return [sheet], encoding
    first = next(line for line in lines if line.strip())
    raise NotATable(path, f"no heading row with the columns that LAT needs. It starts with {first[:100]!r}")


def _read_parquet(path: Path, is_heading: IsHeading) -> Sheet:
    try:
        file = pq.ParquetFile(path)
        names = [field.name for field in file.schema_arrow if "binary" not in str(field.type)]
        if len(names) < len(file.schema_arrow) and not is_heading(names):
            raise NotATable(
                path, f"it holds bytes, where LAT needs image files. Its text is in {describe_heading(names)}"
            )
        table = file.read(names)
    except (pa.ArrowException, OSError) as error:
        raise LatError(f"{path} is not a whole Parquet file: {first_line(error)}") from None
    return Sheet(table.to_pydict(), range(1, len(table) + 1), "row")


def _read_workbook(path: Path, is_heading: IsHeading) -> list[Sheet]:
    import openpyxl  # slow to import, and seldom needed

    worksheets: dict[str, list[Any]] = {}
    with path.open("rb") as file:
        try:
            for worksheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                worksheet.reset_dimensions()  # some programs state a size that is too small
                worksheets[worksheet.title] = list(worksheet.iter_rows(values_only=True))
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise LatError(f"{path} is not a whole Excel workbook: {first_line(error)}.") from None

    sheets = []
    for title, rows in worksheets.items():
        headings = [tuple(str(cell or "") for cell in row) for row in rows[:HEADING_ROWS]]
        top = next((index for index, heading in enumerate(headings) if is_heading(heading)), 0)
        if rows:
            sheets.append(sheet_from_rows(headings[top], dict(enumerate(rows[top + 1 :], top + 2)), "row", title))
    if not sheets:
        raise NotATable(path, "it is empty")
    return sheets
