"""The package's structure: what imports what, and what a wheel holds."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from dag import Project

from lat.pipeline.config.sources import ROOT, fingerprint

STAGES = ["check", "fetch", "prepare", "extract", "embed", "train", "evaluate", "report"]


def sources(folder):
    return [path.relative_to(ROOT).as_posix() for path in (ROOT / folder).rglob("*.py")]


@pytest.mark.parametrize("stage", STAGES)
def test_a_fingerprint_covers_what_the_stage_really_imports(stage):
    script = f"import json, sys, lat.stages.{stage}; print(json.dumps([m for m in sys.modules if m[:4] == 'lat.']))"
    imported = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=ROOT))
    files = fingerprint(f"stages/{stage}.py")
    covered = {"lat." + file.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for file in files}
    assert f"lat.stages.{stage}" in imported
    assert set(imported) <= covered


def test_imports_go_one_way():
    assert all(file.startswith("models/") for file in fingerprint(*sources("models")))
    assert not any(file.startswith("stages/") for file in fingerprint(*sources("pipeline")))
    extraction = fingerprint("stages/extract.py", *sources("pipeline/detectors"))
    assert not any(file.startswith(("models/", "pipeline/training", "pipeline/words")) for file in extraction)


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
