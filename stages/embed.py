"""Embed the detector's class names and the questions' words: L and Q."""

from pathlib import Path

from lat.pipeline.cluster import ClusterSettings
from lat.pipeline.params import read_entry, read_params
from lat.pipeline.store.regions import RegionStore
from lat.pipeline.tables import read_table
from lat.pipeline.words import job
from lat.stages.command import run_stage


def embed(words: str, tables: Path, regions: Path, out: Path) -> None:
    cluster = ClusterSettings.parse(read_params()["cluster"], "cluster")
    questions = read_table(tables, "questions", ["question"])["question"].to_pylist()
    store = RegionStore(regions)
    job.embed(questions, store.classes, store.attributes, read_entry("embeddings", words), cluster, out)


if __name__ == "__main__":
    run_stage(embed)
