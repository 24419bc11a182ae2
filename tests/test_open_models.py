"""count_open, vqa_open, caption_open and `lat count`."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from batches import D, random_batch, with_tokens
from PIL import Image
from torch.testing import assert_close
from typer.testing import CliRunner

import lat
from lat.models.caption_open import CaptionOpen
from lat.models.count_open import CountOpen
from lat.models.layers.decoding import beam_search, next_word
from lat.models.layers.likeness import Centre
from lat.models.vqa_open import VqaOpen
from lat.pipeline.metrics.consensus import consensus_captions
from lat.pipeline.predicting.numbered_boxes import place_badges
from lat.pipeline.runtime.errors import LatError
from lat.stages.cli import app


def scene(*boxes):
    """One question. Each box is (its logit for the thing, that for its best class, its cell of a 10x10 grid)."""
    logits, class_logits, cells = torch.tensor(boxes, dtype=torch.float32).T
    features = torch.zeros(1, len(boxes), D)
    features[0, :, 0], features[0, :, 1] = logits, 30
    places = torch.stack([cells % 10 / 10 + 0.05, cells // 10 / 10 + 0.05], dim=1)
    sizes = torch.tensor([0.08, 0.08, 0.0064]).expand(len(boxes), -1)
    return replace(
        random_batch([len(boxes)], [3]),
        features=features,
        boxes=torch.cat([places, sizes], dim=1)[None],
        scores=class_logits.sigmoid()[None],
        phrases=torch.eye(D)[0].expand(1, 4, D),
    )


BACKGROUND = [(-8, -2, cell) for cell in range(90, 100)]


@pytest.mark.parametrize("count", [1, 2, 3, 7, 30])
def test_untrained_it_counts_the_clear_boxes_once_each(count):
    things, duplicates = ([(logit, logit, cell) for cell in range(count)] for logit in (-0.5, -1.5))
    batch = replace(scene(*things, *duplicates, *BACKGROUND), shown={})
    assert CountOpen.untrained(D)(batch).argmax() == count
    assert set(batch.shown["regions"][0][0].topk(count).indices.tolist()) == set(range(count))


def test_what_is_absent_gets_0_whatever_training_has_done():
    model, absent = CountOpen.untrained(D), scene(*((-5, -1, cell) for cell in range(20)))
    assert model(absent).argmax() == 0
    with torch.no_grad():
        model.prior_rule[0, 0] = -20  # as if no training answer had been 0
    assert model(absent).argmax() == 0
    assert_close(model(absent).exp().sum(), torch.tensor(1.0))


def test_centre_holds_the_mean_of_the_real_vectors_of_training():
    centre, vectors, mask = Centre(3), torch.randn(6, 4, 3), torch.rand(6, 4) < 0.6
    for part in (slice(0, 1), slice(1, 6)):
        centre(vectors[part], mask[part])
    centred = centre.eval()(vectors + 1, mask)
    assert_close(centred[mask], torch.nn.functional.normalize(vectors[mask] + 1 - vectors[mask].mean(0)))
    assert not centred[~mask].any()


def showing(texts, batch):
    """Each image's regions are all the vector of one text."""
    return replace(batch, features=texts[:, None].expand(-1, batch.region_mask.shape[1], -1))


def test_untrained_vqa_answers_with_the_text_that_the_picture_is_like():
    torch.manual_seed(0)
    answers = torch.eye(D)[:5]
    batch = replace(showing(answers[[3, 0, 4]], random_batch([2, 3, 1], [3, 3, 3])), answers=answers)
    assert VqaOpen(D, D, 0, 5, width=8).eval()(batch).argmax(1).tolist() == [3, 0, 4]


def test_a_word_gains_its_likeness_only_until_it_is_said():
    torch.manual_seed(0)
    batch = replace(with_tokens(random_batch([2], [1]), D), words=torch.eye(D)[None])
    decoder = CaptionOpen(D, D, D, width=8).eval()(showing(torch.eye(D)[[6]], batch))
    first, state = next_word(decoder, torch.tensor([[0]]), decoder.start(1))
    after_other, after_itself = (next_word(decoder, torch.tensor([[said]]), state)[0] for said in (2, 6))
    assert min(first[0, 0, 6], after_other[0, 0, 6]) > after_itself[0, 0, 6] + 1


