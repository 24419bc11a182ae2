"""OWL-ViT, the Hugging Face encoders and their text towers, against the transformers library's own outputs."""

import numpy as np
import pytest
import standins
import torch
import transformers
from torch.nn import functional
from torch.testing import assert_close
from torchvision.ops import box_iou

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import entry, parse_entry, read_params
from lat.pipeline.config.settings import ClusterSettings
from lat.pipeline.experiment.validation import check_params
from lat.pipeline.extraction.combining import extract_features
from lat.pipeline.extraction.job import find_images
from lat.pipeline.predicting.region_finder import RegionFinder
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.regions import RegionStore
from lat.pipeline.words.phrases import counting_phrases, question_phrases

CPU = torch.device("cpu")
PHOTO = standins.photographs()["landscape"]


def params():
    return read_params(ROOT / "params.yaml")


def settings(section, key, **changes):
    return parse_entry(section, key, entry(params(), section, key) | {"precision": "float32"} | changes)


def regions(key, **changes):
    return RegionFinder(settings("detectors", key, **changes), CPU)(PHOTO)


def tower(folder, **changes):
    chosen = settings("embeddings", "siglip", weights=str(folder), **changes)
    return chosen.load(chosen.fetch(), CPU)


def pixels(folder):
    return transformers.AutoImageProcessor.from_pretrained(folder)(images=PHOTO, return_tensors="pt")


def text_vectors(model, folder, texts):
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(
        texts, padding="max_length", max_length=16, return_tensors="pt"
    )
    return functional.normalize(model.get_text_features(tokens["input_ids"]).pooler_output)


@pytest.mark.parametrize("family", ["owlvit", "owlv2"])
@torch.no_grad()
def test_stored_v_gives_the_detectors_logit_for_a_later_text(weights, family):
    folder = weights / family
    model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(folder).eval()
    query = text_vectors(model.base_model, folder, ["teddy cup", "a photo of a teddy cup"]).mean(0)
    feature_map = model.image_embedder(**pixels(folder))[0]
    logits = model.class_predictor(feature_map.flatten(1, 2), query[None, None])[0]
    boxes = model.box_predictor(feature_map.flatten(1, 2), feature_map)
    output = type("Output", (), {"logits": logits, "pred_boxes": boxes})
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    wanted = processor.post_process_object_detection(output, -1, [PHOTO.size[::-1]])[0]["boxes"]

    found = regions("owl", weights=str(folder))
    distances, same = torch.cdist(
        torch.tensor(found.boxes), wanted.clamp(min=0).minimum(torch.tensor(PHOTO.size * 2)), 1
    ).min(1)
    assert len(same) > 20 and distances.max() < 0.01
    ours = found.features.astype(np.float32) @ tower(folder).encode_phrases(["teddy cup"])[0]
    assert_close(torch.tensor(ours), logits[0, same, 0], atol=0.02, rtol=0.01)


def test_owl_labels_from_a_list_and_gives_the_number_of_regions_asked_for(weights, tmp_path):
    (tmp_path / "names.txt").write_text("cat\ncup\nteddy bear\n")
    found = regions("owl_36", weights=str(weights / "owlvit"), classes=str(tmp_path / "names.txt"))
    logits = (
        found.features.astype(np.float32) @ tower(weights / "owlvit").encode_phrases(["cat", "cup", "teddy bear"]).T
    )
    assert len(found.boxes) == 36
    np.testing.assert_allclose(found.scores, 1 / (1 + np.exp(-logits.max(1))), atol=5e-3)
    np.testing.assert_allclose(logits[np.arange(36), found.labels], logits.max(1), atol=1e-2)


def test_max_overlap_drops_the_worse_of_two_boxes(weights):
    def most_overlap(limit):
        boxes = torch.tensor(regions("owl", weights=str(weights / "owlvit"), max_overlap=limit).boxes)
        inside = boxes[(boxes[:, :2] > 0).all(1) & (boxes[:, 2:] < torch.tensor(PHOTO.size)).all(1)]  # not clipped
        return box_iou(inside, inside).triu(1).max()

    assert most_overlap(0.05) <= 0.05 < most_overlap(1.0)


