"""What a wheel holds."""

import shutil
import sys
import zipfile

from dag import Project

from lat.pipeline.config.locations import ROOT


def test_a_wheel_starts_the_same_project_as_the_checkout(tmp_path):
    top = Project(tmp_path)
    top.run("lat", "init", "from_checkout")
    source = shutil.copytree(tmp_path / "from_checkout", tmp_path / "source")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    Project(source).run(sys.executable, "-c", "from setuptools import build_meta; build_meta.build_wheel('..')")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    Project(tmp_path / "site").run(sys.executable, "-m", "lat", "init", tmp_path / "from_wheel")
    trees = [Project(tmp_path / name).run("git", "ls-files", "--stage") for name in ("from_checkout", "from_wheel")]
    assert "pipeline/datasets/demo.yaml" in trees[0]
    assert trees[0] == trees[1]
