"""Write tables/dvc.yaml from tables/papers.yaml."""

from ..pipeline.papers.description import read_papers
from ..pipeline.papers.targets import record_request, write_targets
from .command import run_stage


def plan() -> None:
    write_targets(read_papers())
    record_request("none yet")


if __name__ == "__main__":
    run_stage(plan)
