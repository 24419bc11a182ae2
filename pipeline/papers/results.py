"""What has finished, as the cells of a table."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..config.selection import SELECTORS
from ..evaluation.intervals import Estimate
from ..evaluation.results import read_estimates, read_run
from ..io.files import read_json
from ..metrics.scores import remarks
from .choices import Choices
from .description import SUBMISSION, TableEntry
from .nodes import Node, entry_node
from .runs import RunStatus


@dataclass
class Cell:
    entry: TableEntry
    node: Node
    text: str = ""  # shown when there is no value
    estimate: Estimate | None = None
    compared: bool = False
    notes: list[str] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)

    def seed_folder(self, seed: int) -> Path:
        return self.node.out / f"seed{seed}"


@dataclass(frozen=True)
class Difference:
    name: str
    column: str
    estimate: Estimate


def read_cell(entry: TableEntry, status: RunStatus) -> Cell:
    choices = status.choices
    cell = Cell(entry, node := entry_node(choices.papers, entry))
    if reason := choices.waits_for(node):
        cell.text, cell.notes = "not run", [f"Not run, because {reason}."]
    elif not status.has_run(node):
        cell.text = "not run"
    elif not status.is_current(node):
        cell.text, cell.notes = "out of date", ["Its code, data or settings have changed since it ran."]
    else:
        _fill(cell, choices)
    return cell


def difference(with_lat: Cell, without: Cell) -> Difference | None:
    if not (with_lat.estimate and without.estimate):
        return None
    name = f"{with_lat.entry.row} minus {without.entry.row}"
    return Difference(name, with_lat.entry.column, with_lat.estimate.minus(without.estimate))


def _fill(cell: Cell, choices: Choices) -> None:
    entry, folders = cell.entry, list(map(cell.seed_folder, range(choices.settings.seeds)))
    runs = list(map(read_run, folders))
    cell.origin = {kind: choices.key(cell.node, kind) for kind in SELECTORS}
    cell.origin |= {"model": choices.model(entry.run), "trained_on": choices.key(cell.node.inputs[-1], "dataset")}
    cell.origin |= {f"{kind}_digest": digest for kind, digest in runs[0]["inputs"].items()}
    cell.origin |= {name: " ".join(dict.fromkeys(run[name] for run in runs)) for name in ("trained_at", "scored_at")}
    if entry.score == SUBMISSION:
        path = cell.seed_folder(0) / "predictions/submission.json"
        cell.text = path.as_posix() if path.is_file() else "absent"
        return
    scores = [read_json(folder / "metrics.json").get(entry.split, {}) for folder in folders]
    cell.notes = list(dict.fromkeys(remark for each in scores for remark in remarks(each)))
    cell.estimate = read_estimates(folders, entry.split).get(entry.score)
    if not cell.estimate:
        cell.text = "absent"
        return
    cell.notes += ["The data is generated."] * ("generated" in scores[0])
    reasons = _departures(cell, runs[0]["examples"][entry.split], choices)
    cell.notes += [f"Not the paper's set-up: {reason}." for reason in reasons]
    differs = choices.papers.runs[entry.run].differs
    cell.notes += [differs] if differs else []
    cell.compared = entry.paper is not None and not (reasons or differs)


def _departures(cell: Cell, examples: int, choices: Choices) -> list[str]:
    """The ways in which the run differs from the paper's set-up."""
    reasons = []
    published, (_, regions, words, trained) = choices.papers.published, cell.node.inputs
    for node, kind in ((trained, "dataset"), (cell.node, "dataset"), (regions, "features"), (words, "words")):
        if (key := choices.key(node, kind)) != (papers := getattr(node, kind)):
            reasons.append(f"{key} for {papers}")
        elif kind != "dataset":
            settings, wanted = read_json(node.fingerprint)["settings"], getattr(published, kind).get(key, {})
            reasons += [
                f"other {key}.{name}" for name, value in wanted.items() if not _matches(settings.get(name), value)
            ]
        elif node is cell.node and examples != published.examples.get(key, examples):
            reasons.append(f"{examples:,} examples for {published.examples[key]:,}")
    if choices.model(cell.entry.run) != choices.papers.runs[cell.entry.run].model:
        reasons.append("a small model")
    return list(dict.fromkeys(reasons))


def _matches(setting: Any, wanted: Any) -> bool:
    return wanted in str(setting).lower() if isinstance(wanted, str) else setting == wanted
