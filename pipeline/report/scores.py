"""The selected experiment's scores, as Markdown that also reads well in a terminal."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.selection import selected_models
from ..datasets.summary import read_summary
from ..io.files import read_json
from ..metrics.scores import numbers, remarks
from .markup import markdown_table, markdown_text


@dataclass(frozen=True)
class Scores:
    heading: str
    warnings: list[str]
    tables: dict[str, list[list[str]]]  # by task
    notes: list[str]


def read_scores(params: dict[str, Any], results: Path, data: Path) -> Scores:
    """Reads only the selected models. The results of the others may come from other data or settings."""
    metrics = {model: read_json(results / model / "metrics.json") for model in selected_models(params)}
    scored = [(model, split, scores) for model, splits in metrics.items() for split, scores in splits.items()]
    tables = defaultdict(list)
    notes = read_summary(data)["notes"]
    for model, split, scores in scored:
        if numbers(scores):
            task = read_json(results / model / "predictions/run.json")["task"]
            tables[task].append({"model": model, "split": split, **numbers(scores)})
    notes += _remarks(metrics)
    notes += [
        f"{model}: no split with answers was held out, so it has no scores." for model in metrics if not metrics[model]
    ]
    generated = "The data is generated: these scores show that the pipeline works, and compare with nothing."
    return Scores(
        ", ".join(f"{key}: {params[key]}" for key in ("dataset", "features", "words", "seed")),
        [generated] * any("generated" in scores for *_, scores in scored),
        {task: _table(rows) for task, rows in tables.items()},
        list(dict.fromkeys(notes)),
    )


def scores_page(params: dict[str, Any], results: Path, data: Path) -> str:
    scores = read_scores(params, results, data)
    where = [
        f"Checkpoints, curves, predictions and metrics.json are in `{results}/<model>/`.",
        "`report/report.html` has the curves, and a gallery of answers with their attention.",
    ]
    tables = map(markdown_table, scores.tables.values())
    notes = "".join(f"- {note}\n" for note in (*map(markdown_text, scores.notes), *where))
    return "\n\n".join(["# Scores", scores.heading, *scores.warnings, *tables, notes])


def _remarks(metrics: dict[str, dict[str, Any]]) -> Iterator[str]:
    """A remark that holds for both val and test names both, so that the caller can drop the repeat."""
    for model, splits in metrics.items():
        for split, scores in splits.items():
            for remark in remarks(scores):
                in_all = len(splits) > 1 and all(remark in remarks(other) for other in splits.values())
                yield f"{model}, {' and '.join(splits) if in_all else split}: {remark}"


def _table(rows: list[dict[str, Any]]) -> list[list[str]]:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    return [columns, *([_cell(row.get(key, "")) for key in columns] for row in rows)]


def _cell(value: Any) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
