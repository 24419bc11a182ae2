"""From a folder with spreadsheets to `lat ask`, the report and the page, with stand-in networks."""

import csv
import json
import os
import shutil
import subprocess
import sys

import miniature
import numpy as np
import pytest
from dag import ENVIRONMENT, Project
from PIL import Image

import lat
from lat.pipeline.config.params import parse_entry
from lat.pipeline.config.settings import ClusterSettings
from lat.pipeline.extraction.job import extract, find_images
from lat.pipeline.predicting.asker import Asker, Upload
from lat.pipeline.predicting.figure import draw_figure
from lat.pipeline.predicting.served_models import load_models
from lat.pipeline.runtime.errors import LatError
from lat.pipeline.tasks import captioning
from lat.stages.cli import app

HOSTILE = "<img src=x onerror=alert(1)>$x_$"
ASKED = ["How many cats are there?", "How many cups?", "What is the person in?"]


@pytest.fixture(scope="module")
def project(tmp_path_factory, weights):
    top = tmp_path_factory.mktemp("predicting")
    (top / "data").mkdir()
    names = [f"{n}.jpg" for n in range(20)]
    for number, name in enumerate(names):
        (top / "data" / name).write_bytes(miniature.picture(number))
    splits = dict(zip(names, ["train"] * 16 + ["val"] * 2 + ["test"] * 2, strict=True))
    answers = [
        (name, text, answer)
        for n, name in enumerate(names)
        for text, answer in zip(ASKED, (n % 3, n % 2, HOSTILE), strict=True)
    ]
    (top / "data/questions.csv").write_text(
        "image,question,answer,split\n" + "".join(f"{a},{b},{c},{splits[a]}\n" for a, b, c in answers)
    )
    (top / "data/captions.csv").write_text("image,caption\n" + "".join(f"{name},A cat in a cup\n" for name in names))
    Project(top).run("lat", "init", "project", "--data", "data")
    project = Project(top / "project")
    project.set(
        {
            f"detectors.detr.{name}": str(weights / folder)
            for name, folder in (("weights", "detr"), ("backbone", "backbone"))
        }
        | {"features": "detr", "words": "minilm"}
        | {"detectors.detr.min_regions": 3, "embeddings.minilm.weights": str(weights / "bert")}
        | {"train": ["count_sum", "count_lat", "updn_lat_small", "caption_lat_small"], "models.count_lat.width": 8}
        | {"models.caption_updn_small.batch_size": 2, "models.updn_small.batch_size": 4}
    )
    project.stages_run()
    return project


def checkpoint(project, model):
    return project.path / "results" / model / "checkpoint"


def read(project, name):
    return json.loads((project.path / "results" / name).read_text())


@pytest.mark.parametrize("model", ["count_sum", "count_lat", "updn_lat_small", "caption_lat_small"])
def test_a_stored_image_gives_evaluations_answer_and_attention(project, model, pool):
    predictor = lat.load(checkpoint(project, model))
    for example in read(project, f"{model}/predictions/details.json")["gallery"]:
        path = project.path.parent / "data" / example["image"]
        found = predictor.ask(path, example["question"]) if example["question"] else predictor.caption(Image.open(path))
        assert found.answer == example["answer"]
        np.testing.assert_allclose(found.region_weights, example["region_weights"], atol=2e-3)
    assert len(found.region_weights) == (1 if example["question"] else len(found.words))
    assert len(draw_figure(found, Image.open(path)).axes) == (1 if example["question"] else 1 + len(found.words))


def test_boxes_crops_and_figures_share_the_upright_frame(project, tmp_path):
    predictor, upright = lat.load(checkpoint(project, "count_lat")), Image.open(project.path.parent / "data/0.jpg")
    (exif := Image.Exif())[0x0112] = 6  # to be shown a quarter turn clockwise
    upright.save(tmp_path / "upright.png")
    upright.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    found = [predictor.ask(tmp_path / f"{name}.png", ASKED[0]) for name in ("upright", "turned")]
    assert found[0] == found[1] == predictor.ask(Image.open(tmp_path / "turned.png"), ASKED[0])
    for name in ("upright", "turned"):
        predictor.draw(found[0], tmp_path / f"{name}.png", tmp_path / f"figures/{name}.png")
    assert len({path.read_bytes() for path in (tmp_path / "figures").iterdir()}) == 1


