"""The training curves of a task's models. Each score has one chart, so the curves that are compared share its axes."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..io.files import read_json

Point = tuple[float, float]  # in percent of the chart, from its top left


@dataclass(frozen=True)
class Line:
    points: list[Point]
    kept_epoch: int  # the one whose weights the checkpoint has


@dataclass(frozen=True)
class Chart:
    title: str
    low: float
    high: float
    epochs: int
    lines: dict[str, Line]  # by model


def read_charts(results: Path, models: list[str]) -> list[Chart]:
    """Those of the first seed, beginning with the loss."""
    curves: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    kept_epochs = {}
    for model in models:
        kept_epochs[model] = read_json(results / model / "checkpoint/config.json")["training"]["epoch"]
        plots = results / model / "curves/plots/metrics"
        for path in sorted(plots.rglob("*.tsv"), key=lambda path: (path.stem != "loss", path)):
            title = path.relative_to(plots).with_suffix("").as_posix()
            curves[title][model] = np.loadtxt(path, skiprows=1, ndmin=2)[:, 1]
    return [_chart(title, by_model, kept_epochs) for title, by_model in curves.items()]


def percent_between(value: float, low: float, high: float) -> float:
    return round(100 * (value - low) / (high - low), 1) if high > low else 50


def _chart(title: str, curves: dict[str, np.ndarray], kept_epochs: dict[str, int]) -> Chart:
    all_values = np.concatenate(list(curves.values()))
    low, high, epochs = float(all_values.min()), float(all_values.max()), max(map(len, curves.values()))
    lines = {}
    for model, values in curves.items():
        points = [
            (percent_between(epoch, 1, epochs), 100 - percent_between(value, low, high))
            for epoch, value in enumerate(values.tolist(), start=1)
        ]
        lines[model] = Line(points, kept_epochs[model])
    return Chart(title, low, high, epochs, lines)
