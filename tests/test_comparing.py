"""docs/comparing.md, followed to the letter in a new project."""

import csv
import json
import re
import shlex
import statistics
from types import SimpleNamespace

import pytest
import standins
from dag import Project

from lat.pipeline.config.locations import ROOT
from lat.pipeline.report.experiments import compare_experiments, read_records
from lat.pipeline.runtime.errors import LatError

PAGE = (ROOT / "docs/comparing.md").read_text()


@pytest.fixture(scope="module")
def seen(tmp_path_factory, weights):
    top = tmp_path_factory.mktemp("comparing")
    standins.write_vqa_folder(top / "my-folder")
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", PAGE)).splitlines()
    init, change_folder, first_run, show, second_run, compare = map(shlex.split, lines)
    Project(top).run(*init)
    project = Project(top / change_folder[1])
    project.set({"detectors.detr.weights": str(weights / "detr"), "detectors.detr.backbone": str(weights / "backbone")})
    project.set({"detectors.detr.min_regions": 2, "embeddings.minilm.weights": str(weights / "bert")})
    project.set({"models.count_lat.width": 4, "models.count_lat.epochs": 2, "models.count_sum.epochs": 2})

    seen = SimpleNamespace(project=project)
    project.stages_run(*first_run[1:])
    seen.table = project.run(*show)
    seen.second_run = project.stages_run(*second_run[1:])
    seen.comparison = project.run(*compare)
    return seen


def test_the_table_has_only_the_selected_models_with_baselines_and_intervals(seen):
    rows = re.findall(r"\| ([a-z_ ]+?) +\| test +\| [0-9.]+ .*?\[[0-9.]+, [0-9.]+\].*\| 4 +\|", seen.table)
    assert rows == ["count_lat", "count_sum", "constant", "question only"]
    assert all(text in seen.table for text in ("seeds: 0 to 2", "count_sum minus count_lat", "too few to tell"))
    assert r"count\_sum minus question only" in (seen.project.path / "report/scores.tex").read_text()


def test_the_spreadsheet_has_the_mean_and_spread_of_each_seeds_own_metrics(seen):
    results = seen.project.path / "results/count_lat"
    folders = [results, results / "seeds/seed1", results / "seeds/seed2"]
    assert len({(folder / "checkpoint/model.safetensors").read_bytes() for folder in folders}) == 3
    scores = [json.loads((folder / "metrics.json").read_text())["test"]["rmse"] for folder in folders]
    with (seen.project.path / "report/scores.csv").open() as file:
        row = next(csv.DictReader(file))
    assert [row[key] for key in ("model", "split", "score")] == ["count_lat", "test", "rmse"]
    assert [float(row[f"seed{seed}"]) for seed in range(3)] == scores
    assert float(row["mean"]) == pytest.approx(statistics.mean(scores))
    assert float(row["spread"]) == pytest.approx(statistics.stdev(scores))


def test_a_new_rate_reruns_the_seeds_of_that_model_alone(seen):
    assert seen.second_run == ["train@count_sum", "evaluate@count_sum", "seeds@count_sum", "report"]


def test_experiments_are_compared_within_one_screen(seen):
    lines = seen.comparison.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert re.findall(r"\| (\w+) +\| count_sum ", seen.comparison) == ["first", "second"]
    assert "- first: models.count_sum.lr=0.004" in lines
    assert "- second: models.count_sum.lr=0.001" in lines


def test_named_experiments_are_compared_and_a_wrong_name_is_refused(seen):
    text = compare_experiments(read_records(seen.project.path, ["HEAD", "second"]), "test")
    assert "Counting on test" in text and "HEAD is left out" in text and "first" not in text
    with pytest.raises(LatError, match=r"secnod is neither.*second"):
        read_records(seen.project.path, ["secnod"])
