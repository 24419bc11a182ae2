import pickle

import numpy as np
import pytest
import standins
import torch
from hypothesis import given
from hypothesis import strategies as st
from regions import (
    DEFAULTS,
    HAS_DETECTRON2,
    assert_equals_the_usual_recipe,
    assert_same,
    extract,
    needs_detectron2,
    recipe_of,
)
from torchvision import ops

from lat.benchmarks.standins import save_frcnn
from lat.pipeline.detectors.detectron import config_path
from lat.pipeline.detectors.genome import surviving_scores
from lat.pipeline.detectors.networks.roi_align import roi_align
from lat.pipeline.extraction import extractor
from lat.pipeline.runtime.errors import LatError


def random_boxes(count, low, high):
    return (torch.rand(count, 2, 2) * (high - low) + low).sort(dim=1).values.flatten(1)


@given(st.integers(0, 999), st.sampled_from([1, 2]), st.sampled_from([4, 14]))
def test_roi_align_equals_torchvisions(seed, step, bins):
    torch.manual_seed(seed)
    feature_map, boxes = torch.randn(3, 20, 33), random_boxes(9, -3, 36)
    boxes[0, 2:] = boxes[0, :2]
    wanted = ops.roi_align(feature_map[None], [boxes], bins, sampling_ratio=0, aligned=True)[:, :, ::step, ::step]
    torch.testing.assert_close(roi_align(feature_map, boxes, bins, step), wanted, atol=1e-4, rtol=0)


@given(st.integers(0, 999))
def test_suppressing_all_classes_at_once_equals_one_at_a_time(seed):
    torch.manual_seed(seed)
    boxes, scores, wanted = random_boxes(25, 0, 50), torch.rand(25, 4), torch.zeros(25)
    for column in scores.T:
        for box in ops.nms(boxes, column, 0.3):
            wanted[box] = max(wanted[box], column[box])
    torch.testing.assert_close(surviving_scores(boxes, scores), wanted)


@pytest.mark.skipif(HAS_DETECTRON2, reason="it is installed")
@pytest.mark.parametrize("key", ["frcnn", "genome36"])
def test_without_detectron2_the_message_gives_the_command(key):
    with pytest.raises(LatError, match=r"make conda && conda activate"):
        recipe_of(DEFAULTS[key])


@needs_detectron2
@pytest.mark.parametrize("key", ["frcnn", "frcnn_vg", "genome36"])
def test_own_region_features_equal_the_librarys(key, checkpoints, photos):
    found = assert_equals_the_usual_recipe(recipe_of(DEFAULTS[key] | checkpoints(key)), photos)
    assert {each.features.shape for each in found} == {(36 if key == "genome36" else 4, 2048)}


@needs_detectron2
@pytest.mark.parametrize("key", ["frcnn", "genome36"])
def test_half_precision_stays_close(key, checkpoints, photos, monkeypatch):
    monkeypatch.setattr(extractor, "fastest_dtype", lambda _: torch.bfloat16)
    values = DEFAULTS[key] | checkpoints(key)
    (half,), (full,) = (extract(recipe_of(values, precision=p), [photos / "grey.png"]) for p in ("auto", "float32"))
    overlap, match = ops.box_iou(torch.tensor(full.boxes), torch.tensor(half.boxes)).max(1)
    cosines = torch.cosine_similarity(torch.tensor(full.features).float(), torch.tensor(half.features).float()[match])
    assert overlap.median() > 0.9
    assert cosines.median() > 0.99


@needs_detectron2
@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("COCO-Detection/faster_rcnn_R_101_C4_3x", False),
        ("COCO-Detection/faster_rcnn_R_101_FPN_3x", True),
        ("COCO-InstanceSegmentation/mask_rcnn_R_50_C4_1x", True),
        ("COCO-Detection/retinanet_R_50_FPN_1x", False),
        ("Misc/cascade_mask_rcnn_R_50_FPN_1x", False),
    ],
)
def test_any_config_equals_the_librarys_prediction(name, own, tmp_path, photos, weights):
    config = standins.small_config(tmp_path / "config.yaml", name)
    save_frcnn(tmp_path / "model.pkl", config)
    values = DEFAULTS["frcnn"] | {"threshold": 0.05, "max_regions": 4, "precision": "float32"}
    backbone = "detector" if own else weights / "backbone"
    assert_equals_the_usual_recipe(
        recipe_of(values, config=config, weights=tmp_path / "model.pkl", backbone=backbone), photos
    )
    (tmp_path / "model.pkl").unlink()


@needs_detectron2
def test_a_python_config_equals_its_yaml_twin(tmp_path, photos):
    twins = [config_path(f"COCO-InstanceSegmentation/mask_rcnn_R_50_FPN_1x.{kind}") for kind in ("yaml", "py")]
    save_frcnn(tmp_path / "model.pkl", twins[0])
    values = DEFAULTS["frcnn"] | {
        "weights": tmp_path / "model.pkl",
        "threshold": 0.05,
        "max_regions": 4,
        "precision": "float32",
    }
    assert_same(*(extract(recipe_of(values, config=config), [photos / "grey.png"])[0] for config in twins))


@needs_detectron2
def test_wrong_weights_or_classes_are_refused(checkpoints, tmp_path):
    values = DEFAULTS["frcnn"] | checkpoints("frcnn")
    with open(values["weights"], "rb") as file:  # noqa: PTH123
        content = pickle.load(file)
    content["model"]["spare.weight"] = content["model"].pop("roi_heads.res5.0.conv1.weight")
    content["model"]["roi_heads.box_predictor.cls_score.bias"] = np.zeros(3, np.float32)
    (tmp_path / "odd.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(LatError, match=r"1 missing \(roi_heads.*1 extra \(spare.*1 of another shape"):
        extract(recipe_of(values, weights=tmp_path / "odd.pkl"), [])
    (tmp_path / "two.txt").write_text("cat\ndog\n")
    with pytest.raises(LatError, match="80 classes, but 2 names"):
        extract(recipe_of(values, classes=tmp_path / "two.txt"), [])
