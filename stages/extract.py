"""Run the detector over a data set's images: V, B, labels and scores."""

from pathlib import Path

from ..pipeline.config.params import read_entry, read_params
from ..pipeline.config.settings import ClusterSettings
from ..pipeline.extraction.combining import Features, extract_features
from ..pipeline.io.files import read_json
from ..pipeline.store.tables import read_images, skips_unreadable
from .command import run_stage


def extract(features: str, tables: Path, out: Path) -> None:
    settings = read_entry("detectors", features)
    if isinstance(settings, Features):
        annotations = list(read_json(tables / "box_files.json"))
        cluster = ClusterSettings.parse(read_params()["cluster"], "cluster")
        extract_features(*read_images(tables), settings, cluster, out, skips_unreadable(tables), annotations)
    else:  # features that were made elsewhere
        settings.build(out)


if __name__ == "__main__":
    run_stage(extract)
