"""Text that stays text in Markdown, LaTeX and spreadsheets, and tables of it."""

import re
from typing import Any

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)


def markdown_text(text: str) -> str:
    """An underscore inside a word, and a bracket that starts no link, are left as they are, for the terminal."""
    return re.sub(r"[\\`*<|]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))


def markdown_table(grid: list[list[str]]) -> list[str]:
    """The first row is the heading. Columns are padded, so that it also reads well in a terminal."""
    cells = [list(map(markdown_text, row)) for row in grid]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells]


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def latex_table(grid: list[list[str]]) -> list[str]:
    """It needs no package. What cells have in brackets goes on a line below their row, to keep the table narrow."""

    def line(cells: list[str]) -> str:
        return " & ".join(f"{{{latex_text(cell)}}}" for cell in cells) + r" \\"

    lines = [rf"\begin{{tabular}}{{{'l' * len(grid[0])}}}", r"\hline", line(grid[0]), r"\hline"]
    for name, *cells in grid[1:]:
        firsts, rests = zip(*([*re.split(r" (?=[(\[])", cell, maxsplit=1), ""][:2] for cell in cells), strict=True)
        lines += [line([name, *firsts]), *[line(["", *rests]) + "[3pt]"] * any(rests)]
    return [*lines, r"\hline", r"\end{tabular}"]


def csv_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
