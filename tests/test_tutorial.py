"""docs/new-model.md, followed to the letter in a new project."""

import re
import shlex

import miniature
import standins
from dag import Project

from lat.models.batch import Batch
from lat.pipeline.config.locations import ROOT

PAGE = (ROOT / "docs/new-model.md").read_text()


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)


def test_the_page_explains_all_of_batch():
    names = {*Batch.__dataclass_fields__, *(name for name in vars(Batch) if not name.startswith("_"))}
    assert [name for name in names if f"`{name}" not in PAGE] == []


def test_its_code_and_commands_give_a_score_and_an_answer(tmp_path, weights):
    standins.write_vqa_folder(tmp_path / "data")
    Project(tmp_path).run("lat", "init", "project", "--data", "data")
    project = Project(tmp_path / "project")
    (project.path / "models/my_model.py").write_text(*blocks("python"))
    params = project.path / "params.yaml"
    params.write_text(params.read_text().replace("\nmodels:\n", f"\nmodels:\n{blocks('yaml')[0]}"))
    project.set({"features": "grid", "detectors.grid.backbone": str(weights / "backbone"), "words": "onehot_shared"})
    (project.path / "photo.jpg").write_bytes(miniature.picture(0))

    checks, _, scores, answer = (project.run(*shlex.split(line)) for line in "".join(blocks("sh")).splitlines())
    assert int(re.search(r"(\d+) passed", checks)[1]) >= 8
    assert re.search(r"\| my_model +\| test +\| [0-9.]+", scores)
    assert answer.strip() == "no"
    assert (project.path / "answer.png").is_file()
