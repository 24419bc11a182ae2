"""The tables' description, graph and drawing. test_tables_dag.py runs them."""

import csv
import io
from pathlib import Path

import networkx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dvc.repo import Repo

from lat.pipeline.config.dvc_files import md5, read_stages, write_lock, write_pipeline
from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.config.project import create_project
from lat.pipeline.io.files import write_json
from lat.pipeline.io.hashing import hash_json
from lat.pipeline.papers import fingerprints
from lat.pipeline.papers.choices import Choices
from lat.pipeline.papers.description import PAPERS, read_papers
from lat.pipeline.papers.drawing import draw
from lat.pipeline.papers.fingerprints import write_node_fingerprints
from lat.pipeline.papers.nodes import OUT, all_nodes, end_nodes
from lat.pipeline.papers.runs import RUNS, RUNS_LOCK, stages_of
from lat.pipeline.papers.targets import TARGETS, target_stages
from lat.pipeline.report.markup import csv_cell, latex_text, markdown_text

DESCRIPTION = read_papers(ROOT / PAPERS)


@pytest.fixture(scope="module")
def needs(tmp_path_factory):
    """For each stage that the tables can have, all that DVC would run before it."""
    create_project(folder := tmp_path_factory.mktemp("graph"))
    params = read_params(ROOT / "params.yaml")
    choices = Choices(DESCRIPTION, params | {"tables": {"seeds": 1}})
    stages = {name: each for node in all_nodes(DESCRIPTION).values() for name, each in stages_of(node, choices).items()}
    write_pipeline(folder / RUNS, stages, "")
    with Repo(str(folder)) as repo:
        graph = repo.index.graph
        names = {stage: stage.name.removesuffix("-seed0").replace("-", "@", 1) for stage in graph}
        ours = [stage for stage in graph if stage.path == str(folder / RUNS)]
        return {names[stage]: {names[each] for each in networkx.descendants(graph, stage)} for stage in ours}


def test_every_entry_is_a_target_and_a_stage_that_depends_on_its_own_work(needs):
    assert (targets := read_stages(ROOT / TARGETS)) == target_stages(DESCRIPTION)
    for table in DESCRIPTION.tables:
        for node in end_nodes(DESCRIPTION, table):
            assert table in targets and node.key in targets["score"]["foreach"]
            assert needs[node.name] == {each.name for each in node.lineage()[:-1]}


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
    assert needs["score@yolo-tallyqa_complex"] == work | {"train@yolo"}
    for table in ("lat1", "lat2", "lat3", "lat_onehot"):
        assert any("train@yolo" in needs[node.name] for node in end_nodes(DESCRIPTION, table))
    assert "train@caption_lat" in needs["train@caption_lat_scst"]
    runs = [hash_json(run.model_dump(exclude={"differs"})) for run in DESCRIPTION.runs.values()]
    assert len(set(runs)) == len(runs) == sum(name.startswith("train@") for name in needs)


@pytest.fixture
def params(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        fingerprints, "all_nodes", lambda papers: {n.name: n for e in end_nodes(papers, "lat2") for n in e.lineage()}
    )
    params = read_params(ROOT / "params.yaml")
    params["tables"]["seeds"] = 2
    return params


def test_only_what_the_user_must_supply_waits(params):
    choices = Choices(DESCRIPTION, params)
    for name, node in all_nodes(DESCRIPTION).items():
        assert bool(choices.waits_for(node)) == ("countqa" in name or "frcnn_vg" in name)


def finish(params, run, errors, examples=5000):
    """Leaves the outputs and the lock file that DVC would, for two seeds."""
    write_node_fingerprints(choices := Choices(DESCRIPTION, params))
    node, locked = all_nodes(DESCRIPTION)[f"score@{run}-howmanyqa"], read_stages(RUNS_LOCK)
    for each in node.lineage():
        for name, stage in stages_of(each, choices).items():
            outs = [path if isinstance(path, str) else next(iter(path)) for path in stage["outs"]]
            deps = [{"path": path, "md5": md5(Path(path)) or "built"} for path in stage["deps"]]
            locked[name] = {
                "cmd": stage["cmd"],
                "deps": deps,
                "outs": [{"path": path, "md5": "built"} for path in outs],
            }
    RUNS_LOCK.parent.mkdir(exist_ok=True)
    write_lock(RUNS_LOCK, locked)
    for seed, error in enumerate(errors):
        facts = {"trained_at": "abc", "scored_at": "def", "inputs": {"regions": "123"}, "examples": {"test": examples}}
        write_json((out := node.out / f"seed{seed}") / "predictions/run.json", facts)
        write_json(out / "metrics.json", {"test": {"rmse": error}})
        pq.write_table(pa.table({"image": ["a", "b"], "rmse": [error**2] * 2}), out / "predictions/test_scores.parquet")


def drawn(params):
    write_node_fingerprints(choices := Choices(DESCRIPTION, params))
    text = draw("lat2", choices)
    rows = csv.DictReader(io.StringIO((OUT / "lat2.csv").read_text()))
    return text, {row["row"]: row for row in rows if row["column"] == "HowMany-QA"}


def test_a_partial_table_has_values_spreads_origins_and_the_paired_difference(params):
    finish(params, "yolo", [1.0, 2.0])
    finish(params, "no_l", [2.0, 4.0])
    text, rows = drawn(params)
    assert all(part in text for part in ("1.50 ± 0.71 (paper 1.56, -0.06)", "not run (paper 1.86)"))
    assert "-1.50 [-7.85, +4.85]" in text  # the seeds differ by -1 and -2, and Student's t for two samples is 12.71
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


def test_text_stays_text():
    assert latex_text(r"50% of \input{a_b}") == r"50\% of \textbackslash{}input\{a\_b\}"
    assert markdown_text("a|b <i> _c_ count_lat [x](y)") == r"a\|b \<i> \_c\_ count_lat [x]\(y)"
    assert list(map(csv_cell, ["=1+1", -1.5, "a"])) == ["'=1+1", -1.5, "a"]
