"""tables/dvc.yaml, which has a stage to name for each table and each entry.

Those stages only start the work, which has its own DAG in tables/runs. Each depends on one file, which the `request`
stage rewrites in every run, so a stage runs whenever it is named. Between runs, the lock file lists all of them as
having seen that file. That keeps the tables that nobody has asked for out of `dvc status`.
"""

from pathlib import Path
from typing import Any

from ..config.dvc_files import md5, read_stages, write_lock, write_pipeline
from .description import Papers
from .nodes import all_nodes

TARGETS, TARGETS_LOCK = Path("tables/dvc.yaml"), Path("tables/dvc.lock")
REQUEST = Path("tables/request.txt")
REQUEST_COMMAND, TARGET_COMMAND = "python -m lat.stages.request", "python -m lat.stages.table"


def target_stages(papers: Papers) -> dict[str, Any]:
    def stage(target: str) -> dict[str, Any]:
        return {"wdir": "..", "cmd": f"{TARGET_COMMAND} {target}", "deps": [REQUEST.as_posix()]}

    request = {"wdir": "..", "cmd": REQUEST_COMMAND, "always_changed": True}
    entries = [node.key for node in all_nodes(papers).values() if node.kind == "score"]
    return {
        "request": request | {"outs": [{REQUEST.as_posix(): {"cache": False}}]},
        **{table: stage(table) for table in papers.tables},
        "score": {"foreach": entries, "do": stage("score@${item}")},
    }


def write_targets(papers: Papers) -> None:
    write_pipeline(
        TARGETS, target_stages(papers), "Written by `python -m lat.stages.plan`. Edit papers.yaml, not this."
    )


def record_request(text: str) -> None:
    """A running DVC has already read the lock file, so it still sees the new request as a change."""
    stages = read_stages(TARGETS)
    if "request" not in stages:  # the project has removed the tables
        return
    REQUEST.write_text(f"{text}\n")
    seen = [{"path": REQUEST.as_posix(), "hash": "md5", "md5": md5(REQUEST), "size": REQUEST.stat().st_size}]
    names = [name for name in stages if name not in ("request", "score")]
    names += [f"score@{key}" for key in stages["score"]["foreach"]]
    locked = {name: {"cmd": f"{TARGET_COMMAND} {name}", "deps": seen} for name in names}
    write_lock(TARGETS_LOCK, {"request": {"cmd": REQUEST_COMMAND, "outs": seen}} | locked)
