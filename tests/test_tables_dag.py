"""The whole of tables/dvc.yaml under real DVC: miniature sources on loopback, stand-in features and small models."""

import csv
import json
import re
from types import SimpleNamespace

import miniature
import numpy as np
import pytest
import standins
from dag import Project
from server import serving

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.papers.description import PAPERS, read_papers
from lat.pipeline.papers.nodes import all_nodes
from lat.pipeline.training.checkpoint import load_checkpoint

pytestmark = pytest.mark.tables

DESCRIPTION = read_papers(ROOT / PAPERS)
SHORTER = {"epochs": 1, "min_answer_count": 1, "min_word_count": 1, "width": 8}


def small_settings(top, weights):
    random, ids = np.random.default_rng(0), [n for numbers in miniature.COCO.values() for n in numbers]
    coco, genome = (
        "".join(standins.tsv_line(n, standins.random_regions(random, 3), lxmert=True) for n in numbers)
        for numbers in (ids, miniature.GENOME)
    )
    texts = {
        "features.tsv": coco,
        "genome.tsv": genome,
        "classes.txt": "\n".join(standins.CLASSES),
        "attributes.txt": "red\nblue",
    }
    for name, text in (texts | {"glove.txt": miniature.GLOVE, "vqa.txt": "1010\n1020", "cocoqa.txt": "0\n1"}).items():
        (top / name).write_text(text)
    imported = {"source": "pipeline/detectors/imported.py", "files": [str(top / "features.tsv")]}
    imported |= {name: str(top / f"{name}.txt") for name in ("classes", "attributes")}
    changes = {
        f"detectors.{key}": dict(imported, files=[*imported["files"]], genome_files=[str(top / "genome.tsv")])
        for key in ("genome_10_100", "frcnn", "centernet", "imported")
    }
    changes |= {f"detectors.{key}.backbone": str(weights / "backbone") for key in ("detr", "grid", "annotated")}
    changes |= {
        "detectors.detr.weights": str(weights / "detr"),
        "detectors.detr.min_regions": 2,
        "detectors.grid.cells": 2,
    }
    changes |= {
        "tables.instead.features": {"yolo": "detr", "genome36": "imported"},
        "tables.instead.words": {"bert_large": "glove"},
    }
    for key in ("glove", "glove_840b", "glove_attributes"):
        changes |= {f"embeddings.{key}.weights": str(top / "glove.txt"), f"embeddings.{key}.width": 3}
    for key, values in read_params(ROOT / "params.yaml")["models"].items():
        changes |= {f"models.{key}.{name}": value for name, value in SHORTER.items() if name in values}
    return changes | {"tables.small": True, "tables.seeds": 1, "datasets.countqa_vqa.ids": str(top / "vqa.txt")}


def cells(project, table):
    with (project.path / f"tables/out/{table}.csv").open() as file:
        return {(row["row"], row["column"]): row for row in csv.DictReader(file)}


def ran(output):
    """The nodes whose stages ran."""
    stages = re.findall(r"Running stage 'tables/runs/dvc\.yaml:(.+?)(?:-seed[0-9])?'", output)
    return {name.replace("-", "@", 1) for name in stages}


def all_cells(project):
    return {table: cells(project, table) for table in DESCRIPTION.tables}


@pytest.fixture(scope="module")
def history(tmp_path_factory, weights):
    """Takes one project through every step, and records each. The tests only read the records, in any order."""
    top = tmp_path_factory.mktemp("tables")
    (top / "site").mkdir()
    Project(top).run("lat", "init", "project")
    project = Project(top / "project")
    project.set(small_settings(top, weights))
    seen = SimpleNamespace(project=project)
    with serving(top / "site") as server:
        miniature.publish(top / "site", server.address, project.path / "data/sources.yaml")
        project.commit()
        seen.commit = project.run("git", "rev-parse", "HEAD").strip()

        seen.one_entry = project.run("dvc", "repro", "tables/dvc.yaml:score@without_vg-howmanyqa")
        seen.first_downloads = dict(server.asked)

        project.set({"models.count_no_b.lr": 1e30})
        seen.with_failure = project.run("dvc", "repro", "--keep-going", "tables/dvc.yaml", fails=True)
        seen.cells_with_failure = all_cells(project)

        imported = read_params(project.path / "params.yaml")["detectors"]["imported"]
        supplied = {"detectors.frcnn_vg": imported, "datasets.countqa_cocoqa.ids": str(top / "cocoqa.txt")}
        project.set(supplied | {"models.count_no_b.lr": 0.001})
        seen.mended = project.run("dvc", "repro", "tables/dvc.yaml")
        seen.cells = all_cells(project)
        seen.again = project.run("dvc", "repro", "tables/dvc.yaml:lat2")
        seen.downloads = [name for name, _ in server.asked]

        project.set({"tables.seeds": 2})
        seen.more_seeds = project.run("dvc", "repro", "tables/dvc.yaml:score@yolo-howmanyqa")
        project.run("python", "-m", "lat.stages.draw", "lat_onehot")
        seen.cells_with_more_seeds = cells(project, "lat_onehot")

        project.set({"dataset": "coco_mini", "words": "glove", "train": ["count_lat"]})
        seen.experiment = project.stages_run()
        seen.status = project.run("dvc", "status")
    return seen


