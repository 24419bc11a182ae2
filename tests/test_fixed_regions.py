"""`annotated` and `grid`: regions that no network chooses."""

import json
import shutil

import miniature
import pytest
import standins
import torch
from PIL import Image
from regions import DEFAULTS, assert_equals_the_usual_recipe, extract, recipe_of

from lat.pipeline.config.settings import ClusterSettings
from lat.pipeline.extraction import job
from lat.pipeline.extraction.extractor import Extractor
from lat.pipeline.runtime.errors import LatError


@pytest.fixture
def annotated(tmp_path, weights):
    standins.write_coco(
        tmp_path / "coco.json", {f"{name}.png": each.size for name, each in standins.photographs().items()}
    )
    changes = {"annotations": tmp_path / "coco.json", "backbone": weights / "backbone", "precision": "float32"}
    return DEFAULTS["annotated"] | changes


def test_coco_boxes_without_crowds(annotated, photos):
    first = assert_equals_the_usual_recipe(recipe_of(annotated), photos)[0]
    assert first.boxes.round().tolist() == [[30, 10, 80, 50], [5, 6, 25, 36]]


def test_boxes_follow_a_resized_copy(annotated, photos):
    Image.open(photos / "grey.png").resize((64, 256)).save(photos / "grey.png")
    assert extract(recipe_of(annotated), [photos / "grey.png"])[0].boxes[0].round().tolist() == [15, 20, 40, 100]


def test_genome_boxes_go_by_name_even_on_identical_files(annotated, photos, tmp_path, pool):
    folder = tmp_path / "genome"
    folder.mkdir()
    for number in (1, 2):
        shutil.copy(photos / "grey.png", folder / f"{number}.png")
    box = {"x": 100, "y": 2, "w": 99, "h": 4}
    records = [
        {"image_id": 1, "objects": [box | {"names": ["Tree "]}, box | {"names": []}]},
        {"image_id": 2, "objects": []},
    ]
    (tmp_path / "objects.json").write_text(json.dumps(records))
    settings = recipe_of(annotated, annotations=tmp_path / "objects.json").settings
    store = job.extract(folder, job.find_images(folder), settings, ClusterSettings(), tmp_path / "store")
    assert (store.classes, store["1.png"].boxes.tolist(), len(store["2.png"].boxes)) == (
        ["tree"],
        [[100, 2, 128, 6]],
        0,
    )

    shutil.copy(photos / "grey.png", folder / "3.png")
    with pytest.raises(LatError, match=r"3\.png: no annotation file lists it"):
        job.extract(folder, job.find_images(folder), settings, ClusterSettings(), tmp_path / "store")


@pytest.mark.parametrize("cells", [1, 2, 4])
def test_grid_cells_equal_pooling_the_feature_map(weights, photos, cells):
    recipe = recipe_of(DEFAULTS["grid"], backbone=weights / "backbone", side=128, cells=cells, precision="float32")
    assert len(assert_equals_the_usual_recipe(recipe, photos)[0].boxes) == cells**2


def test_cocos_and_genomes_boxes_stay_apart_when_their_ids_collide(annotated, tmp_path):
    standins.write_coco(tmp_path / "coco.json", {"COCO_val2014_000000000006.jpg": (96, 72)})
    box = {"x": 1, "y": 2, "w": 9, "h": 9, "names": ["tree"]}
    (tmp_path / "objects.json").write_text(json.dumps([{"image_id": 6, "objects": [box]}]))
    files = [str(tmp_path / name) for name in ("coco.json", "objects.json")]
    extractor = Extractor(recipe_of(annotated, annotations=files), torch.device("cpu"))
    names = ["COCO_val2014_000000000006.jpg", "VG_100K/6.jpg"]
    assert [len(each.boxes) for each in extractor(extractor.prepare(miniature.picture(0), name) for name in names)] == [
        2,
        1,
    ]
