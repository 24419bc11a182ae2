"""The scores and their differences, as Markdown that also reads well in a terminal, as LaTeX and as CSV."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..evaluation.comparison import Comparison, Row
from ..evaluation.intervals import Estimate
from .cells import difference_text, directions_text, mean_text, score_text
from .markup import Grid, csv_table, latex_float, markdown_table, markdown_text
from .scores import Scores
from .verdicts import verdict


def score_grid(comparison: Comparison) -> Grid:
    """Only the main scores show their intervals, to keep it narrow. The CSV file has all."""
    names = list(dict.fromkeys(name for row in comparison.rows for name in row.scores))
    grid = [["model", "split", *names, "examples"]]
    for split in comparison.splits:
        for row in (*comparison.models(split), *comparison.baselines(split)):
            cells = {
                name: score_text(each) if name in row.main_scores else mean_text(each)
                for name, each in row.scores.items()
            }
            grid.append([row.name, split, *(cells.get(name, "") for name in names), f"{row.examples:,}"])
    return grid


def difference_grid(comparison: Comparison) -> Grid:
    """On test, or else on val. It has only its heading if there is nothing to compare."""
    split = comparison.splits[0]
    names = list(dict.fromkeys(name for row in comparison.models(split) for name in row.main_scores))
    grid = [[f"difference on {split}", *names]]
    for one, other in comparison.pairs(split):
        cells = {name: difference_text(each) for name, each in one.minus(other).items()}
        grid.append([f"{one.name} minus {other.name}", *(cells.get(name, "") for name in names)])
    return grid


def grids(comparison: Comparison) -> list[Grid]:
    """The scores, and the differences if there are any."""
    return [grid for grid in (score_grid(comparison), difference_grid(comparison)) if len(grid) > 1]


def findings(comparison: Comparison) -> list[str]:
    """Whether each model beats its baselines, and what those do."""
    verdicts = [f"On {model.split}, {verdict(model)}" for model in comparison.models(comparison.splits[0])]
    return verdicts + baseline_notes(comparison)


def baseline_notes(comparison: Comparison) -> list[str]:
    baselines = comparison.baselines(comparison.splits[0])
    return list(dict.fromkeys(f'The baseline "{each.name}" {each.about}.' for each in baselines))


def scores_markdown(scores: Scores, results: Path) -> str:
    parts = ["# Scores", *map(markdown_text, (scores.heading, *scores.warnings, scores.legend))]
    for comparison in scores.comparisons:
        parts += [f"## {markdown_text(comparison.title)}", markdown_text(directions_text(comparison.main_scores))]
        parts += map(markdown_table, grids(comparison))
        parts.append(_bullets(findings(comparison)))
    where = [
        f"- Checkpoints, curves, predictions and metrics.json are in `{results}/<model>/`.",
        "- `report/report.html` has the curves, and a gallery of answers with their attention.",
        "- `report/scores.csv` and `report/scores.tex` have these tables.",
    ]
    notes = [_bullets(scores.notes)] if scores.notes else []
    return "\n\n".join([*parts, "## Notes", "\n".join([*notes, *where, ""])])


def scores_latex(scores: Scores) -> str:
    floats = []
    for comparison in scores.comparisons:
        legends = [directions_text(comparison.main_scores), "Differences are paired by image and by seed."]
        parts = list(zip(legends, grids(comparison), strict=False))
        notes = [*scores.warnings, scores.legend, *baseline_notes(comparison)]
        floats.append(latex_float(f"{comparison.title} ({scores.heading})", parts, notes))
    return "\n".join(floats)


def scores_csv(scores: Scores) -> str:
    """A row for each score and each difference, on every split."""
    rows = [row for comparison in scores.comparisons for row in _csv_rows(comparison, scores.seeds)]
    return csv_table([row | {"notes": " ".join(scores.warnings)} for row in rows])


def _csv_rows(comparison: Comparison, seeds: list[int]) -> Iterator[dict[str, Any]]:
    def describe(row: Row, minus: str, estimate: Estimate) -> dict[str, Any]:
        low, high = estimate.interval or (None, None)
        names = {"task": comparison.title, "split": row.split, "model": row.name, "minus": minus}
        numbers = {"mean": estimate.mean, "spread": estimate.spread, "low": low, "high": high}
        by_seed = {f"seed{seed}": float(value) for seed, value in zip(seeds, estimate.by_seed, strict=False)}
        return names | {"score": estimate.name, **numbers, "examples": row.examples} | ({} if row.about else by_seed)

    for split in comparison.splits:
        for row in (*comparison.models(split), *comparison.baselines(split)):
            yield from (describe(row, "", estimate) for estimate in row.scores.values())
        for one, other in comparison.pairs(split):
            yield from (describe(one, other.name, difference) for difference in one.minus(other).values())


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {markdown_text(line)}" for line in lines)
