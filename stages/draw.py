"""Draw the named tables, or all, from whatever has finished."""

from typing import Annotated

import typer

from ..pipeline.config.params import read_params
from ..pipeline.papers import drawing
from ..pipeline.papers.choices import Choices
from ..pipeline.papers.description import read_papers
from ..pipeline.papers.fingerprints import write_node_fingerprints
from ..pipeline.runtime.errors import LatError
from .command import run_stage


def draw(names: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    papers = read_papers()
    choices = Choices(papers, read_params())
    write_node_fingerprints(choices)
    for name in names or papers.tables:
        if name not in papers.tables:
            raise LatError(f"{name} is not a table. Valid choices: {', '.join(papers.tables)}.")
        print(drawing.draw(name, choices))


if __name__ == "__main__":
    run_stage(draw)
