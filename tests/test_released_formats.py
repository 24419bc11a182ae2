"""Stores and checkpoints that LAT 0.2.0 wrote (format version 1), with the outputs and predictions that it gave."""

import json
import shutil
from pathlib import Path

import pytest

import lat
from lat.pipeline.evaluation.scoring import evaluate
from lat.pipeline.store.summary import summarise
from lat.pipeline.training.checkpoint import load_checkpoint
from lat.pipeline.training.loader import Loader


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    shutil.unpack_archive(Path(__file__).parent / "fixtures/lat-0.2.0.zip", folder := tmp_path_factory.mktemp("old"))
    return folder


def test_its_stores_open_whole(released):
    assert summarise(released / "regions")["images"] == 40
    assert summarise(released / "words")["questions"] == 80
    assert lat.open_store(released / "regions")[5].features.shape == (5, 6)


@pytest.mark.parametrize(
    "model", ["count_sum", "count_sum_onehot", "count_lat", "updn_lat", "mcaoan_lat", "caption_lat"]
)
def test_its_checkpoints_give_the_same_predictions(released, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))  # no Java
    expected = json.loads((released / "results" / model / "expected.json").read_text())
    checkpoint = load_checkpoint(released / "results" / model / "checkpoint")
    loader = Loader(
        released / "tables", released / "regions", released / expected["words"], checkpoint.settings.make_task()
    )
    evaluate(checkpoint, loader, tmp_path)
    assert json.loads((tmp_path / "predictions/test.json").read_text()) == expected["predictions"]
    if "output" in expected:
        output = checkpoint.model(next(loader.batches(loader.split("test"), 12))[1])
        assert output.flatten().tolist()[:120] == pytest.approx(expected["output"], abs=1e-3)
