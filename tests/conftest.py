import os

import pytest
import standins
from hypothesis import settings

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keeps the tests out of the user's pool, and out of DVC's machine-wide state."""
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
    return folder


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
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, image in standins.photographs().items():
        image.save(folder / f"{name}.png")
    return folder
