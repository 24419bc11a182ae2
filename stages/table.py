"""Build one table and draw it, or build one entry."""

from ..pipeline.config.params import read_params
from ..pipeline.papers.choices import Choices
from ..pipeline.papers.description import read_papers
from ..pipeline.papers.nodes import end_nodes
from ..pipeline.papers.runs import build
from ..pipeline.runtime.errors import LatError, some
from .command import run_stage


def table(target: str) -> None:
    choices = Choices(read_papers(), read_params())
    unfinished = build(end_nodes(choices.papers, target), choices)
    if target in choices.papers.tables:
        from ..pipeline.papers.drawing import draw

        print(draw(target, choices))
    if unfinished:
        raise LatError(f"These entries did not finish: {some([node.name for node in unfinished])}.")


if __name__ == "__main__":
    run_stage(table)
