"""Validate params.yaml, and fingerprint each stage's code."""

from pathlib import Path

from ..pipeline.config.params import read_params
from ..pipeline.experiment.fingerprints import write_fingerprints
from ..pipeline.experiment.validation import check_params
from .command import run_stage


def check(out: Path) -> None:
    write_fingerprints(check_params(read_params()), out)


if __name__ == "__main__":
    run_stage(check)
