"""The tables and stores that a checkpoint needs to run on new data."""

from pathlib import Path

import numpy as np

from ..config.params import nearest_params
from ..config.settings import ClusterSettings
from ..datasets.summary import write_summary
from ..extraction.combining import extract_features
from ..store.tables import Tables
from ..store.words import write_words
from ..training.loader import Loader
from ..words.job import encode_questions
from ..words.text import tokenize
from .predictor import Predictor


def build_loader(predictor: Predictor, tables: Tables, scratch: Path) -> Loader:
    """Writes them under `scratch`. Images that are in the feature cache are not detected again."""
    tables.write(scratch / "tables")
    write_summary(tables, scratch / "tables")
    _write_words(predictor, [row["question"] for row in tables.questions], scratch / "words.zarr")
    regions = scratch / "regions.zarr" if predictor.store is None else predictor.store.path
    if predictor.store is None:
        cluster = ClusterSettings.parse(nearest_params().get("cluster", {}), "cluster")
        settings, boxes = predictor.region_finder.settings, list(tables.box_files) or None
        extract_features(tables.image_folder, tables.images, settings, cluster, regions, tables.skip_unreadable, boxes)
    loader = Loader(scratch / "tables", regions, scratch / "words.zarr", predictor.checkpoint.settings.make_task())
    predictor.checkpoint.attach(loader)
    return loader


def _write_words(predictor: Predictor, questions: list[str], out: Path) -> None:
    """Only what the checkpoint lacks is encoded. A text tower would take long over the class names."""
    checkpoint, tokenized = predictor.checkpoint, list(map(tokenize, questions))
    vectors = {name: table.numpy() for name, table in checkpoint.vectors.items() if name != "answers"}
    new_words = sorted({word for words in tokenized for word in words} - set(checkpoint.vocabulary))
    if new_words:
        vectors["Q"] = np.concatenate([vectors["Q"], predictor.encode_words(new_words)])
    has_phrases = questions and predictor.word_settings.shared_spaces
    phrases = encode_questions(questions, predictor.encoder) if has_phrases else None
    write_words(out, vectors, [*checkpoint.vocabulary, *new_words], tokenized, checkpoint.config["words"], phrases)
