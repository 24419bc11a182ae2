"""Run the detector over a data set's images: V, B, labels and scores."""

from pathlib import Path

from lat.pipeline.cluster import ClusterSettings
from lat.pipeline.extraction import job
from lat.pipeline.params import read_entry, read_params
from lat.pipeline.tables import read_images
from lat.stages.command import run_stage


def extract(features: str, tables: Path, out: Path) -> None:
    cluster = ClusterSettings.parse(read_params()["cluster"], "cluster")
    job.extract(*read_images(tables), read_entry("detectors", features), cluster, out)


if __name__ == "__main__":
    run_stage(extract)
