"""The nodes that the tables need, and their dvc.yaml. Settings change what a node does, never the graph."""

import json
from dataclasses import dataclass
from pathlib import Path

from .description import Papers, TableEntry

DAG, WORK, OUT = Path("tables/dvc.yaml"), Path("tables/work"), Path("tables/out")
KINDS = ("prepare", "extract", "embed", "train", "score")
FORMATS = ("md", "csv", "tex")
RESULT = "result.json"  # a score node writes it last


@dataclass(frozen=True)
class Node:
    """Its data set, features and words are the paper's keys, before any setting puts others in their place."""

    kind: str
    key: str
    dataset: str
    features: str | None = None
    words: str | None = None
    run: str | None = None
    inputs: tuple["Node", ...] = ()  # tables, regions, words and a trained run, as far as it needs them

    @property
    def name(self) -> str:
        return f"{self.kind}@{self.key}"

    @property
    def out(self) -> Path:
        return WORK / self.kind / self.key

    @property
    def fingerprint(self) -> Path:
        return WORK / "fingerprints" / self.kind / f"{self.key}.json"

    def lineage(self) -> list["Node"]:
        """Everything that it is made from, then itself."""
        return list(dict.fromkeys([*(node for each in self.inputs for node in each.lineage()), self]))


def entry_node(papers: Papers, entry: TableEntry) -> Node:
    run = papers.runs[entry.run]
    inputs = *_stores(entry.dataset, run.features, run.words), _train_node(papers, entry.run)
    return Node("score", f"{entry.run}-{entry.dataset}", entry.dataset, run.features, run.words, entry.run, inputs)


def all_nodes(papers: Papers) -> dict[str, Node]:
    ends = (entry_node(papers, entry) for table in papers.tables for entry in papers.entries(table))
    return {node.name: node for end in ends for node in end.lineage()}


def dag_text(papers: Papers) -> str:
    """No output is cached, because a cached output that was never built makes `dvc pull` fail."""
    lines = [
        "# Written by `python -m lat.stages.plan` from papers.yaml. Edit that file, not this one.",
        "stages:",
        "  check:",
        "    wdir: ..",
        "    cmd: python -m lat.stages.node check",
        "    always_changed: true",
        f"    outs: [{{{WORK.as_posix()}/fingerprints: {{cache: false}}}}]",
    ]
    nodes = all_nodes(papers).values()
    for kind in KINDS:
        lines += ["", f"  {kind}:", "    foreach:"]
        chosen = [node for node in nodes if node.kind == kind]
        slots = "abcd"[: max(len(node.inputs) for node in chosen)]
        for node in chosen:
            # Every item must fill every slot, so a run that continues no other names its fingerprint again.
            paths = [each.out for each in node.inputs] + [node.fingerprint] * len(slots)
            cells = (f"{slot}: {path.relative_to(WORK).as_posix()}" for slot, path in zip(slots, paths, strict=False))
            lines.append(f"      {node.key}: {{{', '.join(cells)}}}")
        deps = [f"fingerprints/{kind}/${{key}}.json", *(f"${{item.{slot}}}" for slot in slots)]
        lines += ["    do:", "      wdir: ..", f"      cmd: python -m lat.stages.node {kind}@${{key}}", "      deps:"]
        lines += [f"        - {WORK.as_posix()}/{dep}" for dep in deps]
        lines += ["      outs:", f"        - {WORK.as_posix()}/{kind}/${{key}}:", "            cache: false"]
        lines += ["            persist: true # finished seeds are kept"] * (kind == "train")
    for key in papers.tables:
        ends = dict.fromkeys(entry_node(papers, entry).out.as_posix() for entry in papers.entries(key))
        outs = [{f"{OUT.as_posix()}/{key}.{ending}": {"cache": False}} for ending in FORMATS]
        lines += ["", f"  {key}:", "    wdir: ..", f"    cmd: python -m lat.stages.draw {key}", "    deps:"]
        lines += [f"      - {dep}" for dep in (f"{WORK.as_posix()}/fingerprints/draw.json", *ends)]
        lines += ["    outs:", *(f"      - {json.dumps(out)}" for out in outs)]
    return "\n".join([*lines, ""])


def _stores(dataset: str, features: str, words: str) -> tuple[Node, Node, Node]:
    tables = Node("prepare", dataset, dataset)
    regions = Node("extract", f"{dataset}-{features}", dataset, features, inputs=(tables,))
    return tables, regions, Node("embed", f"{regions.key}-{words}", dataset, features, words, inputs=(tables, regions))


def _train_node(papers: Papers, key: str) -> Node:
    run = papers.runs[key]
    inputs = *_stores(run.dataset, run.features, run.words), *([_train_node(papers, run.start)] if run.start else [])
    return Node("train", key, run.dataset, run.features, run.words, key, inputs)
