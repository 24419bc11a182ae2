"""The one reader for tables of questions or captions, in any format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ...config.settings import Strict
from ...runtime.errors import LatError, some
from ...store.tables import Row
from .cells import BadCell, cell_id, cell_text, cell_texts
from .columns import NUMBERED, Role, find_columns, kind_of, plain_name
from .sheet import NotATable, Sheet, describe_heading
from .sheets import JSON_SUFFIXES, read_sheets
from .split_names import holds_splits, parse_split, split_in_name

ROLES = {
    "questions": ("image", "question", "answer", "split", "question_id", "row_id", "answer_type", "question_type"),
    "captions": ("image", "caption", "split", "image_id"),
}
TYPED_SUFFIXES = (*JSON_SUFFIXES, ".parquet")  # their cells tell the number 7 from the text "7"


class ReadingSettings(Strict):
    """What to say where the reader can't tell."""

    columns: dict[Role, str] = Field(default={})  # a role, and the heading of its column
    splits: dict[str | int, Literal["train", "val", "test"]] = Field(default={})  # by a cell's value, or a file's name
    only: dict[str, str | int | bool] = Field(default={})  # a heading, and the value that a row must have there
    encoding: str | None = None


@dataclass(eq=False)
class ExampleTable:
    """The rows of one file or worksheet.

    Each has its image as written, in both `image` and `image_cell`, its `split` or None, and its number as `row`.
    A question has `question` and `answers`, and a caption has `caption`. Ids and types are there if the table has them.
    """

    path: Path
    title: str  # of the worksheet, if the file has several
    kind: str  # "questions" or "captions"
    sheet: Sheet
    columns: dict[str, list[str]]  # the headings that were taken for each role
    encoding: str | None
    rows: list[Row] = field(default_factory=list)
    places: list[int] = field(default_factory=list)  # by row number, less one
    unwanted: int = 0  # the number of rows that `only` removed

    @property
    def name(self) -> str:
        return f"{self.path} ({self.title})" if self.title else str(self.path)

    def place(self, row: Row) -> str:
        return f"{self.sheet.unit} {self.places[row['row'] - 1]}"


def read_examples(path: Path, settings: ReadingSettings) -> tuple[list[ExampleTable], list[str]]:
    """A file's tables of questions or captions, and the titles of its other worksheets. NotATable if it has none."""

    def is_heading(names: Any) -> bool:
        return bool(kind_of(find_columns(names, settings.columns)))

    sheets, encoding = read_sheets(path, is_heading, settings.encoding)
    tables, others = [], []
    for sheet in sheets:
        columns = find_columns(sheet.columns, settings.columns)
        if not (kind := kind_of(columns)):
            others.append(sheet.title)
            continue
        if "caption" in columns and (path.stem.lower() == "captions" or "caption" in settings.columns):
            kind = "captions"  # even if it has questions too
        columns = {role: columns[role] for role in ROLES[kind] if role in columns}
        table = ExampleTable(path, sheet.title if len(sheets) > 1 else "", kind, sheet, columns, encoding)
        _check_columns(table)
        _read_rows(table, settings)
        tables.append(table)
    if not tables:
        found = describe_heading(name for sheet in sheets for name in sheet.columns)
        raise NotATable(path, f"no column of images beside one of questions or captions. Its columns are {found}")
    return tables, others


def read_kind(path: Path, kind: str, settings: ReadingSettings | None = None) -> list[ExampleTable]:
    """The tables of a file that must hold `questions`, or must hold `captions`."""
    settings = settings or ReadingSettings()
    tables = [table for table in read_examples(path, settings)[0] if table.kind == kind]
    check_named_columns(tables, settings, path)
    if not any(table.rows for table in tables):
        raise LatError(f"{path} holds no {kind}.")
    return tables


def check_named_columns(tables: list[ExampleTable], settings: ReadingSettings, where: Path) -> None:
    """A misspelt heading in a setting would otherwise change nothing, unnoticed."""
    headings = dict.fromkeys(name for table in tables for name in table.sheet.columns)
    for name in [*settings.columns.values(), *settings.only]:
        if headings and plain_name(name) not in map(plain_name, headings):
            raise LatError(f"No table in {where} has a column `{name}`, only {describe_heading(headings)}.")


