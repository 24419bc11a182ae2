import json
import resource
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from standins import CLASSES, random_regions

from lat.models.count_sum import CountSum
from lat.models.vqa_question import VqaQuestion
from lat.pipeline.evaluation.scoring import evaluate
from lat.pipeline.io.hashing import hash_json
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.regions import write_regions
from lat.pipeline.store.tables import Tables
from lat.pipeline.store.words import write_words
from lat.pipeline.tasks.base import ClassifierSizes
from lat.pipeline.training import recipe
from lat.pipeline.training.checkpoint import load_checkpoint, save_checkpoint
from lat.pipeline.training.loader import Loader
from lat.pipeline.training.settings import parse_model
from lat.pipeline.training.trainer import train
from lat.pipeline.words.text import is_plural, tokenize

VALUES = {"source": "models/count_lat.py", "task": "counting", "lr": 0.02, "batch_size": 8, "epochs": 5, "width": 8}
SETTINGS = parse_model("test", VALUES)
VOCABULARY = ["a", "bear", "cat", "cup", "person", "teddy", "television"]


def make_inputs(folder, threshold=0.7, test_shift=0, change=lambda regions: regions, **word_settings):
    """Forty-one questions on twenty images, some of which have no region."""
    random = np.random.default_rng(0)
    regions = {f"{index}.jpg": change(random_regions(random, index % 5)) for index in range(20)}
    asked = [random.choice(VOCABULARY, random.integers(1, 5)).tolist() for _ in range(41)]
    splits = ["train"] * 25 + ["val"] * 7 + [None] * 2 + ["test"] * 7
    rows = [
        {"source": "vqa", "question_id": index, "image": f"{index * 7 % 20}.jpg", "count_split": split}
        | {"question": " ".join(asked[index])}
        | {"count": split and int(random.integers(4)) + test_shift * (split == "test")}
        for index, split in enumerate(splits)
    ]
    images = {name: hash_json(name) for name in regions}
    provenance = {"classes": [] if regions["1.jpg"].labels is None else CLASSES, "weights_sha256": "0"}
    Tables(folder, images, rows, []).write(folder / "tables")
    write_regions(
        folder / "regions",
        zip(images, images.values(), regions.values(), strict=True),
        provenance | {"settings": {"threshold": threshold}},
    )
    rows_of = {"L": len(provenance["classes"]), "Q": len(VOCABULARY)} | (
        {"A": 2} if "attributes" in word_settings else {}
    )
    tables = {name: random.normal(size=(count, 4)) for name, count in rows_of.items()}
    write_words(folder / "words", tables, VOCABULARY, asked, provenance | {"settings": word_settings})
    return Loader(folder / "tables", folder / "regions", folder / "words", SETTINGS.make_task()), regions, asked, rows


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    loader, _, _, rows = make_inputs(folder)
    return folder, loader, rows, train(SETTINGS, loader, 0, folder)


def test_a_shuffled_epoch_gives_each_example_once_with_its_own_inputs(tmp_path):
    loader, regions, asked, rows = make_inputs(tmp_path)
    seen = []
    for picked, batch in loader.batches(loader.split("train"), 8, np.random.default_rng(1).permutation(25)):
        seen += picked.tolist()
        for k, index in enumerate(picked):
            wanted, real = regions[rows[index]["image"]], batch.region_mask[k]
            (x1, y1, x2, y2), (w, h) = wanted.boxes.T, wanted.size
            boxes = [(x1 + x2) / 2 / w, (y1 + y2) / 2 / h, (y2 - y1) / h, (x2 - x1) / w, (x2 - x1) * (y2 - y1) / w / h]
            words = loader.words.tables["Q"][[VOCABULARY.index(word) for word in asked[index]]]
            np.testing.assert_array_equal(batch.features[k, real].cpu(), wanted.features)
            np.testing.assert_allclose(batch.boxes[k, real].cpu(), np.transpose(boxes), atol=1e-6)
            np.testing.assert_array_equal(batch.labels[k, real].cpu(), loader.words.tables["L"][wanted.labels])
            np.testing.assert_array_equal(batch.words[k, batch.word_mask[k]].cpu(), words)
    assert seen != sorted(seen) == list(range(25))


def test_the_best_val_epoch_is_kept_and_scored(run):
    folder, loader, rows, _ = run
    metrics = evaluate(load_checkpoint(folder / "checkpoint"), loader, folder)
    curve = np.loadtxt(folder / "curves/plots/metrics/val/rmse.tsv", skiprows=1)
    assert curve[:, 0].tolist() == [1, 2, 3, 4, 5]
    assert metrics["val"]["rmse"] == pytest.approx(curve[:, 1].min(), abs=1e-4)

    predictions = json.loads((folder / "predictions/test.json").read_text())
    errors = [each["answer"] - rows[each["question_id"]]["count"] for each in predictions]
    assert len(errors) == 7
    wanted = {"rmse": (sum(error**2 for error in errors) / 7) ** 0.5, "accuracy": 100 * errors.count(0) / 7}
    assert json.loads((folder / "metrics.json").read_text())["test"] == metrics["test"]
    assert metrics["test"].pop("overlap")["images"] == 7  # the questions go round the twenty images
    assert metrics["test"].pop("guesses") == 100  # no question says "how many"
    assert metrics["test"] == pytest.approx(wanted, abs=1e-4)


