"""The tables' description, graph and drawing. test_tables_dag.py runs them."""

import csv
import io

import networkx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dvc.repo import Repo

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.config.project import create_project
from lat.pipeline.evaluation.bootstrap import RESAMPLES, resampled_scores
from lat.pipeline.io.files import write_json
from lat.pipeline.io.hashing import hash_json
from lat.pipeline.papers.choices import Choices
from lat.pipeline.papers.description import PAPERS, read_papers
from lat.pipeline.papers.drawing import draw
from lat.pipeline.papers.fingerprints import Fingerprints
from lat.pipeline.papers.nodes import DAG, OUT, RESULT, all_nodes, dag_text, entry_node
from lat.pipeline.report.markup import csv_cell, latex_text, markdown_text

DESCRIPTION = read_papers(ROOT / PAPERS)


@pytest.fixture(scope="module")
def needs(tmp_path_factory):
    """For each stage of tables/dvc.yaml, all that DVC would run before it."""
    create_project(folder := tmp_path_factory.mktemp("graph"), None)
    with Repo(str(folder)) as repo:
        graph = repo.index.graph
        ours = [stage for stage in graph if stage.path == str(folder / DAG)]
        return {stage.name: {each.name for each in networkx.descendants(graph, stage)} for stage in ours}


def test_every_entry_has_a_node_that_its_table_depends_on(needs):
    assert (ROOT / DAG).read_text() == dag_text(DESCRIPTION)
    for table in DESCRIPTION.tables:
        nodes = [entry_node(DESCRIPTION, entry) for entry in DESCRIPTION.entries(table)]
        assert needs[table] == {"check", *(each.name for node in nodes for each in node.lineage())}


def test_every_value_that_the_lat_paper_prints_is_an_entry():
    printed = {
        "lat1": 9 + 13 + 12,
        "lat2": 12,
        "lat3": 10,
        "lat_boxes": 2,
        "lat_attributes": 4,
        "lat_onehot": 3,
        "lat4": 36,
        "lat5": 12,
    }
    assert {key: sum(entry.paper is not None for entry in DESCRIPTION.entries(key)) for key in printed} == printed


def test_an_entry_needs_only_its_own_work_and_shares_its_model(needs):
    stores = ("prepare@{}", "extract@{}-yolo", "embed@{}-yolo-glove")
    work = {name.format(dataset) for name in stores for dataset in ("howmanyqa", "tallyqa_complex")}
    assert needs["score@yolo-tallyqa_complex"] == work | {"check", "train@yolo"}
    assert all("train@yolo" in needs[table] for table in ("lat1", "lat2", "lat3", "lat_onehot"))
    assert "train@caption_lat" in needs["train@caption_lat_scst"]
    runs = [hash_json(run.model_dump(exclude={"differs"})) for run in DESCRIPTION.runs.values()]
    assert len(set(runs)) == len(runs) == sum(name.startswith("train@") for name in needs)


@pytest.fixture
def params(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    return read_params(ROOT / "params.yaml")


def test_only_what_the_user_must_supply_waits(params):
    choices = Choices(DESCRIPTION, params)
    for name, node in all_nodes(DESCRIPTION).items():
        assert bool(choices.waits_for(node)) == ("countqa" in name or "frcnn_vg" in name)


def finish(params, run, errors, examples=5000):
    """Leaves what a score node would, for two seeds."""
    node = all_nodes(DESCRIPTION)[f"score@{run}-howmanyqa"]
    seeds = [{"metrics": {"test": {"rmse": error}}, "commit": "abc"} for error in errors]
    mark = hash_json(Fingerprints(Choices(DESCRIPTION, params)).of(node))
    facts = {"fingerprint": mark, "commit": "def", "digests": {"regions": "123"}, "examples": {"test": examples}}
    write_json(node.out / RESULT, facts | {"seeds": seeds})
    for seed, error in enumerate(errors):
        (node.out / f"seed{seed}/values").mkdir(parents=True, exist_ok=True)
        pq.write_table(
            pa.table({"image": ["a", "b"], "rmse": [error**2] * 2}), node.out / f"seed{seed}/values/test.parquet"
        )


def drawn(params):
    text = draw("lat2", Fingerprints(Choices(DESCRIPTION, params)))
    rows = csv.DictReader(io.StringIO((OUT / "lat2.csv").read_text()))
    return text, {row["row"]: row for row in rows if row["column"] == "HowMany-QA"}


def test_a_partial_table_has_values_spreads_origins_and_the_paired_difference(params):
    finish(params, "yolo", [1.0, 2.0])
    finish(params, "no_l", [2.0, 4.0])
    text, rows = drawn(params)
    assert all(
        part in text for part in ("1.50 ± 0.71 (paper 1.56, -0.06)", "not run (paper 1.86)", "-1.50 [-1.50, -1.50]")
    )
    origin = {
        "node": "tables/dvc.yaml:score@yolo-howmanyqa",
        "features": "yolo",
        "regions_digest": "123",
        "trained_at": "abc",
    }
    assert rows["Full model"].items() >= origin.items()
    assert r"1.50 $\pm$ 0.71" in (OUT / "lat2.tex").read_text()

    params["detectors"]["yolo"]["max_regions"] = 50
    assert drawn(params)[1]["Full model"]["state"] == "out of date"


@pytest.mark.parametrize("change", ["instead", "weights", "examples"])
def test_the_papers_value_is_compared_only_on_its_data_and_features(params, change):
    if change == "instead":
        params["tables"]["instead"]["features"] = {"yolo": "detr"}
    if change == "weights":
        params["detectors"]["yolo"]["weights"] = "yolo11n.pt"
    finish(params, "yolo", [1.0, 2.0], 467 if change == "examples" else 5000)
    text, rows = drawn(params)
    assert "1.50 ± 0.71 (paper 1.56)" in text
    assert "Not the paper's set-up" in text
    assert rows["Full model"]["ours_minus_paper"] == ""


def test_the_bootstrap_equals_drawing_whole_images():
    random = np.random.default_rng(1)
    values, images = random.random((2, 40)), random.permutation(40) % 9
    values[:, ::5] = np.nan
    groups, draws, wanted = [np.flatnonzero(images == image) for image in range(9)], np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        rows = np.concatenate([groups[index] for index in draws.integers(9, size=9)])
        wanted.append(np.sqrt(np.nanmean(values[:, rows], 1)).mean())
    assert resampled_scores("rmse", values, list(map(str, images))) == pytest.approx(wanted)


def test_text_stays_text():
    assert latex_text(r"50% of \input{a_b}") == r"50\% of \textbackslash{}input\{a\_b\}"
    assert markdown_text("a|b <i> _c_ count_lat [x](y)") == r"a\|b \<i> \_c\_ count_lat [x]\(y)"
    assert list(map(csv_cell, ["=1+1", -1.5, "a"])) == ["'=1+1", -1.5, "a"]
