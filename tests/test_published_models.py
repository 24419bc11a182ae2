"""The entries of params.yaml against the papers and their public code."""

from pathlib import Path

import pytest
import torch
from test_models import Subject, architectures

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.training.settings import parse_model, read_model

PARAMS = read_params(ROOT / "params.yaml")


@pytest.mark.parametrize("key", [key for key in PARAMS["models"] if "_lat" in key and key != "count_lat"])
def test_the_two_of_a_pair_differ_in_lat_alone(key):
    plain = key.replace("caption_lat", "caption_updn").replace("_lat", "")
    assert read_model(PARAMS, key).model_dump() == read_model(PARAMS, plain).model_dump() | {"lat": True}
    assert not read_model(PARAMS, plain).lat


@pytest.mark.parametrize(
    ("key", "changes", "outputs", "millions"),
    [
        ("updn", {"activation": "relu"}, 3129, 18.9),
        ("ban", {}, 3129, 78.7),
        ("murel", {}, 3000, 51.3),
        ("mcan", {}, 3129, 51.6),
        ("caption_updn", {}, 9488, 52.1),
    ],
)
def test_published_sizes_have_as_many_parameters_as_the_public_code(key, changes, outputs, millions):
    settings = parse_model(key, read_model(PARAMS, key).model_dump() | changes)
    task = settings.make_task()
    task.outputs = [""] * outputs
    with torch.device("meta"):
        model = settings.make_model(2048, 300, task.sizes(0))
    assert round(sum(parameter.numel() for parameter in model.parameters()) / 1e6, 1) == millions


ON_BOTH, ON_REGIONS = {"regions", "words"}, {"regions"}
# The table of docs/asking.md.
SHOWN = dict.fromkeys(["count_sum", "count_detect", "count_lat", "ban", "mcan", "murel"], ON_BOTH)
SHOWN |= dict.fromkeys(
    ["updn", "captioner", "mutan", "mcb", "counter_net", "irlc", "count_open", "vqa_open"], ON_REGIONS
)
SHOWN |= {name: set() for name in ("rcn", "deeper_lstm", "count_ensemble", "count_question", "vqa_question")}
SHOWN["caption_open"] = set()


@pytest.mark.parametrize("key", [*architectures(), "count_detect"])
def test_each_model_shows_the_attention_that_the_docs_promise(key):
    subject = Subject(key).warmed()
    shown = subject.task.attention(subject.model, subject.batch([3, 0, 12], [5, 2, 1]), ["a cat"] * 3)
    assert set(shown) == SHOWN[Path(subject.settings.source).stem]
