"""Seeds and the report, from the stages themselves on random features, with two models in every task."""

import csv
import re
import shutil
from contextlib import chdir
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import miniature
import numpy as np
import pytest
from dag import Project
from standins import CAPTIONS, CLASSES, random_regions

from lat.models.count_sum import CountSum
from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.io.files import read_json, write_json
from lat.pipeline.io.hashing import hash_json
from lat.pipeline.report.attention import panels
from lat.pipeline.store.regions import write_regions
from lat.pipeline.store.tables import Tables
from lat.pipeline.store.words import write_words
from lat.pipeline.training.resuming import prune_training_states
from lat.pipeline.words.text import tokenize
from lat.stages.evaluate import evaluate
from lat.stages.report import report
from lat.stages.seeds import seeds
from lat.stages.train import train

HOSTILE = "=1+1<img src=x onerror=alert(1)>"
INPUTS = Path("tables"), Path("regions"), Path("words")
MODELS = ["count_sum", "count_lat", "updn_small", "updn_lat_small", "caption_lat_small", "caption_lat_small_scst"]
SIZE, BOXES = (96, 72), 195
CELLS = np.array([[0, 0, 96, 72], [0, 0, 48, 36], [48, 0, 96, 36], [0, 36, 48, 72], [48, 36, 96, 72]], np.float32)


def write_inputs(folder):
    """Thirty-six images with 200 regions each, of which five are cells."""
    random, regions, questions, captions = np.random.default_rng(0), {}, [], []
    for number in range(36):
        name, split = f"{number}.jpg", ("train", "val", "test")[number // 12]
        (folder / name).write_bytes(miniature.picture(number))
        found = random_regions(random, BOXES + len(CELLS))
        found.boxes[BOXES:], found.labels[BOXES:] = CELLS, len(CLASSES)
        regions[name] = replace(found, size=SIZE)
        asked = {"How many cats?": number % 3, "How many hats?": number % 2, "What is it?": HOSTILE}
        for question, answer in asked.items():
            row = {"source": "vqa", "question_id": len(questions), "image": name, "question": question, "split": split}
            row |= {"answers": [str(answer)], "answer_type": "other" if answer == HOSTILE else "number"}
            questions.append(row if answer == HOSTILE else row | {"count": answer, "count_split": split})
        captions.append({"image": name, "caption": CAPTIONS[number % 4], "split": split})
    images = {name: hash_json(name) for name in regions}
    Tables(folder, images, questions, captions).write(folder / "tables")
    provenance = {"classes": [*CLASSES, "region"], "weights_sha256": "0", "settings": {}}
    kinds = {"class_kinds": ["box"] * len(CLASSES) + ["cell"]}
    write_regions(folder / "regions", zip(images, images.values(), regions.values(), strict=True), provenance | kinds)
    asked = [tokenize(row["question"]) for row in questions]
    vocabulary = sorted({word for words in (*asked, *map(tokenize, CAPTIONS)) for word in words})
    vectors = {"L": random.normal(size=(len(CLASSES) + 1, 4)), "Q": random.normal(size=(len(vocabulary), 4))}
    write_words(folder / "words", vectors, vocabulary, asked, provenance)


def start_of(model):
    return Path("results", model.removesuffix("_scst")) if model.endswith("_scst") else None


def run_seeds(model):
    seeds(model, *INPUTS, Path("results", model), start_of(model))


def write_report():
    report(Path("results"), INPUTS[0], Path("report"), Path("scores.json"))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("report"))
    write_json(folder / "params.yaml", read_params(ROOT / "params.yaml"))
    small = {f"models.{model}.epochs": 2 for model in MODELS} | {"models.count_sum.epochs": 4}
    small |= {f"models.{model}.width": 8 for model in ("count_lat", "updn_small", "caption_updn_small")}
    small |= {"models.caption_updn_small.lr": 0.05, "models.caption_updn_small.batch_size": 2}
    Project(folder).set(small | {"train": MODELS[:-1], "self_critical": ["caption_lat_small"], "seeds": 2})
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")  # Java's scorers take seconds to start
        for model in MODELS:
            out, start = Path("results", model), start_of(model)
            train(model, *INPUTS, out, start and start / "checkpoint")
            evaluate(out / "checkpoint", *INPUTS, out, model, baselines=True)
            run_seeds(model)
        write_report()
    return folder


