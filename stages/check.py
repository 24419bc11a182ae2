"""Validate params.yaml, and fingerprint each stage's code."""

from pathlib import Path

from lat.pipeline.experiment import check_params
from lat.pipeline.fingerprints import write_fingerprints
from lat.pipeline.params import read_params
from lat.stages.command import run_stage


def check(out: Path) -> None:
    write_fingerprints(check_params(read_params()), out)


if __name__ == "__main__":
    run_stage(check)
