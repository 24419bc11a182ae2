"""Write tables/dvc.yaml from tables/papers.yaml."""

from ..pipeline.papers.description import read_papers
from ..pipeline.papers.nodes import DAG, dag_text
from .command import run_stage


def plan() -> None:
    DAG.write_text(dag_text(read_papers()), encoding="utf-8")


if __name__ == "__main__":
    run_stage(plan)
