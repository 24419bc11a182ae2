"""`lat upgrade`, on a project that the released LAT 0.2.0 made, and on one of today's."""

import io
import subprocess
import sys
import tarfile
from functools import partial

import pytest
import standins
from dag import Project

from lat.pipeline.config.locations import ROOT
from lat.pipeline.config.params import read_params
from lat.pipeline.config.project import create_project

RELEASED = "2b4f328"
OWN_MODEL = """
from torch import nn

from lat.models.bounds import Size
from lat.models.layers import BiLSTM
from lat.pipeline.errors import LatError

from .dropout import Dropout

__all__ = ["Mine"]


class Mine(nn.Module):
    def __init__(self, visual, words, *, width: Size = 4):
        super().__init__()
        self.question, self.output = BiLSTM(words, width), nn.Sequential(Dropout(0.1), nn.Linear(width, 1))

    def forward(self, batch):
        return self.output(self.question(batch.words, batch.word_mask)).squeeze(1)
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_released_project_upgrades_with_its_edits_and_runs(tmp_path, weights):
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy has no Git history to take the released version from")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "released", filter="data")
    standins.write_vqa_folder(tmp_path / "data")
    Project(tmp_path / "released").run(sys.executable, "-m", "lat", "init", "../project", "--data", "../data")

    project = Project(tmp_path / "project")
    edit(project.path / "models/updn.py", "self.from_image(image) * ", "self.from_image(image) + ")
    (project.path / "models/mine.py").write_text(OWN_MODEL)
    mine = {"source": "models/mine.py", "task": "counting", "lr": 0.1, "batch_size": 2, "epochs": 1}
    project.set({"features": "annotated", "detectors.annotated.backbone": str(weights / "backbone")})
    project.set({"words": "onehot_shared", "train": ["mine", "updn_small"], "models.mine": mine})
    assert "Commit your changes first" in project.run("lat", "upgrade", fails=True)
    project.commit()
    settings = read_params(project.path / "params.yaml")

    assert "Updated the imports of models/mine.py" in project.run("lat", "upgrade")
    assert project.run("git", "status", "--porcelain") == ""
    assert "self.from_image(image) + " in (project.path / "models/updn.py").read_text()
    upgraded = read_params(project.path / "params.yaml")
    assert all(upgraded[key] == settings[key] for key in ("dataset", "datasets", "features", "words", "train"))
    assert (project.path / "dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()
    assert {"train@mine", "train@updn_small", "report"} <= set(project.stages_run())
    assert "already has" in project.run("lat", "upgrade")


@pytest.fixture
def newer(tmp_path):
    """A project of today's, and a later LAT to upgrade it with."""
    for name in ("project", "newer"):
        create_project(tmp_path / name)
    edit(tmp_path / "newer/models/count_lat.py", "torch.tanh(", "torch.sin(")
    project = Project(tmp_path / "project")
    script = f"import sys; sys.path[0] = {str(tmp_path / 'newer')!r}; from lat.stages.cli import main; main()"
    return project, partial(project.run, sys.executable, "-c", script, "upgrade")


def test_a_conflict_stops_as_git_does_and_loses_nothing(newer):
    project, upgrade = newer
    edit(source := project.path / "models/count_lat.py", "torch.tanh(", "torch.cos(")
    project.commit()
    assert "Merge conflict in models/count_lat.py" in upgrade(fails=True)
    assert all(text in source.read_text() for text in ("<<<<<<<", "torch.cos(", "torch.sin("))
    project.run("git", "checkout", "--ours", source)
    project.commit()
    assert "already has" in upgrade()
    assert "torch.sin(" not in source.read_text()


def test_edits_that_were_amended_into_the_first_commit_are_not_taken_for_lats(newer):
    project, upgrade = newer
    edit(project.path / "models/updn.py", "self.from_image(image) * ", "self.from_image(image) + ")
    project.run("git", "commit", "--all", "--amend", "--no-edit")
    assert "lacks the commit" in upgrade(fails=True)
