"""Embed the detector's class names and the words of the questions and captions: L and Q."""

from pathlib import Path

import pyarrow.compute as pc

from ..pipeline.config.params import read_entry, read_params
from ..pipeline.config.settings import ClusterSettings
from ..pipeline.store.regions import RegionStore
from ..pipeline.store.tables import GENOME, read_table
from ..pipeline.words import job
from .command import run_stage


def embed(words: str, tables: Path, regions: Path, out: Path) -> None:
    cluster = ClusterSettings.parse(read_params()["cluster"], "cluster")
    questions, captions = (read_table(tables, f"{kind}s", [kind])[kind].to_pylist() for kind in ("question", "caption"))
    store = RegionStore(regions)
    settings, kinds = read_entry("embeddings", words), store.provenance.get("class_kinds", [])
    answers = _possible_answers(tables) if settings.shared_spaces else []
    job.embed(questions, captions, store.classes, store.attributes, settings, cluster, out, answers, kinds)


def _possible_answers(tables: Path) -> list[str]:
    """Every answer that could be in a VQA model's vocabulary."""
    rows = read_table(tables, "questions", ["source", "split", "answer", "answers"])
    rows = rows.filter(pc.field("split").isin(["train", "val"]) & (pc.field("source") != GENOME))
    not_agreed = pc.list_flatten(rows.filter(pc.field("answer").is_null())["answers"])
    return [*rows["answer"].drop_null().unique().to_pylist(), *not_agreed.unique().to_pylist()]


if __name__ == "__main__":
    run_stage(embed)
