import os
import subprocess
import sys
from importlib import resources

import pytest
import torch
from regions import DEFAULTS, assert_equals_the_usual_recipe, assert_half_is_close, extract, recipe_of

from lat.benchmarks.standins import save_yolo
from lat.pipeline.detectors.yolo import import_ultralytics
from lat.pipeline.runtime.errors import LatError


@pytest.fixture(scope="module")
def values(tmp_path_factory, weights):
    """YOLOv3 with all its layers, at a quarter of their width."""
    folder = tmp_path_factory.mktemp("yolo")
    import_ultralytics()
    published = (resources.files("ultralytics") / "cfg/models/v3/yolov3.yaml").read_text(encoding="utf-8")
    (folder / "narrow.yaml").write_text(
        published.replace("width_multiple: 1.0", "width_multiple: 0.25"), encoding="utf-8"
    )
    save_yolo(folder / "narrow.pt", str(folder / "narrow"))
    files = {"weights": str(folder / "narrow.pt"), "backbone": str(weights / "backbone")}
    return DEFAULTS["yolo"] | files | {"side": 160, "threshold": 0.05, "max_regions": 4, "precision": "float32"}


def test_yolov3_equals_the_librarys_prediction(values, photos):
    assert_equals_the_usual_recipe(recipe_of(values), photos)


def test_half_precision_stays_close(values, photos):
    assert_half_is_close(values, photos)


@pytest.mark.parametrize("architecture", ["yolo11n", "yolo26n", "rtdetr-resnet50"])
def test_other_weights_equal_the_librarys_prediction(architecture, values, photos, tmp_path):
    save_yolo(tmp_path / "other.pt", architecture)
    assert_equals_the_usual_recipe(recipe_of(values, weights=tmp_path / "other.pt", threshold=0.001), photos)


class Payload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_only_its_own_classes_are_unpickled(values, tmp_path):
    torch.save({"model": Payload(tmp_path / "ran")}, tmp_path / "odd.pt")
    with pytest.raises(LatError, match=r"odd\.pt is not an Ultralytics checkpoint"):
        extract(recipe_of(values, weights=tmp_path / "odd.pt"), [])
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_that_lacks_a_weight_is_refused(values, tmp_path):
    save_yolo(tmp_path / "cut.pt", "yolo11n")
    checkpoint = torch.load(tmp_path / "cut.pt", weights_only=False)
    checkpoint["model"].model[-1].cv3[0][-1].bias = None
    torch.save(checkpoint, tmp_path / "cut.pt")
    with pytest.raises(LatError, match=r"1 missing \(model\.23\.cv3\.0\.2\.bias"):
        extract(recipe_of(values, weights=tmp_path / "cut.pt"), [])


WATCHED_RUN = """
import sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and "127.0.0.1" not in str(arguments):
        print("network", arguments, flush=True)
        raise OSError("refused")
    if event in ("subprocess.Popen", "os.system") and "install" in str(arguments):
        print("install", arguments, flush=True)
        raise OSError("refused")
sys.addaudithook(watch)
from lat.stages.cli import main
main()
"""


def test_ultralytics_installs_sends_and_changes_nothing(values, photos, tmp_path, pool):
    (photos / "cut.png").write_bytes((photos / "grey.png").read_bytes()[:3000])
    (tmp_path / "home").mkdir()
    changes = [f"--set={name}={value}" for name, value in values.items()]
    done = subprocess.run(
        [sys.executable, "-c", WATCHED_RUN, "extract", photos, "--out", "store", "--features", "yolo", *changes],
        cwd=tmp_path / "home",
        env=os.environ | {"HOME": str(tmp_path / "home"), "XDG_CONFIG_HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert "1 of the images" in done.stderr
    assert done.stdout == ""
    assert [path for path in (tmp_path / "home").rglob("*") if path.is_file()] == []