def named_split(name: str, settings: ReadingSettings) -> str | None:
    """The split that the name of a file or worksheet gives."""
    return settings.splits.get(name) or split_in_name(name)


def _check_columns(table: ExampleTable) -> None:
    """Also finds a column of splits under another heading."""
    for role, headings in table.columns.items():
        if len(set(map(plain_name, headings))) < len(headings) or (len(headings) > 1 and role not in NUMBERED):
            raise LatError(f"{table.name} has two columns for {role}: {describe_heading(headings)}. Keep one.")
    if any(cell not in (None, "") for name in table.columns.get("split", []) for cell in table.sheet.columns[name]):
        return
    taken = {name for headings in table.columns.values() for name in headings}
    others = {name: cells for name, cells in table.sheet.columns.items() if name not in taken}
    candidates = [name for name, cells in others.items() if holds_splits(plain_name(name), cells)]
    if len(candidates) > 1:
        raise LatError(
            f"Several columns of {table.name} hold splits: {some(candidates)}. "
            f"Choose one with `columns: {{split: {candidates[0]}}}`."
        )
    if candidates:
        table.columns["split"] = candidates


def _read_rows(table: ExampleTable, settings: ReadingSettings) -> None:
    own_splits = {str(name): split for name, split in settings.splits.items()}
    is_typed = table.path.suffix.lower() in TYPED_SUFFIXES
    roles = list(table.columns)
    columns = [_cells(table, role) for role in roles]
    for place, is_wanted, *cells in zip(table.sheet.places, _wanted(table.sheet, settings), *columns, strict=False):
        try:
            row = _read_row(dict(zip(roles, cells, strict=True)), is_typed)
        except BadCell as problem:
            raise LatError(f"{table.name}, {table.sheet.unit} {place} {problem}.") from None
        if not (row["image"] or row.get("question") or row.get("answers") or row.get("captions")):
            continue
        table.places.append(place)
        if not is_wanted:
            table.unwanted += 1
            continue
        row["row"], row["image_cell"], split = len(table.places), row["image"], row.get("split")
        row["split"] = (own_splits.get(split) or parse_split(split)) if split else None
        if split and not row["split"]:
            raise LatError(
                f"{table.name}, {table.place(row)}: the split is {split!r}, not train, val or test. "
                f"Say which it is with a setting such as `splits: {{{split}: train}}`."
            )
        if table.kind == "questions":
            row.setdefault("answers", [])
            table.rows.append(row)
        else:
            captions = list(filter(None, row.pop("captions"))) or [""]
            table.rows += [row | {"caption": caption} for caption in captions]


def _cells(table: ExampleTable, role: str) -> Sequence[Any]:
    """One cell for each row. Numbered columns, such as answer1 and answer2, give a list of their filled cells."""
    columns = [table.sheet.columns[name] for name in table.columns[role]]
    if len(columns) == 1:
        return columns[0]
    return [[cell for cell in cells if cell is not None and str(cell).strip()] for cells in zip(*columns, strict=True)]


def _wanted(sheet: Sheet, settings: ReadingSettings) -> Iterator[bool]:
    """For each row, whether it has the values of `only`."""
    wanted = {plain_name(name): _plain_value(value) for name, value in settings.only.items()}
    tests = [
        [_plain_value(cell) == wanted[plain_name(name)] for cell in cells]
        for name, cells in sheet.columns.items()
        if plain_name(name) in wanted
    ]
    return map(all, zip(*tests, strict=True)) if tests else repeat(True)


def _plain_value(value: Any) -> str:
    return str(value).strip().lower()


def _read_row(cells: dict[str, Any], is_typed: bool) -> Row:
    row: Row = {}
    for role, cell in cells.items():
        if role in NUMBERED:
            row[f"{role}s"] = cell_texts(cell)
        elif not role.endswith("_id"):
            row[role] = cell_text(cell)
        elif (given_id := cell_id(cell, is_typed)) != "":
            row[role] = given_id
    return row
