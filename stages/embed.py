"""Embed the detector's class names and the words of the questions and captions: L and Q."""

from pathlib import Path

from ..pipeline.config.params import read_entry, read_params
from ..pipeline.config.settings import ClusterSettings
from ..pipeline.store.regions import RegionStore
from ..pipeline.store.tables import read_table
from ..pipeline.words import job
from .command import run_stage


def embed(words: str, tables: Path, regions: Path, out: Path) -> None:
    cluster = ClusterSettings.parse(read_params()["cluster"], "cluster")
    questions, captions = (read_table(tables, f"{kind}s", [kind])[kind].to_pylist() for kind in ("question", "caption"))
    store = RegionStore(regions)
    job.embed(questions, captions, store.classes, store.attributes, read_entry("embeddings", words), cluster, out)


if __name__ == "__main__":
    run_stage(embed)
