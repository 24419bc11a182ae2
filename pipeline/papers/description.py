"""The schema of tables/papers.yaml."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..config.settings import Strict
from ..io.files import read_yaml

PAPERS = Path("tables/papers.yaml")
SUBMISSION = "submission"  # in place of a score: the file for the evaluation server

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_]*$")]  # keys are used in paths and commands


class Run(Strict):
    model: Key
    dataset: Key
    features: Key
    words: Key
    settings: dict[str, Any] = Field({})
    start: Key | None = None  # the run that it continues
    differs: str | None = None


class Column(Strict):
    score: str
    dataset: Key | None = None
    split: Literal["val", "test"] = "test"


class Row(Strict):
    run: Key
    paper: list[float | Literal["none"] | None] | None = None


class Table(Strict):
    title: str
    columns: dict[str, Column]
    rows: dict[str, Row]
    pairs: list[Annotated[list[str], Field(min_length=2, max_length=2)]] = Field([])
    notes: list[str] = Field([])

    @model_validator(mode="after")
    def _fits(self) -> Self:
        for name, row in self.rows.items():
            if row.paper is not None and len(row.paper) != len(self.columns):
                raise ValueError(f"the row {name} needs one value per column")
        if strays := [name for pair in self.pairs for name in pair if name not in self.rows]:
            raise ValueError(f"pairs names {strays[0]}, which is not a row")
        return self


class Published(Strict):
    examples: dict[str, int]
    features: dict[str, dict[str, Any]]
    words: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class TableEntry:
    row: str
    column: str
    run: str
    dataset: str
    split: str
    score: str
    paper: float | None


class Papers(Strict):
    runs: dict[Key, Run]
    tables: dict[Key, Table]
    published: Published

    @model_validator(mode="after")
    def _runs_exist(self) -> Self:
        named = [row.run for table in self.tables.values() for row in table.rows.values()]
        if strays := [
            name for name in named + [run.start for run in self.runs.values()] if name and name not in self.runs
        ]:
            raise ValueError(f"{strays[0]} is not one of the runs")
        return self

    def entries(self, key: str) -> Iterator[TableEntry]:
        table = self.tables[key]
        for name, row in table.rows.items():
            for (heading, column), value in zip(
                table.columns.items(), row.paper or [None] * len(table.columns), strict=True
            ):
                if not isinstance(value, str):
                    dataset = column.dataset or self.runs[row.run].dataset
                    yield TableEntry(name, heading, row.run, dataset, column.split, column.score, value)


def read_papers(path: Path = PAPERS) -> Papers:
    return Papers.parse(read_yaml(path), str(path))