@pytest.mark.parametrize("family", ["siglip", "clip", "dinov2"])
@torch.no_grad()
def test_an_encoder_gives_its_own_vector_for_the_image_and_others_for_cells_and_crops(weights, family):
    folder = weights / family
    model = transformers.AutoModel.from_pretrained(folder).eval()
    wanted = getattr(model, "get_image_features", model)(**pixels(folder)).pooler_output[0]
    found = regions("siglip", backbone=str(folder), cells=[1, 2])
    assert functional.cosine_similarity(torch.tensor(found.features[0]).float(), wanted, dim=0) > 0.999
    assert found.boxes.tolist()[:3] == [[0, 0, 180, 120], [0, 0, 90, 60], [90, 0, 180, 60]]
    assert len(np.unique(found.features, axis=0)) == 5
    crops = regions("detr", weights=str(weights / "detr"), backbone=str(folder), min_regions=3, max_regions=3)
    assert crops.features.shape == (3, len(wanted))


@torch.no_grad()
def test_a_siglip_cell_is_the_pooling_head_on_that_cells_patches(weights):
    model = transformers.AutoModel.from_pretrained(weights / "siglip").eval().vision_model
    patches = model(**pixels(weights / "siglip")).last_hidden_state.unflatten(1, (8, 8))
    wanted = model.head(patches[:, :4, 4:].flatten(1, 2))[0]
    top_right = regions("siglip", backbone=str(weights / "siglip"), cells=2).features[1]
    assert functional.cosine_similarity(torch.tensor(top_right).float(), wanted, dim=0) > 0.999


@pytest.mark.parametrize("family", ["siglip", "clip"])
@torch.no_grad()
def test_a_phrase_gets_the_towers_vector_whatever_its_neighbours(weights, family):
    folder, texts = weights / family, ["how many cats are there in the cup", "cat", "teddy bear"]
    model = transformers.AutoModel.from_pretrained(folder).eval()
    wanted = torch.cat([text_vectors(model, folder, [text]) for text in texts])
    assert_close(torch.tensor(tower(folder).encode_phrases(texts)), wanted, atol=1e-4, rtol=0)
    fast = torch.tensor(tower(folder, precision="auto").encode_phrases(texts))
    assert functional.cosine_similarity(fast, wanted).min() > 0.99


def test_combined_features_keep_each_sources_dot_products(weights, photos, tmp_path, pool):
    values = params()
    values["detectors"]["owl"]["weights"] = values["embeddings"]["owl"]["weights"] = str(weights / "owlvit")
    values["detectors"]["siglip"]["backbone"] = values["embeddings"]["siglip"]["weights"] = str(weights / "siglip")

    def likeness(key):
        features, words = (parse_entry(each, key, entry(values, each, key)) for each in ("detectors", "embeddings"))
        extract_features(photos, find_images(photos), features, ClusterSettings(), tmp_path / key)
        stored = RegionStore(tmp_path / key)["grey.png"]
        np.testing.assert_array_equal(RegionFinder(features, CPU)(photos / "grey.png").labels, stored.labels)
        return stored.features.astype(np.float32) @ words.load(words.fetch(), CPU).encode_phrases(["cat"])[0]

    np.testing.assert_allclose(likeness("owl_siglip"), np.r_[likeness("owl"), likeness("siglip")], atol=1e-4)


@pytest.mark.parametrize(
    ("features", "words", "model", "message"),
    [
        ("detr", "minilm", "vqa_open", "must name the same vision-language model"),
        ("siglip", "owl", "caption_open", "must name the same vision-language model"),
        ("owl_siglip", "siglip", "vqa_open", "must name the same vision-language model"),
        ("siglip", "siglip", "count_open", "Select `features: owl` and `words: owl`"),
    ],
)
def test_features_and_words_with_no_shared_space_are_refused(monkeypatch, features, words, model, message):
    monkeypatch.chdir(ROOT)
    with pytest.raises(LatError, match=message):
        check_params(params() | {"features": features, "words": words, "train": [model]})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("windows", ["window", "window", "window"]),
        ("How many red cars are parked in the photo?", ["car", "red car", "red car parked"]),
        ("How many legs does the cow have?", ["leg", "leg", "leg"]),
        ("How many different kinds of fruit can you see?", ["fruit", "fruit", "fruit"]),
        ("How many are wearing hats?", ["person", "person", "person wearing hats"]),
        ("slices of pizza", ["slice of pizza"] * 3),
    ],
)
def test_what_is_counted(text, wanted):
    assert counting_phrases(text)[1:] == wanted


def test_a_question_that_asks_no_count_has_only_its_own_phrase():
    assert question_phrases("What's the number of the bus?") == ["what's the number of the bus"] * 4
