"""Validate params.yaml, and write a fingerprint of each stage's code and settings."""

from pathlib import Path

from ..pipeline.config.params import read_params
from ..pipeline.experiment.fingerprints import write_fingerprints
from ..pipeline.experiment.lock_file import drop_unselected_placeholders, restore_deleted_results
from ..pipeline.experiment.validation import check_params
from ..pipeline.papers.targets import REQUEST, record_request
from .command import run_stage


def check(out: Path) -> None:
    # Before validation, so that a typo in the new selection does not cost the models of the old one.
    restore_deleted_results()
    experiment = check_params(read_params())
    write_fingerprints(experiment, out)
    drop_unselected_placeholders(list(experiment.models))
    if not REQUEST.exists():
        record_request("none yet")


if __name__ == "__main__":
    run_stage(check)