class Scripted:
    """Writes one of a few captions, each with its own probability. They differ in their first token."""

    def __init__(self, captions, probs, images=1):
        self.captions, self.probs, self.images = captions, probs, images
        self.table = torch.full((20, 20), 1e-12)
        for caption, prob in zip(captions, probs, strict=True):
            self.table[0, caption[0]] = prob
            self.table[caption, [*caption[1:], 0]] = 1

    def start(self, captions):
        return [torch.zeros(self.images, captions, 1)]

    def keep(self, images):
        return Scripted(self.captions, self.probs, len(images))

    def embed(self, tokens):
        return tokens

    def step(self, tokens, state):
        return tokens, state

    def logits(self, tokens):
        return self.table[tokens].log()


def test_consensus_prefers_what_most_samples_share_to_the_likeliest_caption():
    decoder = Scripted([[5, 6], [10, 15, 16, 17], [11, 15, 16, 17], [12, 15, 16, 17]], [0.28, 0.24, 0.24, 0.24], 11)
    likeliest = beam_search(decoder, 3, 6)[0]
    chosen = consensus_captions(decoder, likeliest, samples=64)
    assert likeliest[0].tolist() == [5, 6, 0, 0, 0, 0]
    assert chosen[0, 1:].tolist() == [15, 16, 17, 0, 0]
    assert (chosen == chosen[0]).all()  # whatever an image's place in the batch


@pytest.mark.parametrize("model", ["count_open", "vqa_open", "caption_open"])
def test_a_photograph_gives_the_answer_that_its_stored_regions_gave(open_project, model):
    results = open_project.path / "results" / model
    predictor = lat.load(results / "checkpoint")
    for example in json.loads((results / "predictions/details.json").read_text())["gallery"]:
        path = open_project.path.parent / "data" / example["image"]
        found = predictor.ask(path, example["question"]) if example["question"] else predictor.caption(path)
        assert found.answer == example["answer"]
        np.testing.assert_allclose(found.region_weights or 0, example["region_weights"] or 0, atol=0.05)


def test_a_trained_counter_takes_any_subject_and_gives_that_many_boxes(open_project, photos):
    found = lat.load(open_project.path / "results/count_open/checkpoint").ask(
        photos / "grey.png", "How many red unicorns?"
    )
    assert (found.counted_class, len(found.counted)) == ("red unicorn", found.answer)


def count(weights, *arguments):
    return CliRunner().invoke(app, ["count", *map(str, arguments), "--weights", str(weights / "owlvit")])


def test_the_command_and_python_agree_on_one_photograph(weights, photos, tmp_path):
    found = lat.count(Image.open(photos / "portrait.png"), "cats", weights=str(weights / "owlvit"))
    record = json.loads(
        count(weights, photos / "portrait.png", "cats", "--json", "--figure", tmp_path / "f.png").stdout
    )
    assert (record["answer"], record["boxes"]) == (found.answer, found.boxes)
    assert found.answer == len(found.boxes) == len(found.scores) > 0
    assert count(weights, photos / "portrait.png", "cats").stdout == f"{found.answer}\n"
    assert Image.open(tmp_path / "f.png").height > 1000


def test_a_folder_gives_a_row_for_each_image_and_thing_and_names_what_it_cannot_read(weights, photos):
    wanted = lat.count(photos, ["cats", "=cups"], weights=str(weights / "owlvit"))
    (photos / "broken.jpg").write_bytes(b"no")
    done = count(weights, photos, "cats", "=cups", "--csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert "broken.jpg can't be read" in str(done.exception)
    assert [int(row["answer"]) for row in rows] == [each.answer for each in wanted]
    assert [(row["image"], row["thing"]) for row in rows[:2]] == [("grey.png", "cats"), ("grey.png", "'=cups")]


@pytest.mark.parametrize(("things", "message"), [([], "Name something"), ("?", "1 to 100 words")])
def test_nothing_to_count_is_refused(photos, things, message):
    with pytest.raises(LatError, match=message):
        lat.count(photos / "grey.png", things)


def test_the_numbers_of_crowded_boxes_stay_apart_and_inside_the_picture():
    boxes = np.array([[300, 0, 310, 40]]) + np.random.default_rng(0).uniform(0, 20, (40, 1))
    centres = place_badges(boxes, (640, 480), radius=12)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + 100 * np.eye(40)
    assert distances.min() >= 24
    assert (centres >= 12).all() and (centres <= [628, 468]).all()
