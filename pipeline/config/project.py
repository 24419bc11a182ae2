"""Writing a project: its own copy of LAT's source and DVC files, committed to Git as the base for later upgrades."""

import re
import shutil
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from ..io.files import list_files
from ..runtime.console import say
from ..runtime.errors import LatError
from .git import git
from .locations import PACKAGE, ROOT, TEMPLATE
from .params import PARAMS

PROJECT_FILES = [
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitignore",
    "data/sources.yaml",
    "tables/dvc.yaml",
    "tables/papers.yaml",
    "tests/batches.py",
    "tests/test_models.py",
    "weights/.gitignore",
    "dvc.yaml",
    "params.yaml",
    "pytest.ini",
]
SOURCE_FOLDERS = ("models", "pipeline", "stages")
BASE_TRAILER = "LAT-Files"  # marks a commit that holds LAT's files with no edits, and gives the hash of its tree


class OwnData(NamedTuple):
    """What `lat init --data` selects in params.yaml."""

    entry: dict[str, Any]  # of `datasets`
    models: list[str]
    features: str
    words: str


def check_new_folder(directory: Path) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise LatError(f"{directory} is not empty. Choose a new folder.")
    if not shutil.which("git"):
        raise LatError("DVC's experiments need Git. Install it and run again.")


def create_project(directory: Path, data: OwnData | None = None) -> None:
    """The source is copied, so that dvc.lock holds no path into site-packages and the user can edit it."""
    check_new_folder(directory)
    write_project_files(directory, data)
    git(directory, "init")
    for key, value in {"user.name": "LAT", "user.email": "lat@localhost"}.items():  # `dvc exp run` needs an author
        if not git(directory, "config", key, check=False):
            git(directory, "config", key, value)
            say(f"Git has no {key}, so this project uses {value}. Change it there with `git config {key}`.")
    git(directory, "add", "--all", "--force")
    git(directory, "commit", "--message", base_message(git(directory, "write-tree")))


def base_message(tree: str) -> str:
    return f"Add the files of LAT {import_module('lat').__version__}\n\n{BASE_TRAILER}: {tree}"


def write_project_files(directory: Path, data: OwnData | None) -> None:
    copies = {name: TEMPLATE / name for name in PROJECT_FILES}
    copies |= {f"lat/{path.name}": path for path in PACKAGE.glob("*.py")}
    for folder in SOURCE_FOLDERS:
        names = [f"{folder}/{name}" for name in list_files(ROOT / folder) if "__pycache__" not in name]
        copies |= {name: ROOT / name for name in names}
    for name, source in copies.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, directory / name)
    for folder in SOURCE_FOLDERS:  # so that an editor can follow `from lat.models import ...`
        (directory / "lat" / folder).symlink_to(f"../{folder}")
    if data:
        _select(directory / PARAMS, data)


def _select(path: Path, data: OwnData) -> None:
    yaml = YAML()  # keeps the comments
    yaml.width = 4096
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    params = yaml.load(path)
    key = re.sub(r"[^a-z0-9]+", "_", Path(data.entry["path"]).name.lower()).strip("_")
    if not key[:1].isalpha() or key in params["datasets"]:
        key = f"own_{key}".strip("_")
    params["datasets"].insert(0, key, data.entry)
    params["dataset"], params["features"], params["words"] = key, data.features, data.words
    params["train"][:] = data.models
    yaml.dump(params, path)
