"""Creating a project, and finding the settings that apply outside the DAG."""

import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ..datasets.base import check_tables, describe_tables
from ..datasets.sheet_folder import find_sheets
from ..io.files import hash_files, list_files
from ..runtime.console import say
from ..runtime.errors import LatError
from .params import PARAMS, parse_entry, read_params
from .sources import ROOT

# A wheel keeps the project files in `template`, and lat/__init__.py at its root.
INSTALLED = (ROOT / "template").is_dir()
TEMPLATE = ROOT / "template" if INSTALLED else ROOT
PACKAGE = ROOT if INSTALLED else ROOT / "lat"
PROJECT_FILES = [
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitignore",
    "data/dvc.yaml",
    "data/sources.yaml",
    "tables/dvc.yaml",
    "tables/papers.yaml",
    "weights/.gitignore",
    "dvc.yaml",
    "params.yaml",
]


def nearest_params() -> dict[str, Any]:
    """The current folder's settings if it is a LAT project, or else the defaults."""
    return read_params(PARAMS if Path("lat/__init__.py").is_file() and PARAMS.is_file() else TEMPLATE / PARAMS)


def parse_changes(changes: list[str]) -> dict[str, Any]:
    """Values from `name=value` options, typed as in params.yaml."""
    values = {}
    for change in changes:
        name, _, value = change.partition("=")
        try:
            values[name] = YAML(typ="safe").load(value)
        except YAMLError:
            raise LatError(f"{change!r} is not name=value with a YAML value.") from None
        if not value:
            raise LatError(f"{change!r} has no value. Write name=value.")
    return values


def create_project(directory: Path, data: Path | None) -> None:
    """The source is copied, so that dvc.lock holds no path into site-packages and the user may edit it."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise LatError(f"{directory} is not empty. Choose a new folder.")
    if not shutil.which("git"):
        raise LatError("DVC's experiments need Git. Install it and run again.")
    dataset = _dataset_entry(directory, data) if data else None

    copies = {name: TEMPLATE / name for name in PROJECT_FILES}
    copies |= {f"lat/{path.name}": path for path in PACKAGE.glob("*.py")}
    for folder in ("models", "pipeline", "stages"):
        names = [f"{folder}/{name}" for name in list_files(ROOT / folder) if "__pycache__" not in name]
        copies |= {name: ROOT / name for name in names}
    for name, source in copies.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, directory / name)
    if dataset:
        _select_dataset(directory / PARAMS, *dataset)
    _commit(directory)


def _dataset_entry(directory: Path, data: Path) -> tuple[dict[str, str], list[str]]:
    """The entry, and the models that suit the folder."""
    data = data.expanduser().resolve()  # a queued experiment runs in another folder
    if directory.resolve().is_relative_to(data):
        raise LatError(f"{directory} is inside the data folder {data}. Put the project beside it.")
    if "${" in str(data):
        raise LatError(f"DVC would read the ${{...}} in {data} as a setting. Rename the folder.")
    files = list_files(data)
    if not find_sheets(files) or any(name.lower().endswith("questions.json") for name in files):
        values = {"source": "pipeline/datasets/vqa_folder.py", "path": str(data)}
        return values, [
            "count_lat" if parse_entry("datasets", "new", values).locate(files).vqa else "caption_lat_small"
        ]
    values = {"source": "pipeline/datasets/sheet_folder.py", "path": str(data)}
    tables = parse_entry("datasets", "new", values).read(hash_files(data, files), directory)
    check_tables(tables)
    say(describe_tables(tables))
    splits = {
        "count_sum": {row.get("count_split") for row in tables.questions},
        "updn_lat_small": {row["split"] for row in tables.questions},
        "caption_lat_small": {row["split"] for row in tables.captions},
    }
    if not (models := [model for model, found in splits.items() if found >= {"train", "val"}]):
        raise LatError(f"{data} needs examples in both train and val, and so at least two images.")
    return values, models


def _select_dataset(path: Path, values: dict[str, str], models: list[str]) -> None:
    yaml = YAML()  # keeps the comments
    yaml.width = 4096
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    params = yaml.load(path)
    key = re.sub(r"[^a-z0-9]+", "_", Path(values["path"]).name.lower()).strip("_")
    if not key[:1].isalpha() or key in params["datasets"]:
        key = f"own_{key}".strip("_")
    params["datasets"].insert(0, key, values)
    params["dataset"] = key
    params["train"][:] = models
    yaml.dump(params, path)


def _commit(directory: Path) -> None:
    """`dvc exp run` needs a first commit, and an author for its own."""

    def git(*arguments: str, check: bool = True) -> str:
        done = subprocess.run(["git", *arguments], cwd=directory, capture_output=True, text=True)
        if check and done.returncode:
            raise LatError(f"`git {arguments[0]}` failed in {directory}: {done.stderr.strip()}")
        return done.stdout.strip()

    git("init")
    for key, value in {"user.name": "LAT", "user.email": "lat@localhost"}.items():
        if not git("config", key, check=False):
            git("config", key, value)
            say(f"Git has no {key}, so this project uses {value}. Change it there with `git config {key}`.")
    git("add", "--all")
    git("commit", "--message", "Start a LAT project")
