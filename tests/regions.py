"""Running a detector, and comparing it with its library's usual recipe."""

import importlib.util
import os
from unittest.mock import patch

import numpy as np
import pytest
import torch

from lat.benchmarks.agreement import agreement
from lat.benchmarks.plain import PlainExtractor
from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import parse_entry, read_params
from lat.pipeline.extraction import extractor as extractor_module
from lat.pipeline.extraction.extractor import Extractor, Recipe

DEFAULTS = read_params(ROOT / "params.yaml")["detectors"]
# Where CI has installed it, its absence must fail and not skip.
HAS_DETECTRON2 = bool(importlib.util.find_spec("detectron2") or os.environ.get("LAT_TEST_DETECTRON2"))
DETECTRON2 = [pytest.mark.detectron2, pytest.mark.skipif(not HAS_DETECTRON2, reason="see environment.yml")]


def needs_detectron2(test):
    return DETECTRON2[0](DETECTRON2[1](test))


def recipe_of(values, **changes):
    values = {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in (values | changes).items()
    }
    return Recipe.fetch(parse_entry("detectors", "test", values))


def extract(recipe, paths, device="cpu"):
    extractor = Extractor(recipe, torch.device(device))
    return extractor(extractor.prepare(path.read_bytes(), path.name) for path in paths)


def assert_same(ours, theirs):
    assert len(ours.boxes) > 0
    assert ours.size == theirs.size
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    np.testing.assert_array_equal(ours.attributes, theirs.attributes)
    np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-4)
    np.testing.assert_allclose(ours.boxes, theirs.boxes, atol=0.02)
    np.testing.assert_allclose(ours.features, theirs.features, atol=0.02, rtol=0.01)


def assert_equals_the_usual_recipe(recipe, photos):
    paths, plain = sorted(photos.glob("*.png")), PlainExtractor(recipe, torch.device("cpu"))
    ours = extract(recipe, paths)
    for regions, path in zip(ours, paths, strict=True):
        assert_same(regions, plain(path))
    return ours


def assert_half_is_close(values, photos):
    """A random network's scores nearly tie, so its best few are looked for among many of the other run's."""
    paths = sorted(photos.glob("*.png"))
    with patch.object(extractor_module, "fastest_dtype", lambda _: torch.bfloat16):
        half = extract(recipe_of(values, precision="auto", min_regions=50, max_regions=50), paths)
    result = agreement(half, extract(recipe_of(values, precision="float32", min_regions=4, max_regions=4), paths))
    assert result["matched"] >= 0.75
    assert result["cosine_median"] >= 0.99


def skip_if_offline(*models):
    """Skips only if the Hub's own client can't get a model, so that a fault of ours still fails the test."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    for model in models:
        repository, _, revision = model.partition("@")
        try:
            hf_hub_download(repository, "config.json", revision=revision)
        except LocalEntryNotFoundError:
            pytest.skip(f"{repository} is not cached, and the Hub can't be reached")