def test_one_entry_runs_only_what_it_needs(history):
    lineage = all_nodes(DESCRIPTION)["score@without_vg-howmanyqa"].lineage()
    assert ran(history.one_entry) == {node.name for node in lineage}
    assert "0 to extract" in history.one_entry  # the second data set's images were the first's
    assert "tallyqa.zip" not in history.first_downloads


def test_a_failure_is_tried_once_and_costs_only_its_own_entries(history):
    assert re.findall(r"failed to run: python -m lat\.stages\.train (\S+)", history.with_failure) == ["count_no_b"]
    states = {key: cell["state"] for table in history.cells_with_failure.values() for key, cell in table.items()}
    for (row, column), state in states.items():
        if row in ("No B feature", "Faster-VG") or column == "Count-QA COCO-QA":
            assert state == "not run"
        elif column not in ("METEOR", "SPICE") and "test-std" not in column and " minus " not in row:
            assert state == "done", (row, column)


def test_mended_and_supplied_entries_join_and_nothing_else_runs(history):
    wanted = {name for name in all_nodes(DESCRIPTION) if re.search("@no_b|frcnn_vg|countqa_cocoqa", name)}
    assert ran(history.mended) == wanted
    for cell in (cell for table in history.cells.values() for cell in table.values()):
        assert cell["state"] not in ("not run", "out of date")
        assert cell["ours_minus_paper"] == ""  # nothing here is the paper's data
    assert ran(history.again) == set()
    assert len(history.downloads) == len(set(history.downloads))


def test_the_outputs(history):
    tables = history.cells
    assert "1 images" in tables["lat1"]["YOLO", "TallyQA complex"]["notes"]
    gap = tables["lat4"]["BAN+LAT (GloVe) minus BAN", "Overall"]
    assert float(gap["low"]) <= float(gap["ours"]) <= float(gap["high"])
    assert tables["lat5"]["UpDn+LAT minus UpDn", "CIDEr"]["low"]
    assert tables["lat1"]["WO VG", "HowMany-QA"]["trained_at"] == history.commit
    for cell in tables["mcaoan_test"].values():
        answers = json.loads((history.project.path / cell["state"]).read_text())
        assert [each["question_id"] for each in answers] == [1000 * n + k for n in (201, 202) for k in range(3)]


def test_more_seeds_keep_the_finished_ones(history):
    stages = re.findall(r"Running stage 'tables/runs/dvc\.yaml:(.+)'", history.more_seeds)
    assert stages == ["train-yolo-seed1", "score-yolo-howmanyqa-seed1"]
    assert history.cells_with_more_seeds["GloVe", "HowMany-QA"]["seeds"] == "2"
    assert history.cells_with_more_seeds["One learned space", "HowMany-QA"]["state"] == "out of date"


def test_a_published_data_set_also_serves_the_selected_experiment(history):
    assert history.experiment[-1] == "report"
    assert len(history.status.splitlines()) <= 5


def test_the_checkpoints_can_be_pushed_and_pulled(history, tmp_path):
    project = history.project
    project.run("dvc", "remote", "add", "--default", "local", tmp_path / "remote")
    project.commit()
    assert "warning" not in project.run("dvc", "push").lower()
    project.run("git", "clone", ".", tmp_path / "clone")
    assert "warning" not in Project(tmp_path / "clone").run("dvc", "pull").lower()
    assert load_checkpoint(tmp_path / "clone/tables/work/train/yolo/seed1/checkpoint").config["training"]["seed"] == 1
