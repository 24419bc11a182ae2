"""The selected experiment's scores, as Markdown that also reads well in a terminal."""

from pathlib import Path
from typing import Any

from lat.pipeline.files import read_json


def scores_page(params: dict[str, Any], results: Path) -> str:
    """Only the models in `train`: one dropped from it leaves results behind that may be another experiment's."""
    rows = [
        {"model": model, "split": split, **scores}
        for model in params["train"]
        for split, scores in read_json(results / model / "metrics.json").items()
    ]
    lines = ["# Scores", "", ", ".join(f"{key}: {params[key]}" for key in ("dataset", "features", "words", "seed")), ""]
    if any("generated" in row for row in rows):
        lines += ["The data is generated: these scores show that the pipeline works, and compare with nothing.", ""]
    where = f"Checkpoints, curves, predictions and metrics.json are in `{results}/<model>/`."
    return "\n".join([*lines, *_table(rows), "", where, ""])


def _table(rows: list[dict[str, Any]]) -> list[str]:
    columns = list(dict.fromkeys(key for row in rows for key in row if key != "generated"))
    cells = [columns, *([_cell(row.get(key, "")) for key in columns] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in cells]


def _cell(value: Any) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
