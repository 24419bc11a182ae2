"""List a data set's files with their content hashes, so that no later stage has to depend on the folder."""

from pathlib import Path

from ..pipeline.config.params import entry, read_params
from ..pipeline.io.files import hash_files, list_files, write_json
from .command import run_stage


def fetch(dataset: str, out: Path) -> None:
    path = Path(entry(read_params(), "datasets", dataset)["path"])
    write_json(out, hash_files(path, list_files(path)) if path.is_dir() else hash_files(path.parent, [path.name]))


if __name__ == "__main__":
    run_stage(fetch)
