"""The DAG in tables/runs, whose stages are the ordinary ones: one for each node, and for each seed of a model.

It lists only the stages that have run, because `dvc pull` fails on a cached output that was never built.
"""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..config.dvc_files import md5, read_stages, write_pipeline
from ..io.files import read_json, write_json
from ..runtime.console import say
from .choices import Choices
from .nodes import ENTRY_OF, WORK, Node

RUNS, RUNS_LOCK = Path("tables/runs/dvc.yaml"), Path("tables/runs/dvc.lock")
FAILED = WORK / "failed.json"  # the nodes that did not finish in the current request
COMMENT = "Written by LAT as the tables are built. It lists the stages that have run."


def stages_of(node: Node, choices: Choices) -> dict[str, dict[str, Any]]:
    """The node's stages, by name. The stores are not cached: they are large, and the feature cache has them."""
    inputs = [each.out for each in node.inputs]
    if node.kind in ENTRY_OF:
        key = choices.key(node, ENTRY_OF[node.kind])
        arguments = [node.kind, key, *(inputs or [node.fingerprint]), node.out]
        outs = [{node.out.as_posix(): {"cache": False}}]
        return {f"{node.kind}-{node.key}": _stage(arguments, [node.fingerprint, *inputs], outs)}

    model, stores, stages = choices.model(node.run or ""), inputs[:3], {}
    changes = [
        f"--set={name}={json.dumps(value)}" for name, value in choices.papers.runs[node.run or ""].settings.items()
    ]
    for seed in range(choices.settings.seeds):
        out = node.out / f"seed{seed}"
        checkpoints = [trained / out.name / "checkpoint" for trained in inputs[3:]]
        if node.kind == "train":
            start = [f"--start={path}" for path in checkpoints]
            arguments = ["train", model, *stores, out, f"--seed={seed}", *start, *changes]
            names = ["checkpoint", "curves"]
        else:
            arguments = ["evaluate", *checkpoints, *stores, out, f"--model={model}", *changes]
            names = ["predictions", "metrics.json"]
        deps, paths = [node.fingerprint, *stores, *checkpoints], [(out / name).as_posix() for name in names]
        stages[f"{node.kind}-{node.key}-{out.name}"] = _stage(arguments, deps, paths)
    return stages


def _stage(arguments: list[Any], deps: list[Path], outs: list[Any]) -> dict[str, Any]:
    command = f"python -m lat.stages.{shlex.join(map(str, arguments))}"
    return {"wdir": "../..", "cmd": command, "deps": [path.as_posix() for path in deps], "outs": outs}


class RunStatus:
    """What the lock file says has run. Unlike `dvc status`, this hashes no store."""

    def __init__(self, choices: Choices) -> None:
        self.choices, self.locked = choices, read_stages(RUNS_LOCK)
        self.outputs = {out["path"]: out["md5"] for stage in self.locked.values() for out in stage["outs"]}

    def has_run(self, node: Node) -> bool:
        """Whether any of its stages has, and its outputs are still there."""
        locked = [self.locked[name] for name in stages_of(node, self.choices) if name in self.locked]
        return bool(locked) and all(Path(out["path"]).exists() for stage in locked for out in stage["outs"])

    def is_current(self, node: Node) -> bool:
        """Whether it has run, and nothing that decides it has changed since."""
        stages = [item for each in node.lineage() for item in stages_of(each, self.choices).items()]
        return self.has_run(node) and all(self._is_unchanged(name, stage) for name, stage in stages)

    def _is_unchanged(self, name: str, stage: dict[str, Any]) -> bool:
        if name not in self.locked or self.locked[name]["cmd"] != stage["cmd"]:
            return False
        deps = self.locked[name]["deps"]
        return all(dep["md5"] == (self.outputs.get(dep["path"]) or md5(Path(dep["path"]))) for dep in deps)


def build(ends: list[Node], choices: Choices) -> list[Node]:
    """Runs what these nodes need, going on after a failure. Returns the nodes that did not finish."""
    for reason in dict.fromkeys(filter(None, map(choices.waits_for, ends))):
        say(f"Some entries are not run, because {reason}.")
    status = RunStatus(choices)
    wanted = [node for node in ends if not choices.waits_for(node) and not status.is_current(node)]
    # Tables share nodes, and one that failed for an earlier table is not tried again in the same request.
    failed = set(read_json(FAILED) if FAILED.is_file() else [])
    to_run = [node for node in wanted if failed.isdisjoint(each.name for each in node.lineage())]
    if to_run:
        _reproduce(to_run, choices)
        status = RunStatus(choices)
        failed |= {each.name for node in to_run for each in node.lineage() if not status.is_current(each)}
        write_json(FAILED, sorted(failed))
    return [node for node in wanted if not status.is_current(node)]


def _reproduce(ends: list[Node], choices: Choices) -> None:
    stages = read_stages(RUNS)
    for node in dict.fromkeys(each for end in ends for each in end.lineage()):
        stages |= stages_of(node, choices)
    write_pipeline(RUNS, stages, COMMENT)
    targets = [f"{RUNS.as_posix()}:{name}" for node in ends for name in stages_of(node, choices)]
    try:
        subprocess.run([sys.executable, "-m", "dvc", "repro", "--keep-going", *targets], check=False)
    finally:
        locked = read_stages(RUNS_LOCK)
        write_pipeline(RUNS, {name: stage for name, stage in stages.items() if name in locked}, COMMENT)
