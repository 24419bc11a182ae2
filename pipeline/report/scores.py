"""The selected experiment's scores, as Markdown that also reads well in a terminal."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from lat.pipeline.files import read_json
from lat.pipeline.metrics.scores import numbers, remarks
from lat.pipeline.report.markup import markdown_table
from lat.pipeline.selection import selected_models


def scores_page(params: dict[str, Any], results: Path) -> str:
    """Only the selected models: one that was dropped leaves results behind that may be another experiment's."""
    metrics = {model: read_json(results / model / "metrics.json") for model in selected_models(params)}
    scored = [(model, split, scores) for model, splits in metrics.items() for split, scores in splits.items()]
    lines = ["# Scores", "", ", ".join(f"{key}: {params[key]}" for key in ("dataset", "features", "words", "seed")), ""]
    if any("generated" in scores for *_, scores in scored):
        lines += ["The data is generated: these scores show that the pipeline works, and compare with nothing.", ""]
    tables = defaultdict(list)  # a task's models share their first score
    for model, split, scores in scored:
        tables[next(iter(scores))].append({"model": model, "split": split, **numbers(scores)})
    for rows in tables.values():
        lines += [*_table(rows), ""]
    notes = [f"{model}: {remark}" for model, _, scores in scored for remark in remarks(scores)]
    notes += [
        f"{model}: no split with answers was held out, so it has no scores." for model in metrics if not metrics[model]
    ]
    notes += [f"Checkpoints, curves, predictions and metrics.json are in `{results}/<model>/`."]
    return "\n".join([*lines, *(f"- {note}" for note in dict.fromkeys(notes)), ""])


def _table(rows: list[dict[str, Any]]) -> list[str]:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    return markdown_table([columns, *([_cell(row.get(key, "")) for key in columns] for row in rows)])


def _cell(value: Any) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
