"""Hash the data set's files, and the local files that the detector and the words use. It runs every time."""

from pathlib import Path

from ..pipeline.config.params import read_params
from ..pipeline.experiment.input_files import write_input_files
from ..pipeline.experiment.lock_file import restore_deleted_results
from .command import run_stage


def fetch(out: Path) -> None:
    restore_deleted_results()  # `check` does this too, but is skipped when nothing has changed
    write_input_files(read_params(), out)


if __name__ == "__main__":
    run_stage(fetch)