def test_a_checkpoint_reloads_exactly_and_carries_its_vocabularies(run):
    folder, _, _, model = run
    reloaded = load_checkpoint(folder / "checkpoint")
    torch.testing.assert_close(reloaded.model.state_dict(), model.state_dict(), rtol=0, atol=0, check_device=False)
    assert json.loads((folder / "checkpoint/vocabulary.json").read_text()) == {"words": VOCABULARY, "classes": CLASSES}


@pytest.mark.skipif(torch.cuda.is_available(), reason="only a CPU repeats to the bit")
def test_weights_follow_the_seed_and_never_the_test_answers(run, tmp_path):
    loader = make_inputs(tmp_path, test_shift=9)[0]
    for seed in (0, 1):
        train(SETTINGS, loader, seed, tmp_path / str(seed))
    first, again, other = (
        (folder / "checkpoint/model.safetensors").read_bytes() for folder in (run[0], tmp_path / "0", tmp_path / "1")
    )
    assert first == again != other


def test_a_checkpoint_that_lacks_later_settings_opens_whole(run, tmp_path):
    copy = shutil.copytree(run[0] / "checkpoint", tmp_path / "checkpoint")
    config = json.loads((copy / "config.json").read_text())
    del config["files"]["trained_on.safetensors"]
    (copy / "trained_on.safetensors").unlink()
    (copy / "config.json").write_text(json.dumps(config | {"model": VALUES | {"rank": 11}}))
    old, new = (evaluate(load_checkpoint(path), run[1], tmp_path)["test"] for path in (copy, run[0] / "checkpoint"))
    assert old == {name: new[name] for name in ("rmse", "accuracy", "guesses")}


def test_scoring_trained_questions_is_refused_and_repeats_are_counted(run, tmp_path):
    checkpoint, loader = load_checkpoint(run[0] / "checkpoint"), make_inputs(tmp_path)[0]
    examples = loader.examples
    loader.examples = examples.set_column(4, "count_split", [["test"] * 3 + [None] * 38])
    with pytest.raises(LatError, match="trained on 3 of the 3 questions"):
        evaluate(checkpoint, loader, tmp_path)
    loader.examples = loader.examples.set_column(0, "source", [["genome"] * 41])  # the same numbers, as other ids
    assert evaluate(checkpoint, loader, tmp_path)["test"]["overlap"] == {"images": 3, "questions": 3}


def test_detect_counts_the_class_nearest_to_the_first_plural(tmp_path):
    loader, regions, _, rows = make_inputs(tmp_path)
    train(
        parse_model("test", {key: VALUES[key] for key in list(VALUES)[:5]} | {"source": "models/count_detect.py"}),
        loader,
        0,
        tmp_path,
    )
    model, batch = load_checkpoint(tmp_path / "checkpoint").model, next(loader.batches(loader.split("train"), 25))[1]
    words = torch.stack([batch.classes[0], 3 * batch.classes[2]]).expand(25, -1, -1)
    counts = model(replace(batch, words=words, subjects=torch.ones_like(batch.subjects)))
    assert counts.tolist() == [(regions[row["image"]].labels == 2).sum() for row in rows[:25]]
    assert [word for word in tokenize("Does this bus's glass show women, cats or people?") if is_plural(word)] == [
        "women",
        "cats",
        "people",
    ]


def test_other_features_are_refused(run, tmp_path):
    with pytest.raises(LatError, match="threshold differs"):
        evaluate(load_checkpoint(run[0] / "checkpoint"), make_inputs(tmp_path, threshold=0.5)[0], tmp_path)


def test_a_checkpoint_can_name_only_our_models(run, tmp_path):
    copy = shutil.copytree(run[0] / "checkpoint", tmp_path / "checkpoint")
    config = json.loads((copy / "config.json").read_text())
    config["model"]["source"] = "models/../stages/cli.py"
    (copy / "config.json").write_text(json.dumps(config))
    with pytest.raises(LatError, match="Valid choices"):
        load_checkpoint(copy)


def test_divergence_stops_with_the_step(run, tmp_path):
    with pytest.raises(LatError, match=r"step \d+ of epoch 1"):
        train(parse_model("test", VALUES | {"lr": 1e30}), run[1], 0, tmp_path)
    assert not (tmp_path / "checkpoint").exists()


