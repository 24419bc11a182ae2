"""A table as Markdown, LaTeX and CSV."""

import csv
import io
from dataclasses import dataclass
from typing import Any

from ..report.markup import csv_cell, latex_table, latex_text, markdown_table, markdown_text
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
PAIRS = "With LAT minus without, and 95% intervals from resampling the images. BLEU, METEOR and SPICE have none."


@dataclass(frozen=True)
class Drawing:
    table: Table
    cells: list[Cell]
    differences: list[Difference]

    def grids(self) -> list[tuple[str, list[list[str]]]]:
        """The table of scores, and that of differences if there is one, each with its legend."""
        texts = {(cell.entry.row, cell.entry.column): _text(cell) for cell in self.cells}
        differences = {(each.name, each.column): _difference_text(each) for each in self.differences}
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
        lines = [r"\begin{table}[!ht]", r"\centering\footnotesize", rf"\caption{{{latex_text(self.table.title)}}}"]
        for legend, grid in self.grids():
            lines += [latex_table(grid), rf"\par\smallskip {latex_text(legend)}\par\medskip"]
        notes = (
            rf"{{\footnotesize\noindent {latex_text(note)}\par}}" for note in self.notes()
        )  # outside the table, as they may be long
        return "\n".join([*lines, r"\end{table}", *notes, ""])

    def csv(self) -> str:
        rows: list[dict[str, Any]] = [
            {"row": cell.entry.row, "column": cell.entry.column, "ours": cell.mean, "spread": cell.spread}
            | {"seeds": len(cell.values), "paper": cell.entry.paper, "ours_minus_paper": _above_paper(cell)}
            | {
                "low": None,
                "high": None,
                "state": cell.text or "done",
                "node": f"{TARGETS.as_posix()}:{cell.node.name}",
            }
            | {**cell.origin, "notes": " ".join(cell.notes)}
            for cell in self.cells
        ]
        for each in self.differences:
            low, high = each.interval or (None, None)
            rows.append({"row": each.name, "column": each.column, "ours": each.mean, "low": low, "high": high})
        widest = max(rows, key=len)
        writer = csv.DictWriter(text := io.StringIO(), list(widest), lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: csv_cell(value) for name, value in row.items()} for row in rows)
        return text.getvalue()

    def _grid(self, texts: dict[tuple[str, str], str]) -> list[list[str]]:
        rows, columns = dict.fromkeys(row for row, _ in texts), self.table.columns
        return [["", *columns], *([row, *(texts.get((row, column), "") for column in columns)] for row in rows)]

    def _where(self, cells: list[Cell]) -> str:
        if len(cells) == len(self.cells):
            return ""
        others = [cell for cell in self.cells if cell not in cells and (cell.values or not cells[0].values)]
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
    return cell.mean - cell.entry.paper if cell.compared and cell.mean is not None and cell.entry.paper else None


def _text(cell: Cell) -> str:
    ours = cell.text or f"{cell.mean:.2f}" + ("" if cell.spread is None else f" ± {cell.spread:.2f}")
    above = "" if (gap := _above_paper(cell)) is None else f", {gap:+.2f}"
    return ours if cell.entry.paper is None else f"{ours} (paper {cell.entry.paper:g}{above})"


def _difference_text(each: Difference) -> str:
    return f"{each.mean:+.2f}" + (" [{:+.2f}, {:+.2f}]".format(*each.interval) if each.interval else "")
