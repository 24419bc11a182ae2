"""VQA and captioning through the trainer, the checkpoint and evaluation."""

import json

import numpy as np
import pytest
import torch
from standins import CLASSES, random_regions

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.evaluation.scoring import evaluate
from lat.pipeline.io.hashing import hash_json
from lat.pipeline.metrics.result_files import read_answers
from lat.pipeline.metrics.vqa import VQA_RULES
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.store.regions import write_regions
from lat.pipeline.store.tables import AnswerRules, Tables
from lat.pipeline.store.words import write_words
from lat.pipeline.tasks import captioning, vqa
from lat.pipeline.training.checkpoint import load_checkpoint
from lat.pipeline.training.loader import Loader
from lat.pipeline.training.recipe import learning_rate
from lat.pipeline.training.settings import parse_model, read_model
from lat.pipeline.training.trainer import train

PARAMS = read_params(ROOT / "params.yaml")
WORDS = ["a", "bear", "cat", "cup", "person", "teddy", "television"]
SPLITS = ["train"] * 12 + ["val"] * 4 + ["test"] * 4


def settings(key, **changes):
    return parse_model(key, read_model(PARAMS, key).model_dump() | {"width": 16, "epochs": 2} | changes)


def make_loader(folder, model, vocabulary=WORDS, test_answers=True, id_of=int, rules=VQA_RULES):
    """Each image has a question whose word gives the answer, a Genome question, and captions."""
    random, rows, captions = np.random.default_rng(0), [], []
    images = {f"{index}.jpg": hash_json(index) for index in range(len(SPLITS))}
    for index, (image, split) in enumerate(zip(images, SPLITS, strict=True)):
        answer = {"train": ["T-shirt", "yes"], "val": ["val only", "yes"], "test": ["test only", "yes"]}[split][
            index % 2
        ]
        key = {"question_id": id_of(index), "image": image, "split": split, "question": ["cat", "cup"][index % 2]}
        answers = {"answers": [answer] * 10, "answer": answer} if test_answers or split != "test" else {"answers": []}
        rows.append(key | answers | {"source": "vqa"})
        extra = ["Yes.", "Something rare."][index % 2]
        rows += [key | {"source": "genome", "answers": [extra], "answer": extra}] * (split != "test")
        texts = ["A cat.", "a teddy bear", f"a {'person' if split == 'train' else 'television'}"] * (1 + index % 3)
        captions += [{"image": image, "image_id": index, "caption": text, "split": split} for text in texts]
    Tables(folder, images, rows, captions, answer_rules=rules).write(folder / "tables")
    provenance = {"classes": CLASSES, "weights_sha256": "0", "settings": {}}
    regions = [(*image, random_regions(random, index % 4)) for index, image in enumerate(images.items())]
    write_regions(folder / "regions", regions, provenance)
    vectors = [np.random.default_rng(list(word.encode())).normal(size=4) for word in vocabulary]
    tables = {"L": random.normal(size=(len(CLASSES), 4)), "Q": np.array(vectors)}
    write_words(folder / "words", tables, vocabulary, [[row["question"]] for row in rows], provenance)
    return Loader(folder / "tables", folder / "regions", folder / "words", model.make_task())


def train_and_evaluate(folder, model, **options):
    train(model, make_loader(folder, model, **options), 0, folder)
    checkpoint = load_checkpoint(folder / "checkpoint")
    return checkpoint, evaluate(checkpoint, make_loader(folder, model, **options), folder)


@pytest.mark.parametrize(
    ("changes", "answers"),
    [
        ({}, ["T-shirt", "yes"]),
        ({"answers_from": "train+val"}, ["yes", "T-shirt", "val only"]),
        ({"answers_from": "train+val", "min_answer_count": 3}, ["yes", "T-shirt"]),
        ({"answers_from": "train+val", "max_answers": 1}, ["yes"]),
    ],
)
def test_the_answer_vocabulary_keeps_spellings_and_never_reads_test(tmp_path, changes, answers):
    loader = make_loader(tmp_path, settings("updn_small", **changes))
    assert loader.task.choose_outputs(loader.examples) == answers


