"""The DAG under real DVC, on a small folder of VQA files with stand-in networks."""

import json
import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import miniature
import pytest
import standins
from dag import ENVIRONMENT, Project

import lat
from lat.pipeline.runtime.errors import LatError

TRAINING = ["train@count_lat", "evaluate@count_lat", "seeds@count_lat", "report"]


@pytest.fixture(scope="module")
def built(tmp_path_factory, weights):
    top = Project(tmp_path_factory.mktemp("dag"))
    standins.write_vqa_folder(top.path / "my data")
    # As on a cluster, some of the images are behind a link.
    (top.path / "my data/test2014").rename(top.path / "elsewhere")
    (top.path / "my data/test2014").symlink_to(top.path / "elsewhere")
    shutil.copytree(weights, top.path / "weights")
    top.run("lat", "init", "project", "--data", "my data")
    project = Project(top.path / "project")
    project.set(
        {
            **{"features": "detr", "words": "minilm", "train": ["count_lat"]},
            "detectors.detr.weights": str(top.path / "weights/detr"),
            "detectors.detr.backbone": str(top.path / "weights/backbone"),
            "detectors.detr.min_regions": 2,
            "detectors.detr_36.weights": str(top.path / "weights/detr"),
            "embeddings.minilm.weights": str(top.path / "weights/bert"),
            "embeddings.bert.weights": str(top.path / "weights/bert"),
            "train": ["count_lat", "count_question"],
            **{f"models.{name}.{key}": 2 for name in ("count_lat", "count_question") for key in ("epochs", "width")},
        }
    )
    project.first_run = project.stages_run("exp", "run")
    project.commit()
    return project


@pytest.fixture
def project(built):
    yield built
    built.run("git", "reset", "--hard")
    built.run("dvc", "checkout", "--force")


def test_first_run_goes_end_to_end_and_the_second_runs_nothing(project):
    assert project.first_run[:4] == ["prepare", "check_data", "extract", "embed"]
    metrics = json.loads((project.path / "results/count_lat/metrics.json").read_text())
    assert {split: list(scores) for split, scores in metrics.items()} == {
        s: ["rmse", "accuracy", "guesses"] for s in ("val", "test")
    }
    assert "count_question" in (project.path / "report/scores.md").read_text()
    assert project.stages_run() == []
    assert len(project.run("dvc", "status").splitlines()) <= 5
    assert "val/rmse" in project.run("dvc", "plots", "show", "--json")


def test_a_store_is_on_disk_once(project):
    chunk = project.path / "data/regions.zarr/V/c/0/0"
    for place in (project.path / ".dvc/cache", Path(os.environ["LAT_CACHE"])):
        assert any(file.samefile(chunk) for file in place.rglob("*"))


def test_a_new_rate_reruns_that_model_alone(project):
    project.set({"models.count_lat.lr": 0.1})
    assert project.stages_run() == TRAINING


def test_new_words_rerun_no_detector_and_a_dropped_model_leaves_the_report(project):
    project.set(
        {"words": "bert", "embeddings.bert.weights": str(project.path / "weights/other"), "train": ["count_lat"]}
    )
    standins.save_bert(project.path / "weights/other", seed=1)
    assert project.stages_run() == ["check_data", "embed", *TRAINING]
    assert "count_question" not in (project.path / "report/scores.md").read_text()

    standins.save_bert(project.path / "weights/other", seed=2)  # the same path, with other weights
    assert project.stages_run() == ["embed", *TRAINING]
    shutil.rmtree(project.path / "weights/other")
    project.run("git", "checkout", "params.yaml")
    assert not {"extract", "embed"} & set(project.stages_run())


