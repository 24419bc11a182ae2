"""Escaping text for Markdown, LaTeX and spreadsheets, and laying out tables."""

import csv
import io
import re
from typing import Any

from tabulate import tabulate

Grid = list[list[str]]  # a table's rows, of which the first is the heading

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)


def markdown_text(text: str) -> str:
    """Escapes Markdown. Characters that are harmless where they stand are left, so it reads well in a terminal."""
    return re.sub(r"[\\`*<|]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))


def markdown_table(grid: Grid) -> str:
    cells = [list(map(markdown_text, row)) for row in grid]
    return tabulate(cells, headers="firstrow", tablefmt="github", disable_numparse=True)


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def latex_table(grid: Grid) -> str:
    """The part of a cell that is in brackets goes on a second line, to keep the table narrow."""
    rows = grid[:1]
    for name, *cells in grid[1:]:
        parts = [re.split(r" (?=[(\[])", cell, maxsplit=1) for cell in cells]
        rows.append([name, *(each[0] for each in parts)])
        if any(len(each) > 1 for each in parts):
            rows.append(["", *("".join(each[1:]) for each in parts)])
    escaped = [list(map(latex_text, row)) for row in rows]
    return tabulate(escaped, headers="firstrow", tablefmt="latex_raw", disable_numparse=True)


def latex_float(title: str, grids: list[tuple[str, Grid]], notes: list[str]) -> str:
    """A `table` environment with each grid above its legend. The notes follow it, as they may be long."""
    lines = [r"\begin{table}[!ht]", r"\centering\footnotesize", rf"\caption{{{latex_text(title)}}}"]
    for legend, grid in grids:
        lines += [latex_table(grid), rf"\par\smallskip {latex_text(legend)}\par\medskip"]
    paragraphs = (rf"{{\footnotesize\noindent {latex_text(note)}\par}}" for note in notes)
    return "\n".join([*lines, r"\end{table}", *paragraphs, ""])


def csv_table(rows: list[dict[str, Any]]) -> str:
    """It has a column for every key of any row."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.DictWriter(text := io.StringIO(), columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: csv_cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def csv_cell(value: Any) -> Any:
    """Puts a quote before text that starts like a formula, which a spreadsheet would otherwise run."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
