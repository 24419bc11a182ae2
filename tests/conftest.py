import os
import shutil
from functools import cache

import pytest
import standins
from dag import Project
from hypothesis import settings
from server import serving

from lat.benchmarks import standins as real

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keeps the tests out of the user's cache, and out of DVC's machine-wide state."""
    os.environ["LAT_CACHE"] = str(tmp_path_factory.mktemp("pool"))
    os.environ["DVC_SITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("dvc"))


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.setenv("LAT_CACHE", str(tmp_path / "pool"))
    return tmp_path / "pool"


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """A folder of tiny random networks, saved by their own libraries."""
    folder = tmp_path_factory.mktemp("weights")
    standins.save_detr(folder / "detr")
    standins.save_backbone(folder / "backbone")
    standins.save_bert(folder / "bert")
    for family in ("OwlViT", "Owlv2", "Siglip", "CLIP"):
        standins.save_vision_language(folder / family.lower(), family)
    standins.save_dinov2(folder / "dinov2")
    return folder


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """Gives the settings under which a detector of params.yaml runs on a stand-in, written when first asked for."""
    folder = tmp_path_factory.mktemp("checkpoints")

    @cache
    def settings_for(key):
        few = {"threshold": 0.05, "max_regions": 4, "precision": "float32"}
        if key == "yolo":
            real.save_yolo(folder / "yolov3u.pt")
            return few | {"weights": str(folder / "yolov3u.pt"), "side": 160}
        if key == "centernet":
            real.save_centernet(folder / "centernet.pkl")
            return few | {"weights": str(folder / "centernet.pkl")}
        if key == "genome36":
            real.save_genome(folder)
            files = {name: str(folder / f"{name}.txt") for name in ("classes", "attributes")}
            return files | {"weights": str(folder / "genome.pkl"), "short_side": 96, "precision": "float32"}
        classes = {"frcnn": 80, "frcnn_vg": 3000}[key]
        config = standins.small_config(folder / f"{key}.yaml", "COCO-Detection/faster_rcnn_R_101_C4_3x", classes)
        real.save_frcnn(folder / f"{key}.pkl", config)
        (folder / f"{key}.txt").write_text("".join(f"thing {index}\n" for index in range(classes)))
        names = {"classes": str(folder / f"{key}.txt")} if key == "frcnn_vg" else {}
        return few | names | {"weights": str(folder / f"{key}.pkl"), "config": str(config)}

    yield settings_for
    shutil.rmtree(folder)  # over a gigabyte


@pytest.fixture(scope="session")
def open_project(tmp_path_factory, weights):
    """A project as `lat init --data` makes it for questions and captions, run on stand-in encoders."""
    top = tmp_path_factory.mktemp("open")
    standins.write_vqa_folder(top / "data")
    Project(top).run("lat", "init", "project", "--data", "data")
    project, owl, siglip = Project(top / "project"), str(weights / "owlvit"), str(weights / "siglip")
    project.set({"detectors.owl.weights": owl, "embeddings.owl.weights": owl, "models.caption_open.consensus": 4})
    project.set({"detectors.siglip.backbone": siglip, "embeddings.siglip.weights": siglip})
    project.stages_run()
    return project


@pytest.fixture
def detector_values(weights):
    return {
        "source": "pipeline/detectors/huggingface.py",
        "weights": str(weights / "detr"),
        "backbone": str(weights / "backbone"),
        "threshold": 0.0,
        "max_regions": 4,
        "precision": "float32",
    }


@pytest.fixture
def served(tmp_path, pool):
    (tmp_path / "site").mkdir()
    with serving(tmp_path / "site") as server:
        yield tmp_path / "site", server.address


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, image in standins.photographs().items():
        image.save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (browser_path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, driver.chromium.launch(executable_path=browser_path) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A real browser's page. It may ask only for files and for this machine."""
    page, faults = browser.new_page(), []

    def only_local(route):
        if route.request.url.startswith(("file:", "http://127.0.0.1:")):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    page.route("**/*", only_local)
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    yield page
    page.close()
    assert faults == []
