"""The stores that a checkpoint needs for new data, made by the same jobs as in training."""

from pathlib import Path

from ..config.params import nearest_params
from ..config.settings import ClusterSettings
from ..datasets.summary import write_summary
from ..extraction.combining import extract_features
from ..store.regions import RegionStore
from ..store.tables import Tables
from ..training.loader import Loader
from ..words.job import embed
from .predictor import Predictor


def build_loader(predictor: Predictor, tables: Tables, scratch: Path) -> Loader:
    """Writes the tables and the stores under `scratch`. Images that are in the feature cache are not detected again."""
    cluster = ClusterSettings.parse(nearest_params().get("cluster", {}), "cluster")
    predictor.word_weights()  # wrong ones are refused before the long extraction
    tables.write(scratch / "tables")
    write_summary(tables, scratch / "tables")

    store = predictor.store
    if store is None:
        settings, out = predictor.region_finder.settings, scratch / "regions.zarr"
        boxes = list(tables.box_files) or None
        extract_features(tables.image_folder, tables.images, settings, cluster, out, tables.skip_unreadable, boxes)
        store = RegionStore(out)

    questions, captions = [row["question"] for row in tables.questions], [row["caption"] for row in tables.captions]
    words, kinds = scratch / "words.zarr", store.provenance.get("class_kinds", [])
    embed(questions, captions, store.classes, store.attributes, predictor.word_settings, cluster, words, (), kinds)
    loader = Loader(scratch / "tables", store.path, words, predictor.checkpoint.settings.make_task())
    predictor.checkpoint.attach(loader)
    return loader
