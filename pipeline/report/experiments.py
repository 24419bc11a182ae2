"""scores.json, which Git keeps with each experiment, and the table that compares experiments by it."""

import json
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from ..config.git import git
from ..config.selection import SELECTORS, selected_models
from ..evaluation.comparison import Row
from ..evaluation.results import read_run
from ..io.files import read_json
from ..runtime.errors import LatError, some
from .cells import directions_text, interval_text
from .markup import markdown_table, markdown_text
from .scores import Scores
from .verdicts import beats_baselines

RECORD = "scores.json"
WIDTH = 100  # of the list of settings, in characters
HASH_LENGTH = 7

Record = dict[str, Any]


def make_record(scores: Scores, params: dict[str, Any], results: Path) -> Record:
    """The main scores, with the settings that gave them, since params.yaml may be edited before the next run."""
    settings = {name: params[name] for name in (*SELECTORS, "seed", "seeds")}
    for name, section in SELECTORS.items():
        settings |= {f"{section}.{params[name]}.{key}": value for key, value in params[section][params[name]].items()}
    for model in selected_models(params):
        config, run = read_json(results / model / "checkpoint/config.json"), read_run(results / model)
        values = config["model"] | run["prediction_settings"]
        settings |= {f"models.{model}.{key}": value for key, value in values.items()}
        settings[f"code of {model}"] = config["code_sha256"][:HASH_LENGTH]
        settings[f"data of {params['dataset']}"] = run["inputs"]["tables"][:HASH_LENGTH]
    rows = [_describe(comparison.title, row) for comparison in scores.comparisons for row in comparison.rows]
    return {"settings": settings, "warnings": scores.warnings, "scores": rows}


def _describe(task: str, row: Row) -> dict[str, Any]:
    scores = {}
    for name, higher_is_better in row.main_scores.items():
        estimate = row.scores[name]
        interval = [round(end, 4) for end in estimate.interval] if estimate.interval else None
        scores[name] = {"mean": round(estimate.mean, 4), "interval": interval, "higher_is_better": higher_is_better}
    beats = beats_baselines(row) if row.baselines else None
    return {"task": task, "model": row.name, "split": row.split, "scores": scores, "beats_baselines": beats}


def read_records(project: Path, names: list[str]) -> dict[str, Record | None]:
    """Those of the named experiments or commits, with None for one that has no scores.

    With no names, they are the last commit, its experiments, and the workspace if it differs from all of those.
    """
    refs = git(project, "for-each-ref", "--sort=creatordate", "--format=%(refname)", "refs/exps/??/*/*").splitlines()
    head = git(project, "rev-parse", "HEAD")
    of_head = {Path(ref).name: ref for ref in refs if ref.startswith(f"refs/exps/{head[:2]}/{head[2:]}/")}
    experiments = {Path(ref).name: ref for ref in refs} | of_head
    records = {name: _read_record(project, name, experiments) for name in names or ["HEAD", *of_head]}
    if not names:
        if (workspace := _read_record(project, "workspace", {})) and workspace not in records.values():
            records["workspace"] = workspace
        if not records["HEAD"]:  # as in a new project
            del records["HEAD"]
    return records


def _read_record(project: Path, name: str, experiments: dict[str, str]) -> Record | None:
    if name == "workspace":
        return read_json(project / RECORD) if (project / RECORD).is_file() else None
    revision = f"{experiments.get(name, name)}^{{commit}}"
    if not (commit := git(project, "rev-parse", "--verify", "--quiet", "--end-of-options", revision, check=False)):
        raise LatError(f"{name} is neither an experiment nor a commit. Try {some([*experiments, 'workspace'], 10)}.")
    text = git(project, "show", f"{commit}:./{RECORD}", check=False)
    return json.loads(text) if text else None


def compare_experiments(records: dict[str, Record | None], split: str) -> str:
    """A table for each task, and the settings that tell the experiments apart."""
    scored = {name: record for name, record in records.items() if record}
    if not scored:
        raise LatError(f"There is no {RECORD} to compare yet. `dvc repro` and `dvc exp run` write it.")
    tasks: dict[str, list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    notes = list(dict.fromkeys(warning for record in scored.values() for warning in record["warnings"]))
    for name, record in scored.items():
        shown = [row for row in record["scores"] if row["split"] == split]
        for row in shown:
            tasks[row["task"]].append((name, row))
        if others := {row["model"] for row in record["scores"]} - {row["model"] for row in shown}:
            notes.append(f"{name} has no {split} scores for {some(sorted(others))}.")
    notes += [f"{name} is left out, because it has no {RECORD}." for name in records if name not in scored]
    parts = [part for task, rows in tasks.items() for part in _task_table(f"{task} on {split}", rows)]
    if differences := _differing_settings(scored):
        parts += ["## Settings that differ", differences]
    return "\n\n".join([*parts, *notes])


def _task_table(title: str, rows: list[tuple[str, dict[str, Any]]]) -> list[str]:
    directions = {name: score["higher_is_better"] for _, row in rows for name, score in row["scores"].items()}
    models = list(dict.fromkeys(row["model"] for _, row in rows))
    grid = [["experiment", "model", *directions, "clearly beats baselines"]]
    for experiment, row in sorted(rows, key=lambda pair: models.index(pair[1]["model"])):
        cells = {name: f"{each['mean']:.2f}{interval_text(each['interval'])}" for name, each in row["scores"].items()}
        beats = {True: "yes", False: "no", None: ""}[row["beats_baselines"]]
        grid.append([experiment, row["model"], *(cells.get(name, "") for name in directions), beats])
    return [f"## {markdown_text(title)}", markdown_text(directions_text(directions)), markdown_table(grid)]


def _differing_settings(records: dict[str, Record]) -> str:
    values = defaultdict(set)
    for record in records.values():
        for key, value in record["settings"].items():
            values[key].add(str(value))
    lines = []
    for name, record in records.items():
        if differing := [f"{key}={value}" for key, value in record["settings"].items() if len(values[key]) > 1]:
            line = markdown_text(f"{name}: {', '.join(differing)}")
            lines += textwrap.wrap(line, WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(lines)