@pytest.fixture
def copy(built, tmp_path, monkeypatch):
    """A copy to change, as the current folder."""
    monkeypatch.chdir(shutil.copytree(built, tmp_path / "copy"))
    return Project(tmp_path / "copy")


def weights_of(folder):
    return read_json(Path(folder, "checkpoint/config.json"))["files"]["model.safetensors"]


def test_more_seeds_train_only_the_new_one_and_a_new_rate_trains_all(copy, capsys):
    def trained_seeds(changes):
        copy.set(changes)
        run_seeds("count_lat")
        return re.findall(r"Kept epoch . in results/count_lat/seeds/seed(\d)", capsys.readouterr().err)

    assert trained_seeds({"seeds": 3}) == ["2"]
    assert trained_seeds({"models.count_lat.lr": 0.1}) == ["1", "2"]


def test_a_later_seed_equals_a_run_of_its_own_and_continues_the_same_seed(copy):
    start = Path("results/caption_lat_small/seeds/seed1/checkpoint")
    train("caption_lat_small_scst", *INPUTS, Path("alone"), start, seed=1)
    assert weights_of("alone") == weights_of("results/caption_lat_small_scst/seeds/seed1")
    assert weights_of("alone") != weights_of("results/caption_lat_small_scst")


def test_pruning_removes_only_the_seeds_that_no_project_has(copy, pool):
    copy.set({"seeds": 3})
    run_seeds("count_lat")
    shutil.rmtree("results/count_lat/seeds/seed2")
    assert len(list(prune_training_states())) == 1
    assert list(map(weights_of, pool.glob("training/*.finished"))) == [weights_of("results/count_lat/seeds/seed1")]


def test_baselines_are_scored_by_answer_type_and_by_subject(built):
    with (built / "report/scores.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test" and not row["minus"]]
    means = {(row["task"], row["model"], row["score"]): float(row["mean"]) for row in rows}
    assert [means["VQA", "question only", score] for score in ("number", "other")] == [41.6667, 100]
    assert [means["VQA", "constant", score] for score in ("number", "other")] == [0, 100]
    assert [means["Counting", "constant", score] for score in ("accuracy", "not_coco")] == [41.6667, 50]
    assert means["Captioning", "constant", "cider"] > 0

    predictions = read_json(built / "results/count_sum/predictions/test.json")
    right_on_hats = [each["answer"] == number % 2 for number, each in enumerate(predictions[1::2])]
    not_coco = read_json(built / "results/count_sum/metrics.json")["test"]["not_coco"]
    assert not_coco == pytest.approx(100 * np.mean(right_on_hats), abs=1e-4)


@pytest.mark.parametrize(("counts_any_text", "guesses"), [(False, 50), (True, None)])
def test_a_model_that_counts_any_text_makes_no_guesses(copy, monkeypatch, counts_any_text, guesses):
    monkeypatch.setattr(CountSum, "needs_open_boxes", counts_any_text, raising=False)
    evaluate(Path("results/count_sum/checkpoint"), *INPUTS, Path("again"))
    assert read_json(Path("again/metrics.json"))["test"].get("guesses") == guesses


def test_of_200_regions_only_the_strongest_and_the_counted_are_drawn(built):
    example = read_json(built / "results/count_lat/predictions/details.json")["gallery"][0]

    def drawn(weights, **changes):
        return panels(example | {"region_weights": [weights], "counted": None} | changes)[0]

    assert drawn([1 / 200] * 200).note == "6 of 200 regions drawn, with 3% of the weight"
    gates = drawn([0.9] * 15 + [0.2] * 185)
    assert len(gates.marks) == 15 and 1 <= len(gates.labels) <= 3
    assert [mark.box for mark in drawn([0.2] * 200, counted=[7]).marks] == [example["boxes"][7]]
    on_cells = drawn([0] * BOXES + [0.6, 0.4, 0, 0, 0])
    assert [mark.kind for mark in on_cells.marks] == ["whole", "cell"]
    assert [text for text, _ in on_cells.labels] == ["whole image"]


