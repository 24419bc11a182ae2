"""A model's entry with `start`, the model card, and checkpoints on the Hugging Face Hub."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard, constants
from standins import CLASSES, random_regions

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import parse_entry, read_params
from lat.pipeline.evaluation.scoring import evaluate
from lat.pipeline.experiment.input_files import write_input_files
from lat.pipeline.experiment.start_check import check_start
from lat.pipeline.io.hashing import hash_file, hash_json
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.regions import write_regions
from lat.pipeline.store.tables import Tables
from lat.pipeline.store.words import Phrases, write_words
from lat.pipeline.training.checkpoint import load_checkpoint
from lat.pipeline.training.distributed import World
from lat.pipeline.training.finding import find_checkpoint
from lat.pipeline.training.inference import predict
from lat.pipeline.training.loader import Loader
from lat.pipeline.training.settings import read_model
from lat.pipeline.training.trainer import Run, train
from lat.pipeline.words.phrases import answer_phrase
from lat.pipeline.words.text import label_words, tokenize

PARAMS = read_params(ROOT / "params.yaml")
FEATURES = parse_entry("detectors", "grid", PARAMS["detectors"]["grid"])
WORDS = parse_entry("embeddings", "minilm", PARAMS["embeddings"]["minilm"])
PETS = {"What pet is it?": "cat", "How many pets?": "2"}
ROOMS = {"What room is it?": "kitchen", "How many doors?": "two", "Which tool?": "hammer"}


def vectors(texts):
    return np.array([np.random.default_rng(list(text.encode())).normal(size=8) for text in texts], np.float32)


def make_inputs(folder, answers, word_settings=None):
    """Twelve images of their own, each with all the questions and a caption. The words are a text tower's."""
    random = np.random.default_rng(0)
    splits = {f"{index}.jpg": "train" if index < 10 else "val" for index in range(12)}
    images = {name: hash_json([name, answers]) for name in splits}
    questions = [
        {"image": name, "split": split, "question": text, "answer": answer, "answers": [answer]}
        for name, split in splits.items()
        for text, answer in answers.items()
    ]
    questions = [row | {"source": "own", "question_id": index} for index, row in enumerate(questions)]
    caption = "a " + " ".join(answers.values())
    captions = [{"image": name, "split": split, "caption": caption} for name, split in splits.items()]
    Tables(folder, images, questions, captions).write(folder / "tables")

    provenance = {"classes": CLASSES, "weights_sha256": "0"}
    rows = ((name, each, random_regions(random, 3, width=8)) for name, each in images.items())
    write_regions(folder / "regions", rows, provenance | {"settings": FEATURES.model_dump()})
    asked = [tokenize(row["question"]) for row in questions]
    vocabulary = sorted({word for words in (*asked, tokenize(caption), *map(label_words, CLASSES)) for word in words})
    texts = list(map(answer_phrase, answers.values()))
    phrases = Phrases(texts, vectors(texts), np.zeros((len(asked), 4), int))
    provenance |= {"settings": word_settings or WORDS.model_dump()}
    tables = {"Q": vectors(vocabulary), "L": vectors(CLASSES)}
    write_words(folder / "words", tables, vocabulary, asked, provenance, phrases)
    return folder


def loader_of(folder, settings):
    return Loader(folder / "tables", folder / "regions", folder / "words", settings.make_task())


def tiny(key, **changes):
    values = read_model(PARAMS, key).model_dump()
    widths = {name: 20 for name, value in values.items() if name.endswith("width") and value}
    return read_model(PARAMS, key, widths | {"precision": "float32", "batch_size": 10, "epochs": 1} | changes)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return [make_inputs(tmp_path_factory.mktemp("data"), answers) for answers in (PETS, ROOMS)]


@pytest.fixture(scope="module")
def first(data, tmp_path_factory):
    settings, out = tiny("vqa_question", lr=0.03, epochs=4), tmp_path_factory.mktemp("first")
    train(settings, loader_of(data[0], settings), 0, out)
    return out / "checkpoint"


def test_new_answers_and_words_are_learned_and_the_old_are_kept(data, first, tmp_path):
    settings = tiny("vqa_question", lr=0.03, epochs=12, start=str(first))
    train(settings, loader_of(data[1], settings), 0, tmp_path)
    old, new = load_checkpoint(first), load_checkpoint(tmp_path / "checkpoint")
    assert new.outputs == [*old.outputs, "kitchen", "hammer"]  # "two" is the old answer "2"
    assert new.vocabulary[: len(old.vocabulary)] == old.vocabulary
    assert new.model.words.changes.weight[1 + new.vocabulary.index("room")].any()
    np.testing.assert_allclose(new.vectors["Q"], vectors(new.vocabulary), atol=2e-3)
    np.testing.assert_allclose(new.vectors["answers"], vectors(map(answer_phrase, new.outputs)), atol=2e-3)
    assert evaluate(old, loader_of(data[1], settings), tmp_path / "before")["val"]["exact_match"] < 34
    assert evaluate(new, loader_of(data[1], settings), tmp_path)["val"]["exact_match"] == 100
    assert len(new.trained_on["images"]) == 20  # so that the first data set's training rows are never scored