def test_a_label_with_its_attribute_is_the_mean_of_the_two(tmp_path):
    loader, regions, _, rows = make_inputs(
        tmp_path, change=lambda r: replace(r, attributes=r.labels % 2), attributes=True
    )
    _, batch = next(loader.batches(loader.split("train"), 2))
    wanted, tables = regions[rows[1]["image"]], loader.words.tables
    phrases = (tables["L"][wanted.labels] + tables["A"][wanted.attributes]) / 2
    np.testing.assert_allclose(batch.labels[1, batch.region_mask[1]].cpu(), phrases)


def test_regions_without_labels_train_only_models_without_l(tmp_path):
    loader = make_inputs(tmp_path, change=lambda regions: replace(regions, labels=None, scores=None))[0]
    with pytest.raises(LatError, match=r"needs L.*classifier"):
        train(SETTINGS, loader, 0, tmp_path)
    train(parse_model("test", VALUES | {"source": "models/count_question.py"}), loader, 0, tmp_path)
    assert list(evaluate(load_checkpoint(tmp_path / "checkpoint"), loader, tmp_path)) == ["val", "test"]


@pytest.mark.parametrize("learned", ["shared", "separate"])
def test_one_hot_words_are_projected_by_matrices_that_are_learned(tmp_path, learned):
    loader = make_inputs(tmp_path, learned=learned)[0]
    train(SETTINGS, loader, 0, tmp_path)
    network = load_checkpoint(tmp_path / "checkpoint").model.to(loader.device)
    for_words = network.words.detach().cpu()
    for_labels = for_words if learned == "shared" else network.label_words.detach().cpu()
    assert not np.allclose(for_words, loader.words.tables["Q"])
    assert torch.equal(for_words, for_labels) == (learned == "shared")

    seen = []
    network.model.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    network(next(loader.batches(loader.split("train"), 25))[1])
    (batch,), one_hot = seen, torch.eye(len(VOCABULARY))
    phrases = [["person"], ["cat"], ["teddy", "bear"], ["television"], ["cup"]]
    classes = torch.stack([one_hot[[VOCABULARY.index(word) for word in words]].mean(0) for words in phrases])
    torch.testing.assert_close(batch.words.cpu(), one_hot[batch.word_ids.cpu()] @ for_words)
    torch.testing.assert_close(batch.labels.cpu(), classes[batch.label_ids.cpu()] @ for_labels)
    torch.testing.assert_close(batch.classes.cpu(), classes @ for_labels)


def test_detect_runs_on_one_hot_words(tmp_path):
    loader = make_inputs(tmp_path, learned="shared")[0]
    settings = parse_model(
        "test", {key: VALUES[key] for key in list(VALUES)[:5]} | {"source": "models/count_detect.py"}
    )
    train(settings, loader, 0, tmp_path)
    assert "rmse" in evaluate(load_checkpoint(tmp_path / "checkpoint"), loader, tmp_path)["test"]


def test_validation_runs_in_float32_as_evaluation_does(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "fastest_dtype", lambda _: torch.bfloat16)
    loader, in_half = make_inputs(tmp_path)[0], {True: set(), False: set()}
    forward = CountSum.forward

    def watched(model, batch):
        in_half[model.training].add(torch.is_autocast_enabled(loader.device.type))
        return forward(model, batch)

    monkeypatch.setattr(CountSum, "forward", watched)
    settings = parse_model(
        "test", VALUES | {"source": "models/count_sum.py", "task": "count_classes", "precision": "auto"}
    )
    loader.task = settings.make_task()
    train(settings, loader, 0, tmp_path)
    assert in_half == {True: {True}, False: {False}}


def test_a_score_that_never_changes_keeps_the_last_epoch(tmp_path, monkeypatch):
    loader = make_inputs(tmp_path)[0]
    monkeypatch.setattr(loader.task, "validate", lambda *_: {"rmse": 1.0})
    train(SETTINGS, loader, 0, tmp_path)
    assert load_checkpoint(tmp_path / "checkpoint").config["training"]["epoch"] == 5


def test_a_full_disk_while_saving_is_one_message_and_keeps_the_old_checkpoint(run, tmp_path):
    old = shutil.copytree(run[0] / "checkpoint", tmp_path / "checkpoint")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(LatError, match=r"checkpoint could not be written.*Free some space"):
            save_checkpoint(old, run[3], SETTINGS, run[1], {}, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [old]
    load_checkpoint(old)


def test_a_model_with_its_arguments_in_another_order_is_refused(monkeypatch):
    def swapped(self, feature_width, word_width, answers, vocabulary): ...

    settings = parse_model("test", VALUES | {"source": "models/vqa_question.py", "task": "vqa"})
    monkeypatch.setattr(VqaQuestion, "__init__", swapped)
    with pytest.raises(LatError, match=r"gives a model \(feature_width, word_width, vocabulary, answers\)"):
        settings.make_model(8, 8, ClassifierSizes(vocabulary=5, answers=3))