def test_vqa_and_both_caption_nodes_run_with_no_java(project, tmp_path, monkeypatch):
    for program in ("git", "sh"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setitem(ENVIRONMENT, "PATH", f"{Path(sys.executable).parent}{os.pathsep}{tmp_path}")
    quick = {f"models.{key}.epochs": 2 for key in ("updn_small", "caption_updn_small", "caption_lat_small_scst")}
    project.set(quick | {"train": ["updn_lat_small", "caption_lat_small"], "self_critical": ["caption_lat_small"]})
    assert "self_critical@caption_lat_small" in project.stages_run()
    report = (project.path / "report/scores.md").read_text()
    assert all(text in report for text in ("| updn_lat_small", "| caption_lat_small_scst", "Java is not installed"))

    project.set({"models.caption_lat_small_scst.lr": 0.01})
    assert project.stages_run() == [
        *(f"{stage}self_critical@caption_lat_small" for stage in ("", "evaluate_", "seeds_")),
        "report",
    ]
    project.set({"models.caption_lat_small.beam": 1})
    assert set(project.stages_run()) == {
        "evaluate@caption_lat_small",
        "seeds@caption_lat_small",
        "evaluate_self_critical@caption_lat_small",
        "seeds_self_critical@caption_lat_small",
        "report",
    }
    assert lat.load(project.path / "results/caption_lat_small").task.beam == 1
    project.set({"models.updn.clip_norm": 0.01})  # two entries above the one that is trained
    assert project.stages_run()[0] == "train@updn_lat_small"


def test_rewording_and_plumbing_rerun_nothing(project):
    for name, old, new in [
        ("models/count_lat.py", "must be at least", "has to be at least"),
        ("pipeline/runtime/console.py", "import sys", "import sys  # for stderr"),
        ("pipeline/runtime/cluster.py", "CONNECT_SECONDS = 15", "CONNECT_SECONDS = 16"),
    ]:
        text = (project.path / name).read_text()
        assert old in text
        (project.path / name).write_text(text.replace(old, new))
    assert project.stages_run() == []


@contextmanager
def replaced(path, contents):
    original = path.read_bytes()
    path.write_bytes(contents)
    try:
        yield
    finally:
        path.write_bytes(original)


def test_a_change_behind_a_link_and_weights_replaced_in_place_are_noticed(project, tmp_path):
    with replaced(next((project.path.parent / "elsewhere").iterdir()), miniature.picture(7)):
        assert "1 to extract" in project.run("dvc", "repro", "extract")
    standins.save_detr(tmp_path, seed=1)
    weights = project.path.parent / "weights/detr/model.safetensors"
    with replaced(weights, (tmp_path / weights.name).read_bytes()):
        assert "12 to extract" in project.run("dvc", "repro", "extract")


def test_selecting_other_models_keeps_the_trained_ones_until_the_user_removes_them(project):
    def files(model):
        return {path: path.read_bytes() for path in (project.path / "results" / model).rglob("*") if path.is_file()}

    project.run("dvc", "checkout", "--relink")  # as after `dvc pull`: DVC takes the outputs for its own links
    before = files("count_lat"), files("count_question")
    project.run("dvc", "exp", "run", "-S", "train=[mistyped]", fails=True)
    assert (files("count_lat"), files("count_question")) == before

    project.set({"train": ["count_question"]})
    project.stages_run()
    shutil.rmtree(project.path / "results/count_lat/checkpoint")  # as the next `dvc exp run` may
    assert "Running stage 'check'" not in project.run("dvc", "repro")
    assert files("count_lat") == before[0]

    shutil.rmtree(project.path / "results/count_lat")
    assert "train@count_question" not in project.stages_run("exp", "run")
    assert not (project.path / "results/count_lat").exists()
    assert "count_lat" not in (project.path / "report/scores.md").read_text()


def test_a_checkpoint_opens_after_a_harmless_edit_and_refuses_other_arithmetic(project):
    source, checkpoint = project.path / "models/count_lat.py", project.path / "results/count_lat/checkpoint"
    question = ["--store", project.path / "data/regions.zarr", "--json", checkpoint, "201", "How many cats are there?"]
    original = source.read_text()

    source.write_text(original.replace("torch.tanh(", "torch.tanh(1 * "))
    project.stages_run()
    assert lat.load(checkpoint).checkpoint.model  # with the installed code, which lacks the edit

    source.write_text(original.replace("torch.tanh(", "torch.cos("))
    assert "Undo the edit" in project.run("lat", "ask", *question, fails=True)
    assert project.stages_run() == TRAINING
    with pytest.raises(LatError, match=rf"(?s)computes something else.*in {project.path}"):
        lat.load(checkpoint)
    asked = Project(project.path / "results").run("lat", "ask", *question)
    evaluated = json.loads((checkpoint.parent / "predictions/test.json").read_text())[0]
    assert json.loads(asked)["answer"] == evaluated["answer"]


def test_a_typo_is_refused_before_any_work(project):
    for change in ("features=dert", "dataset=deom", "train=[count]"):
        output = project.run("dvc", "exp", "run", "-S", change, fails=True)
        assert "Valid choices" in output
        assert output.count("Running stage") <= 1
        project.run("git", "checkout", "params.yaml")


def test_switching_detectors_and_back_extracts_nothing_twice(project):
    assert "extract" in project.stages_run("exp", "run", "-n", "there", "-S", "features=detr_36")
    back = project.stages_run("exp", "run", "-n", "back", "-S", "features=detr")
    assert not {"extract", "embed", "train@count_lat"} & set(back)
    table = project.run("dvc", "exp", "show", "--csv")
    assert all(word in table for word in ("there", "back", "detr_36", "test.rmse"))
    assert "0 to extract" in project.run("dvc", "repro", "--force", "--single-item", "extract")


def test_a_queued_experiment_runs_the_code_that_it_was_queued_with(project):
    source = project.path / "models/count_question.py"
    original = source.read_text()
    source.write_text(original.replace(".squeeze(-1)", ".squeeze(-1) + 1000"))
    project.run("dvc", "exp", "run", "--queue", "-n", "queued")
    source.write_text(original + "\nraise SystemExit('the live code ran')\n")
    assert "Running stage 'extract'" not in project.run("dvc", "exp", "run", "--run-all")
    project.run("git", "checkout", "models")
    project.run("dvc", "exp", "apply", "queued")
    assert json.loads((project.path / "results/count_question/metrics.json").read_text())["test"]["rmse"] > 900


def test_a_clone_pulls_and_has_nothing_to_compute(project, tmp_path, pool):
    project.run("dvc", "remote", "add", "--default", "local", tmp_path / "remote")
    project.commit()
    assert "warning" not in project.run("dvc", "push").lower()
    project.run("git", "clone", ".", tmp_path / "clone")
    clone = Project(tmp_path / "clone")
    assert "warning" not in clone.run("dvc", "pull").lower()
    assert json.loads(clone.run("lat", "inspect", "data/regions.zarr", "--json"))["images"] == 12
    assert clone.stages_run() == []


def test_init_never_touches_a_folder_in_use(project):
    assert "not empty" in project.run("lat", "init", ".", fails=True)
    assert "train_questions.json" in project.run("lat", "init", "../new", "--data", "models", fails=True)
    assert not (project.path.parent / "new").exists()