def test_a_captioner_learns_to_write_new_words(data, tmp_path):
    settings = tiny("caption_lat_small", dropout=0.0, lr=0.03, lr_decay=1)
    train(settings, loader_of(data[0], settings), 0, tmp_path / "first")
    settings = settings.model_copy(update={"start": str(tmp_path / "first"), "epochs": 12, "batch_size": 4})
    model = train(settings, loader := loader_of(data[1], settings), 0, tmp_path)
    assert predict(model, loader, loader.split("val")) == ["a kitchen two hammer"] * 2


@pytest.mark.parametrize(
    ("key", "word_settings"),
    [
        *((key, None) for key in ("updn_lat_small", "murel_small", "ban_small", "mcan_small", "caption_lat_small")),
        ("vqa_question", {"learned": "separate"}),
    ],
)
def test_before_its_first_step_it_gives_the_checkpoints_outputs(key, word_settings, tmp_path):
    old, new = (make_inputs(tmp_path / str(len(each)), each, word_settings) for each in (PETS, ROOMS))
    settings = tiny(key)
    train(settings, loader_of(old, settings), 0, tmp_path)
    start, plain, extended = load_checkpoint(tmp_path / "checkpoint"), *(loader_of(new, settings) for _ in range(2))
    start.attach(plain)
    model, outputs = Run(settings, extended, 1, start, World()).model.eval(), []
    for network, loader in ((start.model.to(plain.device), plain), (model, extended)):
        output = network(loader.batch(loader.split("val"), np.arange(2)))
        outputs.append(plain.task.output_tensors(output)[0])
    assert outputs[1].shape[-1] > outputs[0].shape[-1]
    torch.testing.assert_close(outputs[1][..., : len(start.outputs)], outputs[0], atol=1e-4, rtol=1e-4)
    assert torch.equal(outputs[1].argmax(-1), outputs[0].argmax(-1))


@pytest.mark.parametrize(
    ("key", "changes", "words", "message"),
    [
        ("vqa_question", {"width": 8}, "minilm", "same sizes and `lat`. That has width: 20"),
        ("updn_small", {}, "minilm", "same source and task: models/vqa_question.py and vqa"),
        ("vqa_question", {}, "glove", "trained on other words than the selected ones"),
        ("vqa_question", {"start": "results/gone"}, "minilm", "results/gone is not a LAT checkpoint"),
        ("vqa_question", {"start": "results/other/checkpoint"}, "minilm", "this run may train again"),
    ],
)
def test_a_start_that_does_not_fit_is_refused_before_any_work(first, key, changes, words, message):
    check_start("new", tiny("vqa_question", start=str(first)), FEATURES, WORDS, ["new", "other"])
    settings = tiny(key, **{"start": str(first)} | changes)
    with pytest.raises(LatError, match=message):
        check_start("new", settings, FEATURES, parse_entry("embeddings", words, PARAMS["embeddings"][words]), ["other"])


def test_dvc_is_told_when_the_start_changes(first, tmp_path):
    start = shutil.copytree(first, tmp_path / "model/checkpoint")
    models = {"tuned": {"like": "vqa_question", "start": str(start.parent)}, "again": {"like": "tuned"}}
    params = PARAMS | {"train": ["again", "count_sum"], "models": PARAMS["models"] | models}
    write_input_files(params, tmp_path)
    assert hash_file(start / "model.safetensors") in (tmp_path / "start/again.json").read_text()
    assert (tmp_path / "start/count_sum.json").read_text() == "{}\n"


def test_the_hub_reads_the_model_card_and_editing_it_is_no_damage(first, tmp_path):
    card = ModelCard.load(first / "README.md")
    assert (card.data.library_name, card.data.pipeline_tag) == ("lat", "visual-question-answering")
    for fact in ("20 examples", "`exact_match` 100.00", "only the 2 answers", WORDS.weights, FEATURES.backbone):
        assert fact in card.text
    copy = shutil.copytree(first, tmp_path / "copy")
    (copy / "README.md").write_text("Trained on my pets.")
    assert load_checkpoint(copy).outputs == ["cat", "2"]


def test_a_hub_name_gives_that_revision_unless_it_could_be_a_folder(first, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    repository = tmp_path / "models--someone--pets"
    snapshot = shutil.copytree(first, repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/v1").write_text("a" * 40)
    assert find_checkpoint("someone/pets@v1") == snapshot
    with pytest.raises(LatError, match="someone/pets did not download"):
        find_checkpoint("someone/pets@v2")
    (tmp_path / "someone").mkdir()
    for name in ("someone/pets", "results/pets", "pets"):
        assert find_checkpoint(name) == Path(name)
