"""The whole of tables/dvc.yaml under real DVC: miniature sources on loopback, stand-in features and small models."""

import csv
import json
import re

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

pytestmark = pytest.mark.tables

DESCRIPTION = read_papers(ROOT / PAPERS)
SHORTER = {"epochs": 1, "min_answer_count": 1, "min_word_count": 1, "width": 8}


def small_settings(top, weights):
    random, ids = np.random.default_rng(0), [n for numbers in miniature.COCO.values() for n in numbers]
    lines = [standins.tsv_line(n, standins.random_regions(random, 3), lxmert=True) for n in [*ids, *range(900, 940)]]
    texts = {"features.tsv": "".join(lines), "classes.txt": "\n".join(standins.CLASSES), "attributes.txt": "red\nblue"}
    for name, text in (texts | {"glove.txt": miniature.GLOVE, "vqa.txt": "1010\n1020", "cocoqa.txt": "0\n1"}).items():
        (top / name).write_text(text)
    imported = {"source": "pipeline/detectors/imported.py", "files": [str(top / "features.tsv")]}
    imported |= {name: str(top / f"{name}.txt") for name in ("classes", "attributes")}
    changes = {
        f"detectors.{key}": dict(imported, files=[*imported["files"]])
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


@pytest.fixture(scope="module")
def project(tmp_path_factory, weights):
    top = tmp_path_factory.mktemp("tables")
    (top / "site").mkdir()
    Project(top).run("lat", "init", "project")
    project = Project(top / "project")
    project.set(small_settings(top, weights))
    with serving(top / "site") as project.server:
        miniature.publish(top / "site", project.server.address, project.path / "data/sources.yaml")
        project.commit()
        yield project


def cells(project, table):
    with (project.path / f"tables/out/{table}.csv").open() as file:
        return {(row["row"], row["column"]): row for row in csv.DictReader(file)}


def ran(output):
    return set(re.findall(r"Running stage 'tables/dvc\.yaml:(.+)'", output)) - {"check"}


def test_one_entry_runs_only_what_it_needs(project):
    output = project.run("dvc", "repro", "tables/dvc.yaml:score@without_vg-howmanyqa")
    assert ran(output) == {node.name for node in all_nodes(DESCRIPTION)["score@without_vg-howmanyqa"].lineage()}
    assert "0 to extract" in output  # the second data set's images were the first's
    assert "tallyqa.zip" not in dict(project.server.asked)


def test_a_failure_costs_only_its_own_entries_and_the_rest_are_drawn(project):
    project.set({"models.count_no_b.lr": 1e30})
    output = project.run("dvc", "repro", "--keep-going", "tables/dvc.yaml", fails=True)
    assert re.findall(r"failed to run: python -m lat\.stages\.node (.+?),", output) == ["train@no_b"]
    project.run("python", "-m", "lat.stages.draw")
    states = {key: cell["state"] for table in DESCRIPTION.tables for key, cell in cells(project, table).items()}
    for (row, column), state in states.items():
        if row in ("No B feature", "Faster-VG") or column == "Count-QA COCO-QA":
            assert state == "not run"
        elif column not in ("METEOR", "SPICE") and "test-std" not in column and " minus " not in row:
            assert state == "done", (row, column)


def test_mended_and_supplied_entries_join_and_nothing_else_runs(project):
    imported = read_params(project.path / "params.yaml")["detectors"]["imported"]
    supplied = {"detectors.frcnn_vg": imported, "datasets.countqa_cocoqa.ids": str(project.path.parent / "cocoqa.txt")}
    project.set(supplied | {"models.count_no_b.lr": 0.001})
    nodes = ran(project.run("dvc", "repro", "tables/dvc.yaml")) - set(DESCRIPTION.tables)
    assert nodes == {name for name in all_nodes(DESCRIPTION) if re.search("@no_b|frcnn_vg|countqa_cocoqa", name)}
    for table in DESCRIPTION.tables:
        for cell in cells(project, table).values():
            assert cell["state"] not in ("not run", "out of date")
            assert cell["ours_minus_paper"] == ""  # nothing here is the paper's data
    assert ran(project.run("dvc", "repro", "tables/dvc.yaml")) == set()
    names = [name for name, _ in project.server.asked]
    assert len(names) == len(set(names))


def test_the_outputs(project):
    assert "1 images" in cells(project, "lat1")["YOLO", "TallyQA complex"]["notes"]
    gap = cells(project, "lat4")["BAN+LAT (GloVe) minus BAN", "Overall"]
    assert float(gap["low"]) <= float(gap["ours"]) <= float(gap["high"])
    assert cells(project, "lat5")["UpDn+LAT minus UpDn", "CIDEr"]["low"]
    commit = project.run("git", "rev-parse", "HEAD").strip()
    assert cells(project, "lat1")["WO VG", "HowMany-QA"]["trained_at"] == commit
    for cell in cells(project, "mcaoan_test").values():
        answers = json.loads((project.path / cell["state"]).read_text())
        assert [each["question_id"] for each in answers] == [1000 * n + k for n in (201, 202) for k in range(3)]


def test_more_seeds_keep_the_finished_ones(project):
    project.set({"tables.seeds": 2})
    assert "Seed 0 is already trained" in project.run("dvc", "repro", "tables/dvc.yaml:score@yolo-howmanyqa")
    project.run("python", "-m", "lat.stages.draw", "lat_onehot")
    table = cells(project, "lat_onehot")
    assert table["GloVe", "HowMany-QA"]["seeds"] == "2"
    assert table["One learned space", "HowMany-QA"]["state"] == "out of date"


def test_a_published_data_set_also_serves_the_selected_experiment(project):
    project.set({"dataset": "coco_mini", "words": "glove", "train": ["count_lat"]})
    assert project.stages_run()[-1] == "report"