@pytest.mark.parametrize(
    ("train_on", "vqa", "genome"),
    [("train", 12, 0), ("train+val", 16, 0), ("train+genome", 12, 6), ("train+val+genome", 16, 8)],
)
def test_what_is_trained_on_is_never_scored(tmp_path, train_on, vqa, genome):
    checkpoint, metrics = train_and_evaluate(tmp_path, settings("updn_small", train_on=train_on))
    assert checkpoint.config["training"]["examples"] == vqa + genome
    assert list(metrics) == (["test"] if "val" in train_on else ["val", "test"])
    if "val" in train_on:
        assert checkpoint.config["training"]["epoch"] == 2
    else:
        assert [each["source"] for each in json.loads((tmp_path / "predictions/val.json").read_text())] == ["vqa"] * 4


def test_a_test_split_without_answers_gets_a_submission_and_no_score(tmp_path):
    model = settings("mcaoan_lat_small", epochs=20, lr=0.01, lr_decay=1)
    assert train_and_evaluate(tmp_path, model, test_answers=False)[1] == {"val": {"accuracy": 50}}
    submission = tmp_path / "predictions/submission.json"
    assert json.loads(submission.read_text())[0] == {"question_id": 16, "answer": "T-shirt"}
    assert read_answers(submission, [16, 17, 18, 19]) == {16: "T-shirt", 17: "yes", 18: "T-shirt", 19: "yes"}


def test_text_ids_and_a_data_sets_rules_reach_its_submission(tmp_path):
    rules = AnswerRules(id_key="questionId", answer_key="prediction")
    train_and_evaluate(tmp_path, settings("updn_small", max_answers=1), id_of="0{}".format, rules=rules)
    submission = json.loads((tmp_path / "predictions/submission.json").read_text())
    assert submission[0] == {"questionId": "016", "prediction": "T-shirt"}


def test_a_store_with_other_words_gives_the_same_output(tmp_path):
    model = settings("updn_lat_small")
    checkpoint, outputs = train_and_evaluate(tmp_path, model)[0], []
    for vocabulary in (WORDS, ["aardvark", "cup", "cat"]):
        checkpoint.attach(loader := make_loader(tmp_path, model, vocabulary))
        outputs.append(checkpoint.model(next(loader.batches(loader.split("test"), 4))[1]))
    assert torch.equal(*outputs)


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="two processes need two GPUs, or none")
@pytest.mark.parametrize("loss", ["bce", "bce_sum"])
def test_two_processes_take_the_steps_of_one_and_score_each_example_once(tmp_path, loss):
    """Batches of 11 and 1, so that the shares are uneven, and once empty."""
    results = []
    for processes in (1, 2):
        model = settings(
            "updn_lat_small",
            processes=processes,
            batch_size=11,
            dropout=0,
            precision="float32",
            loss=loss,
            adam_eps=1.0,
            clip_norm=None,
        )
        weights = train(model, make_loader(tmp_path, model), 0, out := tmp_path / str(processes)).cpu().state_dict()
        results.append([weights, [np.loadtxt(path, skiprows=1) for path in sorted(out.rglob("*.tsv"))]])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-5)


def test_losses_equal_their_definitions():
    torch.manual_seed(0)
    logits, votes = torch.randn(2, 3), torch.tensor([[0] * 7 + [2] * 2 + [vqa.UNLISTED], [1] * 10])
    p, wanted = logits.sigmoid(), torch.tensor([[1, 0, 0.6], [0, 1, 0]])
    bce, chances = -(wanted * p.log() + (1 - wanted) * (1 - p).log()).sum(), logits.log_softmax(1)
    losses = {name: vqa.Task(loss=name).loss(logits, votes) for name in ("bce", "bce_sum", "softmax")}
    softmax = -(0.7 * chances[0, 0] + 0.2 * chances[0, 2] + chances[1, 1]) / 2
    torch.testing.assert_close(losses, {"bce": bce / 2, "bce_sum": bce, "softmax": softmax})
    sampled = vqa.Task(loss="sampled").loss(logits.repeat(5000, 1), votes.repeat(5000, 1))
    torch.testing.assert_close(
        sampled, -(7 / 9 * chances[0, 0] + 2 / 9 * chances[0, 2] + chances[1, 1]) / 2, rtol=0.02, atol=0
    )


