"""A table as Markdown, LaTeX and CSV."""

from dataclasses import dataclass
from typing import Any

from ..evaluation.intervals import Estimate
from ..report.cells import difference_text, mean_text
from ..report.markup import Grid, csv_table, latex_float, markdown_table, markdown_text
from .choices import Choices
from .description import Table
from .nodes import OUT
from .results import Cell, Difference, difference, read_cell
from .runs import RunStatus
from .targets import TARGETS

LEGEND = (
    "Each cell is our mean over seeds ± their standard deviation. The paper's value follows, "
    "with ours minus it where the data and features are the paper's."
)
PAIRS = "With LAT minus without, with 95% intervals over the images and the seeds. BLEU, METEOR and SPICE have none."


@dataclass(frozen=True)
class Drawing:
    table: Table
    cells: list[Cell]
    differences: list[Difference]

    def grids(self) -> list[tuple[str, Grid]]:
        """The table of scores, and that of differences if there is one, each with its legend."""
        texts = {(cell.entry.row, cell.entry.column): _text(cell) for cell in self.cells}
        differences = {(each.name, each.column): difference_text(each.estimate) for each in self.differences}
        return [(legend, self._grid(cells)) for legend, cells in ((LEGEND, texts), (PAIRS, differences)) if cells]

    def notes(self) -> list[str]:
        """Each note once, prefixed with the cells that it is about."""
        places: dict[str, list[Cell]] = {}
        for cell in self.cells:
            for note in cell.notes:
                places.setdefault(note, []).append(cell)
        return [*self.table.notes, *(self._where(cells) + note for note, cells in places.items())]

    def markdown(self) -> str:
        lines = [f"# {markdown_text(self.table.title)}", ""]
        for legend, grid in self.grids():
            lines += [legend, "", markdown_table(grid), ""]
        nodes = dict.fromkeys(f"`{cell.node.name}`" for cell in self.cells)
        origin = f"The CSV file has each value's data, features and commit. The nodes are {', '.join(nodes)}."
        return "\n".join([*lines, *(f"- {markdown_text(note)}" for note in self.notes()), f"- {origin}", ""])

    def latex(self) -> str:
        return latex_float(self.table.title, self.grids(), self.notes())

    def csv(self) -> str:
        rows: list[dict[str, Any]] = [
            {"row": cell.entry.row, "column": cell.entry.column, **_numbers(cell.estimate)}
            | {"paper": cell.entry.paper, "ours_minus_paper": _above_paper(cell)}
            | {"state": cell.text or "done", "node": f"{TARGETS.as_posix()}:{cell.node.name}"}
            | {**cell.origin, "notes": " ".join(cell.notes)}
            for cell in self.cells
        ]
        rows += [{"row": each.name, "column": each.column, **_numbers(each.estimate)} for each in self.differences]
        return csv_table(rows)

    def _grid(self, texts: dict[tuple[str, str], str]) -> Grid:
        rows, columns = dict.fromkeys(row for row, _ in texts), self.table.columns
        return [["", *columns], *([row, *(texts.get((row, column), "") for column in columns)] for row in rows)]

    def _where(self, cells: list[Cell]) -> str:
        if len(cells) == len(self.cells):
            return ""
        others = [cell for cell in self.cells if cell not in cells and (cell.estimate or not cells[0].estimate)]
        for axis in ("column", "row"):
            names = dict.fromkeys(getattr(cell.entry, axis) for cell in cells)
            if not any(getattr(cell.entry, axis) in names for cell in others):
                return "; ".join(names) + ": "
        return "; ".join(f"{cell.entry.row} on {cell.entry.column}" for cell in cells) + ": "


def draw(key: str, choices: Choices) -> str:
    """Writes the table's three files, and returns its Markdown."""
    papers, status = choices.papers, RunStatus(choices)
    table = papers.tables[key]
    cells = {(entry.row, entry.column): read_cell(entry, status) for entry in papers.entries(key)}
    pairs = [[cells.get((row, column)) for row in pair] for pair in table.pairs for column in table.columns]
    differences = [each for one, other in pairs if one and other and (each := difference(one, other))]
    drawing = Drawing(table, list(cells.values()), differences)
    OUT.mkdir(parents=True, exist_ok=True)
    texts = {"md": drawing.markdown(), "csv": drawing.csv(), "tex": drawing.latex()}
    for ending, text in texts.items():
        (OUT / f"{key}.{ending}").write_text(text, encoding="utf-8")
    return texts["md"]


def _above_paper(cell: Cell) -> float | None:
    return cell.estimate.mean - cell.entry.paper if cell.compared and cell.estimate and cell.entry.paper else None


def _numbers(estimate: Estimate | None) -> dict[str, Any]:
    if not estimate:
        return {"ours": None, "spread": None, "seeds": 0, "low": None, "high": None}
    low, high = estimate.interval or (None, None)
    return {"ours": estimate.mean, "spread": estimate.spread, "seeds": len(estimate.by_seed), "low": low, "high": high}


def _text(cell: Cell) -> str:
    ours = mean_text(cell.estimate) if cell.estimate else cell.text
    above = "" if (gap := _above_paper(cell)) is None else f", {gap:+.2f}"
    return ours if cell.entry.paper is None else f"{ours} (paper {cell.entry.paper:g}{above})"