def test_single_answers_are_scored_by_exact_match(project):
    assert next(iter(read(project, "updn_lat_small/metrics.json")["test"])) == "exact_match"
    assert "test.exact_match" in project.run("dvc", "metrics", "show")


def test_an_unseen_word_gets_its_pretrained_vector(project):
    predictor, seen = lat.load(checkpoint(project, "count_lat"), store=project.path / "data/regions.zarr"), []
    assert "people" not in predictor.checkpoint.vocabulary
    predictor.model.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    predictor.ask(3, "How many people?")
    settings = parse_entry("embeddings", "test", predictor.checkpoint.config["words"]["settings"])
    wanted = settings.load(settings.fetch(), predictor.device).encode(["how", "many", "people"])
    np.testing.assert_allclose(seen[0].words[0].cpu(), wanted, atol=1e-4)


def test_a_store_is_read_by_id_and_another_detectors_is_refused(project, detector_values, tmp_path, pool):
    store, data = lat.open_store(project.path / "data/regions.zarr"), project.path.parent / "data"
    np.testing.assert_array_equal(store[7].features, store["7.jpg"].features)
    extract(
        data,
        {"0.jpg": find_images(data)["0.jpg"]},
        parse_entry("detectors", "test", detector_values),
        ClusterSettings(),
        tmp_path / "other",
    )
    with pytest.raises(LatError, match="trained on other regions"):
        lat.load(checkpoint(project, "count_sum"), store=tmp_path / "other")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights_sha256": {}}, "not those that it was trained with"),
        (
            {
                "settings": {
                    "source": "pipeline/detectors/detectron.py",
                    "config": "x.py",
                    "weights": "x",
                    "backbone": "detector",
                }
            },
            "--trust",
        ),
        ({"settings": {"source": "pipeline/detectors/imported.py", "files": ["x.tsv"]}}, "--store"),
    ],
)
def test_a_detector_that_is_not_the_checkpoints_own_or_is_code_is_refused(project, tmp_path, change, message):
    copy = shutil.copytree(checkpoint(project, "count_sum"), tmp_path / "checkpoint", copy_function=shutil.copyfile)
    config = json.loads((copy / "config.json").read_text())
    (copy / "config.json").write_text(json.dumps(config | {"regions": config["regions"] | change}))
    with pytest.raises(LatError, match=message):
        lat.load(copy).ask(project.path.parent / "data/0.jpg", ASKED[0])


def test_a_counter_refuses_what_it_cannot_count_and_names_what_it_counted(project):
    store, model = project.path / "data/regions.zarr", checkpoint(project, "count_lat")
    predictor = lat.load(model, store=store)
    assert predictor.ask(3, "How many people?").counted_class == "person"
    for question, message in {
        "Is there a cat?": "can only count",
        "How many unicorns?": 'no class for "unicorns"',
    }.items():
        with pytest.raises(LatError, match=message):
            predictor.ask(3, question)
        with pytest.raises(LatError, match=message):
            Asker(load_models([model], trust=False))(Upload("0.jpg", miniature.picture(0)), "count_lat", question)
    guessed = lat.load(model, store=store, guess=True).ask(3, "How many unicorns?")
    assert (type(guessed.answer), guessed.counted_class) == (int, None)
    assert "detector's class: cat" in project.run("lat", "ask", model, "3", ASKED[0], "--store", store)
    assert read(project, "count_lat/metrics.json")["test"]["guesses"] == 0


def test_mistakes_are_named(project):
    predictor = lat.load(checkpoint(project, "count_sum"))
    for call, message in [
        (predictor.caption, "Use `ask`"),
        (lambda path: predictor.ask(path, "?"), "1 to 100 words"),
        (lambda path: predictor.ask(path, ASKED[0]), "not a file"),
    ]:
        with pytest.raises(LatError, match=message):
            call("gone.jpg")


