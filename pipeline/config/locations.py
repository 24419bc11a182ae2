"""Where the running copy of LAT is, and where a project is. It imports nothing heavy, so `lat` starts quickly."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]  # the folder that holds `models`, `pipeline` and `stages`

# An installed wheel keeps the project files in `template`, and lat/__init__.py at its root.
INSTALLED = (ROOT / "template").is_dir()
TEMPLATE = ROOT / "template" if INSTALLED else ROOT
PACKAGE = ROOT if INSTALLED else ROOT / "lat"


def is_project(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("lat/__init__.py", "stages/cli.py", "params.yaml"))


def find_project(path: Path) -> Path | None:
    """The project that `path` is in, if any."""
    path = path.resolve()
    return next(filter(is_project, [path, *path.parents]), None)


def checkpoint_folder(path: Path) -> Path:
    """A model's results folder stands for the checkpoint in it."""
    path = path.expanduser()
    return path / "checkpoint" if (path / "checkpoint").is_dir() else path
