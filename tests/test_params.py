import pytest

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.experiment.validation import check_params
from lat.pipeline.runtime.errors import LatError


@pytest.fixture
def params(monkeypatch):
    monkeypatch.chdir(ROOT)
    return read_params()


def test_the_defaults_are_the_contracts(params):
    experiment = check_params(params)
    assert [params[key] for key in ("dataset", "features", "words")] == ["demo", "detr", "minilm"]
    assert [model.task for model in experiment.models.values()] == ["counting", "count_classes", "vqa", "captioning"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("features", "dert", "features is 'dert'.*Valid choices: detr,"),
        ("train", ["count"], "Valid choices: count_lat,"),
        ("train", "count_lat", "train is 'count_lat'.*list"),
        ("feature", "detr", "feature is not a setting. Valid settings: dataset, features,"),
        ("models.count_lat.learning_rate", 1, r"models\.count_lat\.learning_rate is not a setting.*lr.*rank"),
        ("models.count_lat.lr", -1, "greater than 0"),
        ("models.count_lat.width", "wide", "integer"),
        ("models.count_lat.width", 7, "must be even"),
        ("models.count_lat.task", "count", "Valid choices: captioning, .*counting"),
        ("models.count_lat.source", "../os.py", r"Valid choices: .*models/count_lat\.py"),
        ("models.count_lat.task", "vqa", "not a vqa model"),
        ("models.mcaoan.depth", 0, r"models\.mcaoan\.depth is 0"),
        ("models.updn.train_on", "test", "'train', 'train\\+val'"),
        ("models.updn.like", "updn_lat", "like itself"),
        ("models.updn_lat.like", "upnd", r"updn_lat\.like is 'upnd'.*Valid choices"),
        ("train", ["caption_lat_scst"], "caption_lat in both `train` and `self_critical`"),
        ("self_critical", ["caption_lat"], "add that to `train`"),
        ("self_critical", ["count_lat"], "needs an entry"),
        ("models.a b; c", {}, "may hold only"),
        ("detectors.detr_36.precision", "fp8", "'auto' or 'float32'"),
        ("detectors.detr.min_regions", 101, "above max_regions"),
        ("detectors.detr.source", "pipeline/files.py", "Valid choices:.*huggingface"),
        ("datasets.demo.path", "nowhere", "does not exist"),
        ("features", "frcnn_vg", "features is frcnn_vg.*no public weights"),
        ("features", "imported", "Set `files`"),
        ("detectors.yolo.backbone", "detector", "no region features of its own"),
        ("cluster.workers", 0, r"cluster\.workers is 0"),
    ],
)
def test_mistakes_are_refused_with_the_choices(params, key, value, message):
    *parents, last = key.split(".")
    section = params
    for parent in parents:
        section = section[parent]
    section[last] = value
    with pytest.raises(LatError, match=message):
        check_params(params)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: &x {lr: 1}\nb: *x\n", "line 2.*alias"), ("a: 1\na: 2\n", "duplicate"), ("", "no settings")],
)
def test_yaml_that_would_mislead_is_refused(tmp_path, text, message):
    (tmp_path / "params.yaml").write_text(text)
    with pytest.raises(LatError, match=f"(?s){message}"):
        read_params(tmp_path / "params.yaml")
