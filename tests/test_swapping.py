"""One setting swaps the detector or the words, through to metrics, under real DVC and on stand-in weights."""

import json
import subprocess
import sys

import numpy as np
import pytest
import standins
import torch
from dag import Project
from regions import DEFAULTS, DETECTRON2, assert_same, needs_detectron2

from lat.pipeline.store.base import Store
from lat.pipeline.store.regions import RegionStore


@pytest.fixture(scope="module")
def project(tmp_path_factory, weights):
    top = Project(tmp_path_factory.mktemp("swapping"))
    standins.write_vqa_folder(top.path / "data", per_split=2)
    random, ids = np.random.default_rng(0), (1, 2, 101, 102, 201, 202)
    lines = [standins.tsv_line(number, standins.random_regions(random, 3), lxmert=True) for number in ids]
    (top.path / "features.tsv").write_text("".join(lines))
    (top.path / "classes.txt").write_text("\n".join(standins.CLASSES))
    (top.path / "glove.txt").write_text("how 1 0 2\ncats 0 1 1\ncat 0 2 1\nattributes 3 1 1\nclasses 1 1 0\n")
    top.run("lat", "init", "project", "--data", "data")
    project = Project(top.path / "project")
    project.set(
        {
            **{
                f"detectors.{key}.backbone": str(weights / "backbone")
                for key in ("yolo", "centernet", "annotated", "grid")
            },
            **{"features": "detr", "words": "minilm", "train": ["count_lat"]},
            "detectors.imported.files": [str(top.path / "features.tsv")],
            "detectors.imported.classes": str(top.path / "classes.txt"),
            **{f"embeddings.{key}.weights": str(top.path / "glove.txt") for key in ("glove", "glove_attributes")},
            **{f"embeddings.{key}.width": 3 for key in ("glove", "glove_attributes")},
            "models.count_lat.epochs": 1,
            "models.count_lat.width": 4,
        }
    )
    project.set({"features": "imported", "words": "onehot_shared"})
    Project(project.path, warm=False).stages_run()  # this one run starts a real Python for every stage
    return project


def assert_runs(project, checkpoints, features, words):
    if features not in ("annotated", "grid", "imported"):
        project.set({f"detectors.{features}.{key}": value for key, value in checkpoints(features).items()})
    project.set({"dataset": "data"})
    assert "train@count_lat" in project.stages_run("exp", "run", "-S", f"features={features}", "-S", f"words={words}")
    regions = Store(project.path / "data/regions.zarr")
    assert regions.provenance["settings"]["source"] == DEFAULTS[features]["source"]
    assert regions.read("offsets")[-1] > 0
    config = json.loads((project.path / "results/count_lat/checkpoint/config.json").read_text())
    assert config["regions"] == regions.provenance
    assert np.isfinite(json.loads((project.path / "results/count_lat/metrics.json").read_text())["test"]["rmse"])


@pytest.mark.parametrize(
    ("features", "words"),
    [
        ("yolo", "glove"),
        ("centernet", "glove"),
        ("annotated", "onehot_shared"),
        ("grid", "glove"),
        ("imported", "onehot_separate"),
    ],
)
def test_swapping(project, checkpoints, features, words):
    assert_runs(project, checkpoints, features, words)


@needs_detectron2
@pytest.mark.parametrize(
    ("features", "words"), [("frcnn", "glove"), ("frcnn_vg", "glove"), ("genome36", "glove_attributes")]
)
def test_swapping_with_detectron2(project, checkpoints, features, words):
    assert_runs(project, checkpoints, features, words)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize(
    "features",
    [
        *("detr", "yolo", "centernet", "annotated", "grid"),
        *(pytest.param(key, marks=DETECTRON2) for key in ("frcnn", "frcnn_vg", "genome36")),
    ],
)
def test_dask_workers_on_gpus_give_the_cpus_regions(project, checkpoints, detector_values, features, monkeypatch):
    own = {"detr": detector_values, "annotated": {}, "grid": {}}
    values = (own[features] if features in own else checkpoints(features)) | {"precision": "float32"}
    project.set({f"detectors.{features}.{key}": value for key, value in values.items()})
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "0")
    stores = []
    for device in ("cuda", "cpu"):
        monkeypatch.setenv("LAT_CACHE", str(project.path.parent / f"pool_{device}"))
        if device == "cpu":
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        project.run("python", "-m", "lat.stages.extract", features, "data/tables", out := f"../{device}.zarr")
        stores.append(RegionStore(project.path / out))
        assert stores[-1].provenance["computed_with"][0].startswith(device)
    assert stores[0].offsets.tolist() == stores[1].offsets.tolist()
    for row in np.flatnonzero(np.diff(stores[0].offsets)):
        assert_same(*(store.at(row) for store in stores))


def test_the_demo_is_labelled_as_generated_wherever_its_scores_appear(project):
    project.set({"dataset": "demo", "datasets.demo.scenes": 6, "features": "annotated", "words": "onehot_shared"})
    assert "generated_val/rmse" in project.run("dvc", "repro")
    assert "The data is generated" in (project.path / "report/scores.md").read_text()
    assert "test.generated" in project.run("dvc", "metrics", "show")
    assert set(Store(project.path / "data/regions.zarr").provenance["classes"]) <= {
        "person",
        "cat",
        "cup",
        "motorcycle",
    }


@needs_detectron2
def test_torch_loads_after_pyarrow():
    """A process keeps the first C++ runtime that it loads, and the stages import these two in either order."""
    subprocess.run([sys.executable, "-c", "import pyarrow.parquet, torch"], check=True)
