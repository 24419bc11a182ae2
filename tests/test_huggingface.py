"""Our regions against each library's own prediction."""

from functools import partial

import numpy as np
import pytest
import safetensors.torch
import skimage.data
import standins
import torch
from PIL import Image
from regions import DEFAULTS, assert_equals_the_usual_recipe, assert_same, extract, recipe_of, skip_if_offline

from lat.benchmarks.agreement import agreement
from lat.benchmarks.plain import PlainExtractor
from lat.pipeline.config.params import parse_entry
from lat.pipeline.detectors.base import Detections
from lat.pipeline.extraction import extractor as extractor_module
from lat.pipeline.runtime.errors import LatError

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
FAMILIES = {
    "detr": standins.save_detr,
    "conditional": partial(standins.save_detr, family="ConditionalDetr"),
    "deformable": partial(standins.save_detr, family="DeformableDetr"),
    "rt_detr": standins.save_rt_detr,
    "yolos": standins.save_yolos,
}


@pytest.mark.parametrize("family", FAMILIES)
def test_equals_the_librarys_prediction(family, tmp_path, detector_values, photos):
    FAMILIES[family](tmp_path / family)
    assert_equals_the_usual_recipe(recipe_of(detector_values, weights=tmp_path / family), photos)


@pytest.mark.parametrize("family", FAMILIES)
def test_half_precision_stays_close(family, tmp_path, detector_values, photos, monkeypatch):
    FAMILIES[family](tmp_path / family)
    monkeypatch.setattr(extractor_module, "fastest_dtype", lambda _: torch.bfloat16)
    values, paths = detector_values | {"weights": str(tmp_path / family)}, sorted(photos.iterdir())
    for half, full in zip(*(extract(recipe_of(values, precision=p), paths) for p in ("auto", "float32")), strict=True):
        np.testing.assert_allclose(half.scores, full.scores, atol=0.05)


@pytest.mark.parametrize("device", DEVICES)
def test_default_path_with_real_weights_agrees_with_the_plain_recipe(tmp_path, device):
    skip_if_offline(DEFAULTS["detr"]["weights"], DEFAULTS["detr"]["backbone"])
    recipe = recipe_of(DEFAULTS["detr"])
    paths = {}
    for name, pixels in {"cat": skimage.data.chelsea(), "cup": skimage.data.coffee()}.items():
        Image.fromarray(pixels).save(paths.setdefault(name, tmp_path / f"{name}.png"))
    plain = PlainExtractor(recipe, torch.device("cpu"))
    ours = extract(recipe, paths.values(), device)
    assert (17 in ours[0].labels, 47 in ours[1].labels) == (True, True)  # COCO's cat and cup
    result = agreement(ours, [plain(path) for path in paths.values()])
    assert result["matched"] >= 0.97
    assert result["cosine_mean"] >= 0.99


@pytest.mark.parametrize("backbone", ["timm", "detector"])
def test_regions_do_not_depend_on_batch_neighbours(backbone, detector_values, photos, monkeypatch):
    Image.open(photos / "grey.png").rotate(90).save(photos / "grey2.png")
    recipe = recipe_of(detector_values, **({"backbone": backbone} if backbone == "detector" else {}))
    paths = sorted(photos.iterdir())
    monkeypatch.setitem(extractor_module.IMAGES_PER_BATCH, "cpu", 4)
    for together, path in zip(extract(recipe, paths), paths, strict=True):
        assert_same(together, extract(recipe, [path])[0])


@pytest.mark.parametrize(
    ("threshold", "least", "most", "kept"),
    [(0.7, 0, 100, [2, 0]), (0.95, 0, 100, []), (0.7, 3, 3, [2, 0, 3]), (0.95, 1, 3, [2]), (0.0, 1, 3, [2, 0, 3])],
)
def test_selection(detector_values, threshold, least, most, kept):
    changes = {"threshold": threshold, "min_regions": least, "max_regions": most}
    settings = parse_entry("detectors", "test", detector_values | changes)
    boxes = torch.tensor([[-5.0, 2, 50, 99]] * 4)
    found = settings.select(Detections(boxes, torch.arange(4), torch.tensor([0.75, 0.1, 0.9, 0.4])), (40, 30))
    assert found.labels.tolist() == kept
    assert found.boxes.tolist() == [[0, 2, 40, 30]] * len(kept)


def test_only_thumbnails_get_less_than_the_published_size(detector_values):
    settings = parse_entry("detectors", "test", detector_values)
    sizes = [(256, 256), (500, 333), (480, 640), (4000, 3000)]
    assert [settings.sides(size, 800, 1333)[0] for size in sizes] == [480, 800, 800, 800]


@pytest.mark.parametrize("key", ["class_labels_classifier.bias", "another.head"])
def test_missing_or_extra_weights_are_refused(tmp_path, detector_values, key):
    standins.save_detr(tmp_path)
    tensors = safetensors.torch.load_file(tmp_path / "model.safetensors")
    if tensors.pop(key, None) is None:
        tensors[key] = torch.zeros(1)
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(LatError, match=key):
        extract(recipe_of(detector_values, weights=tmp_path), [])


@pytest.mark.parametrize("size", [(1, 5000), (5000, 2)])
def test_a_thin_strip_gets_regions_inside_it(detector_values, tmp_path, size):
    Image.new("RGB", size, "red").save(tmp_path / "strip.png")
    (regions,) = extract(recipe_of(detector_values), [tmp_path / "strip.png"])
    assert (regions.size, len(regions.boxes)) == (size, 4)
    assert (regions.boxes <= np.array(size * 2) + 1e-3).all()
