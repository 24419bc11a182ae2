"""The selected experiment's scores, as Markdown that also reads well in a terminal."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.selection import selected_models
from ..io.files import read_json
from ..metrics.scores import numbers, remarks
from .markup import markdown_table


@dataclass(frozen=True)
class Scores:
    heading: str
    warnings: list[str]
    tables: dict[str, list[list[str]]]  # by the first score, which a task's models share
    notes: list[str]


def read_scores(params: dict[str, Any], results: Path) -> Scores:
    """Only the selected models: one that was dropped leaves results behind that may be another experiment's."""
    metrics = {model: read_json(results / model / "metrics.json") for model in selected_models(params)}
    scored = [(model, split, scores) for model, splits in metrics.items() for split, scores in splits.items()]
    tables = defaultdict(list)
    for model, split, scores in scored:
        tables[next(iter(scores))].append({"model": model, "split": split, **numbers(scores)})
    notes = [f"{model}: {remark}" for model, _, scores in scored for remark in remarks(scores)]
    notes += [
        f"{model}: no split with answers was held out, so it has no scores." for model in metrics if not metrics[model]
    ]
    generated = "The data is generated: these scores show that the pipeline works, and compare with nothing."
    return Scores(
        ", ".join(f"{key}: {params[key]}" for key in ("dataset", "features", "words", "seed")),
        [generated] * any("generated" in scores for *_, scores in scored),
        {first: _table(rows) for first, rows in tables.items()},
        list(dict.fromkeys(notes)),
    )


def scores_page(params: dict[str, Any], results: Path) -> str:
    scores = read_scores(params, results)
    where = [
        f"Checkpoints, curves, predictions and metrics.json are in `{results}/<model>/`.",
        "`report/report.html` has the curves, and a gallery of answers with their attention.",
    ]
    tables = ("\n".join(markdown_table(grid)) for grid in scores.tables.values())
    notes = "".join(f"- {note}\n" for note in (*scores.notes, *where))
    return "\n\n".join(["# Scores", scores.heading, *scores.warnings, *tables, notes])


def _table(rows: list[dict[str, Any]]) -> list[list[str]]:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    return [columns, *([_cell(row.get(key, "")) for key in columns] for row in rows)]


def _cell(value: Any) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