def test_the_command_takes_a_folder_and_an_unreadable_image_costs_only_itself(project, photos, tmp_path):
    (photos / "broken.jpg").write_bytes(b"no")
    command = [
        "lat",
        "ask",
        checkpoint(project, "updn_lat_small"),
        photos,
        ASKED[2],
        "--json",
        "--figure",
        tmp_path / "out",
    ]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, "broken.jpg can't be read" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert [each["image"] for each in json.loads(done.stdout)] == ["grey.png", "landscape.png", "portrait.png"]
    assert len(list((tmp_path / "out").iterdir())) == 3
    output = project.run(
        "lat",
        "caption",
        checkpoint(project, "caption_lat_small"),
        photos / "grey.png",
        "--figure",
        photos / "grey.png",
        fails=True,
    )
    assert "would replace the photograph" in output


def run(*arguments):
    app(list(map(str, arguments)), standalone_mode=False)


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def test_an_array_is_the_same_picture_and_an_unclear_one_is_refused(project):
    predictor = lat.load(checkpoint(project, "count_lat"), store=project.path / "data/regions.zarr")
    image = Image.open(project.path.parent / "data/0.jpg")
    pixels, wanted = np.array(image), predictor.ask(image, ASKED[0])
    assert predictor.ask(pixels, ASKED[0]) == predictor.ask(pixels / 255, ASKED[0]) == wanted
    assert predictor.ask(pixels[..., :1], ASKED[0]) == predictor.ask(image.getchannel("R"), ASKED[0]) != wanted
    for array, message in ((pixels.transpose(2, 0, 1), r"shape \(3, 72, 96\)"), (pixels * 1.0, "floats from 0 to 1")):
        with pytest.raises(LatError, match=message):
            predictor.ask(array, ASKED[0])


def test_the_beam_reaches_the_search(project, monkeypatch):
    beams, search = [], captioning.beam_search
    monkeypatch.setattr(captioning, "beam_search", lambda *given: beams.append(given[1]) or search(*given))
    for options in ([], ["--beam", 1]):
        run(
            "caption",
            checkpoint(project, "caption_lat_small"),
            3,
            "--store",
            project.path / "data/regions.zarr",
            *options,
        )
    assert beams == [3, 1]
    with pytest.raises(LatError, match="has no beam"):
        lat.load(checkpoint(project, "count_sum"), beam=2)