@pytest.fixture
def opened(built, page, tmp_path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(shutil.copyfile(built / "report/report.html", tmp_path / "report.html").as_uri())
    yield page
    assert errors == []


def scores_of(folder, model):
    return [each["score"] for each in read_json(folder / "results" / model / "predictions/details.json")["gallery"]]


def test_the_first_screen_sums_up_every_task_and_links_to_it(opened):
    summaries = opened.locator("#summary article").all()
    assert [each.locator("h3").inner_text() for each in summaries] == ["Counting", "VQA", "Captioning"]
    for summary in summaries:
        box = summary.bounding_box()
        assert box["y"] + box["height"] < opened.viewport_size["height"]
        assert re.search(r"(?s)(Higher|Lower) \w+ is better.*\d \[.*constant\s+[0-9.]+ \[", summary.inner_text())
    summaries[1].get_by_role("link", name="Scores").click()
    assert opened.locator("h2").nth(1).bounding_box()["y"] == pytest.approx(0, abs=2)
    assert HOSTILE in opened.locator("section").nth(1).inner_text()


def test_compared_curves_share_their_axes_and_mark_the_kept_epoch(built, opened):
    chart = opened.locator("section").first.get_by_role("img", name="train/loss")
    losses, heights = [], []
    for model in MODELS[:2]:
        line = chart.locator(f"[data-model={model}]")
        points = np.array([each.split(",") for each in line.locator("polyline").get_attribute("points").split()], float)
        kept = read_json(built / "results" / model / "checkpoint/config.json")["training"]["epoch"]
        assert [float(line.locator(".kept").get_attribute(axis)) for axis in ("cx", "cy")] == list(points[kept - 1])
        assert points[1, 0] == pytest.approx(200 / 3, abs=0.2)  # the second of four epochs, though one model has two
        losses += list(np.loadtxt(built / "results" / model / "curves/plots/metrics/train/loss.tsv", skiprows=1)[:, 1])
        heights += list(points[:, 1])
    assert heights == pytest.approx(100 * (max(losses) - np.array(losses)) / np.ptp(losses), abs=0.1)


def test_filters_find_either_models_mistakes(built, opened):
    for section, models in zip(opened.locator("section").all(), (MODELS[:2], MODELS[2:4]), strict=False):
        for model, other in (models, reversed(models)):
            scores, others = np.array(scores_of(built, model)), np.array(scores_of(built, other))
            for text, wanted in {
                "is wrong": scores == 0,
                "is right": scores == 100,
                "scores lower": scores < others,
            }.items():
                section.locator(".filter").select_option(label=f"{model} {text}")
                assert section.locator(".example:visible").count() == wanted.sum()


def test_captions_are_sorted_by_score_and_never_called_right(built, opened):
    section = opened.locator("section").last

    def shown(model):
        return section.locator(f"figure[data-model={model}]").evaluate_all("all => all.map(one => +one.dataset.score)")

    scores = scores_of(built, MODELS[4])
    assert len(set(scores)) > 1
    assert shown(MODELS[4]) == sorted(scores, reverse=True)
    section.locator(".side").first.select_option(MODELS[5])
    assert section.locator(".side").last.input_value() == MODELS[4]
    section.locator(".order").select_option(label=f"{MODELS[5]}'s lowest cider first")
    assert shown(MODELS[5]) == sorted(scores_of(built, MODELS[5]))
    assert not re.search(r"\bright\b|\bwrong\b|✓|✗", section.text_content())


def test_one_model_has_no_comparison_controls_and_an_empty_list_says_why(copy, page):
    copy.set({"train": ["count_lat"], "self_critical": []})
    details = read_json(path := Path("results/count_lat/predictions/details.json"))
    write_json(path, details | {"gallery": [each | {"score": 100} for each in details["gallery"]]})
    write_report()
    page.goto((copy.path / "report/report.html").as_uri())
    assert page.locator("option").all_text_contents() == ["all", "count_lat is right", "count_lat is wrong"]
    page.locator(".filter").select_option("wrong")
    assert page.get_by_role("status").inner_text() == "In none of these 24 examples, count_lat is wrong."


def test_the_page_fits_a_phone(opened):
    opened.set_viewport_size({"width": 390, "height": 800})
    assert opened.evaluate("document.documentElement.scrollWidth") == 390
    heights = opened.locator("h2, h3, th").evaluate_all("all => all.map(one => one.offsetHeight)")
    assert max(heights) < 55  # two lines
    charts = [chart.bounding_box() for chart in opened.locator(".chart").all()]
    assert all(one["y"] + one["height"] <= after["y"] for one, after in pairwise(charts))