@pytest.mark.parametrize(
    ("key", "rates"),
    [
        ("mcan", [2.5e-5, 5e-5, 7.5e-5, *[1e-4] * 7, 2e-5, 2e-5, 4e-6]),
        ("ban", [5e-4, 1e-3, 1.5e-3, *[2e-3] * 7, 5e-4, 5e-4, 1.25e-4]),
        ("murel", [*np.linspace(1.5e-4, 6e-4, 7), *[6e-4] * 7, 1.5e-4, 1.5e-4, 3.75e-5]),
        ("caption_updn", [5e-4] * 3 + [4e-4] * 3 + [3.2e-4]),
    ],
)
def test_the_published_schedules(key, rates):
    assert [learning_rate(read_model(PARAMS, key), epoch + 1) for epoch in range(len(rates))] == pytest.approx(rates)


def test_a_long_caption_is_cut_and_then_ends(tmp_path, monkeypatch):
    task, seen = captioning.Task(caption_words=2), []
    task.outputs = ["<end>", "<unknown>", "a", "cat"]
    targets = captioning.Captions([["a cat a cat", "zebra"]], {"a": 2, "cat": 3, "<end>": 0, "<unknown>": 1}, end=True)

    class Uniform:
        def logits(self, hidden):
            seen.append(hidden.tolist())
            return torch.zeros(len(hidden), 4)

    monkeypatch.setattr(captioning, "teacher_forced", lambda _, tokens, __: tokens)
    assert task.loss(Uniform(), targets[np.arange(1)]) == pytest.approx(np.log(4))
    assert seen == [[2, 3, 0, 1, 0]]


@pytest.fixture
def no_java(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize("baseline", ["greedy", "samples"])
def test_self_critical_training_continues_a_captioner_and_moves_every_weight(tmp_path, no_java, baseline):
    first, _ = train_and_evaluate(tmp_path, settings("caption_lat_small"))
    assert set(first.outputs) == {"<end>", "<unknown>", "a", "cat", "teddy", "bear", "person"}
    captions = json.loads((tmp_path / "predictions/test.json").read_text())
    assert [each["image_id"] for each in captions] == [16, 17, 18, 19]

    model = settings("caption_lat_small_scst", lr=1e-4, temperature=1, baseline=baseline)
    loader = make_loader(tmp_path, model)
    loader.examples = loader.examples.set_column(3, "captions", [[[f"a {word}"] for word in ("cat", "bear") * 10]])
    after = train(model, loader, 0, tmp_path / "next", first).state_dict()
    moves = [(after[name].cpu() - before.cpu()).abs().max() for name, before in first.model.state_dict().items()]
    assert 0 < min(moves) < max(moves) < 1e-3
    with pytest.raises(LatError, match="same sizes"):
        train(settings("caption_lat_small_scst", width=8), loader, 0, tmp_path / "next", first)


def test_scheduled_sampling_leaves_every_weight_a_gradient_in_half_precision(tmp_path):
    model = settings("caption_lat_small")
    network = train(model, loader := make_loader(tmp_path, model), 0, tmp_path).train()
    picked, batch = next(loader.batches(split := loader.split("train"), 12))
    network.zero_grad()
    with torch.autocast(loader.device.type, torch.bfloat16):
        loss = loader.task.batch_loss(network, batch, loader.task.targets(split.examples)[picked].to(loader.device), 30)
    loss.backward()
    assert all(parameter.grad.any() for parameter in network.parameters())


def test_predictions_outlive_a_scorer_that_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(captioning, "caption_scores", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train_and_evaluate(tmp_path, settings("caption_updn_small"))
    assert sorted(path.name for path in (tmp_path / "predictions").iterdir()) == ["test.json", "val.json"]
