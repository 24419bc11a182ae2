"""The nodes that the tables need. Settings change what a node does, and never the graph."""

from dataclasses import dataclass
from pathlib import Path

from ..runtime.errors import LatError
from .description import Papers, TableEntry

WORK, OUT = Path("tables/work"), Path("tables/out")
# The nodes that run an entry of params.yaml, with the setting that selects it.
ENTRY_OF = {"prepare": "dataset", "extract": "features", "embed": "words"}


@dataclass(frozen=True)
class Node:
    """One step of the work. Its data set, features and words are the paper's, before `tables.instead` is applied."""

    kind: str  # prepare, extract, embed, train or score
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
        """Every node that it depends on, in running order, and then itself."""
        return list(dict.fromkeys([*(node for each in self.inputs for node in each.lineage()), self]))


def entry_node(papers: Papers, entry: TableEntry) -> Node:
    run = papers.runs[entry.run]
    inputs = *_stores(entry.dataset, run.features, run.words), _train_node(papers, entry.run)
    return Node("score", f"{entry.run}-{entry.dataset}", entry.dataset, run.features, run.words, entry.run, inputs)


def all_nodes(papers: Papers) -> dict[str, Node]:
    ends = (entry_node(papers, entry) for table in papers.tables for entry in papers.entries(table))
    return {node.name: node for end in ends for node in end.lineage()}


def _stores(dataset: str, features: str, words: str) -> tuple[Node, Node, Node]:
    tables = Node("prepare", dataset, dataset)
    regions = Node("extract", f"{dataset}-{features}", dataset, features, inputs=(tables,))
    return tables, regions, Node("embed", f"{regions.key}-{words}", dataset, features, words, inputs=(tables, regions))


def _train_node(papers: Papers, key: str) -> Node:
    run = papers.runs[key]
    inputs = *_stores(run.dataset, run.features, run.words), *([_train_node(papers, run.start)] if run.start else [])
    return Node("train", key, run.dataset, run.features, run.words, key, inputs)


def end_nodes(papers: Papers, target: str) -> list[Node]:
    """The score nodes of a table, or the one node that `target` names."""
    if target in papers.tables:
        return list(dict.fromkeys(entry_node(papers, entry) for entry in papers.entries(target)))
    if node := all_nodes(papers).get(target):
        return [node]
    raise LatError(f"{target} is neither a table nor a node. The tables are {', '.join(papers.tables)}.")