def test_a_file_of_questions_gets_a_row_for_each_and_detects_an_image_once(project, photos, tmp_path, pool, capsys):
    model = checkpoint(project, "count_lat")
    (photos / "broken.jpg").write_bytes(b"no")
    asked = [("grey.png", ASKED[0]), ("portrait", "How many people?"), (photos / "grey.png", ASKED[1])]
    failing = [("gone.png", ASKED[0]), ("broken.jpg", ASKED[0]), ("grey.png", "=1+1"), ("", ASKED[0])]
    questions = write_csv(tmp_path / "asked.csv", [("photo", "query"), *asked, *failing])
    with pytest.raises(LatError, match="4 of 7 questions have no answer"):
        run("ask", model, "--questions", questions, "--images", photos, "--out", tmp_path / "out/answers.csv")
    assert "3 images: 3 to extract" in capsys.readouterr().err
    rows = list(csv.DictReader((tmp_path / "out/answers.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row["question_id"] for row in rows] == list("1234567")
    assert rows[5]["question"] == "'=1+1"
    for row, reason in zip(rows[3:], ("no image named", "can't be read", "can only count", "no image"), strict=True):
        assert (row["answer"], reason in row["error"]) == ("", True)
    predictor = lat.load(model)
    for row, name in zip(rows, ("grey.png", "portrait.png", "grey.png"), strict=False):
        assert (row["answer"], row["error"]) == (str(predictor.ask(photos / name, row["question"]).answer), "")
    with pytest.raises(LatError, match="would replace the questions"):
        run("ask", model, "--questions", questions, "--out", questions)


def test_a_files_answers_are_evaluations_under_its_own_ids(project, tmp_path):
    evaluated = read(project, "updn_lat_small/predictions/test.json")
    asked = [(number, text) for number in (18, 19) for text in ASKED]
    records = [{"question_id": f"q{at}", "image_id": image, "question": text} for at, (image, text) in enumerate(asked)]
    (tmp_path / "asked.json").write_text(json.dumps({"questions": records}))
    files = "--questions", tmp_path / "asked.json", "--out", tmp_path / "answers.json"
    run("ask", checkpoint(project, "updn_lat_small"), *files, "--store", project.path / "data/regions.zarr")
    found = [(each["question_id"], each["answer"]) for each in json.loads((tmp_path / "answers.json").read_text())]
    assert found == [(f"q{at}", each["answer"]) for at, each in enumerate(evaluated)]


@pytest.mark.parametrize(("model", "score"), [("count_lat", "rmse"), ("caption_lat_small", "rouge_l")])
def test_evaluating_the_training_folder_gives_the_runs_scores(project, model, score, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")  # without Java, which is slow to start
    run("evaluate", checkpoint(project, model), "--data", project.path.parent / "data", "--json")
    found, wanted = json.loads(capsys.readouterr().out), read(project, f"{model}/metrics.json")
    assert found.keys() == wanted.keys()
    assert [found[split][score] for split in wanted] == [wanted[split][score] for split in wanted]


def test_data_with_no_splits_is_scored_whole_unless_it_was_trained_on(project, photos, tmp_path, capsys):
    model = checkpoint(project, "updn_lat_small")
    answer = lat.load(model).ask(photos / "grey.png", ASKED[2]).answer
    rows = [("grey.png", ASKED[2], answer), ("portrait.png", "Which room?", "hall"), ("landscape.png", "Why?", "")]
    write_csv(photos / "questions.csv", [("image", "question", "answer"), *rows])
    run("evaluate", model, "--data", photos, "--out", tmp_path / "scored")
    scores = json.loads((tmp_path / "scored/metrics.json").read_text())
    assert (list(scores), scores["test"]["exact_match"], scores["test"]["left_out"]["no_answer"]) == (["test"], 50, 1)
    assert "test: 2 examples exact_match 50.00 [0.00, 100.00]" in " ".join(capsys.readouterr().out.split())
    with pytest.raises(LatError, match="exists"):
        run("evaluate", model, "--data", photos, "--out", tmp_path / "scored")
    with pytest.raises(LatError, match="has no counting questions"):
        run("evaluate", checkpoint(project, "count_lat"), "--data", photos)

    seen = shutil.copytree(project.path.parent / "data", tmp_path / "seen")
    with pytest.raises(LatError, match="trained on 48 of the 60 questions"):
        run("evaluate", model, "--data", seen, "--all", "--store", project.path / "data/regions.zarr")
    write_csv(seen / "questions.csv", [("image", "question", "answer"), *((n, "Why?", "so") for n in range(20))])
    run("evaluate", model, "--data", seen)
    assert "trained on 16 of these images, so LAT's own split is used" in capsys.readouterr().err


def test_help_imports_no_heavy_library():
    script = "import sys, lat.stages.cli; print({'torch', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_report_stands_alone_and_sets_any_two_models_side_by_side(project, page, tmp_path):
    page.goto(shutil.copyfile(project.path / "report/report.html", tmp_path / "report.html").as_uri())
    assert page.locator("h2").all_inner_texts() == ["Counting", "VQA", "Captioning"]
    assert HOSTILE in page.locator("section").nth(1).inner_text()
    counting = page.locator("section").first
    assert "By true count" in counting.inner_text()

    def left_to_right():
        cards = counting.locator(".example").first.locator("figure:visible").all()
        return [card.get_attribute("data-model") for card in sorted(cards, key=lambda card: card.bounding_box()["x"])]

    assert left_to_right() == ["count_sum", "count_lat"]
    for side, model in zip(counting.locator(".side").all(), ["count_lat", "count_sum"], strict=True):
        side.select_option(model)
    assert left_to_right() == ["count_lat", "count_sum"]
    counting.locator(".filter").select_option("right")
    right = sum(each["score"] == 100 for each in read(project, "count_lat/predictions/details.json")["gallery"])
    assert counting.locator(".example:visible").count() == right
