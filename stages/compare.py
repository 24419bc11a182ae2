"""`lat compare`."""

from pathlib import Path
from typing import Annotated

import typer

from ..pipeline.config.locations import find_project
from ..pipeline.runtime.errors import LatError
from .command import run_stage


def compare(
    experiments: Annotated[
        list[str] | None,
        typer.Argument(help="Experiments, commits or `workspace`. Default: the last commit and its experiments."),
    ] = None,
    test: Annotated[bool, typer.Option("--test", help="Show the scores on test, in place of val.")] = False,
) -> None:
    """Compare experiments by their main scores, and list the settings in which they differ."""
    from ..pipeline.report.experiments import compare_experiments, read_records  # so that `lat --help` is instant

    if not (project := find_project(Path())):
        raise LatError("This folder is not in a LAT project.")
    typer.echo(compare_experiments(read_records(project, experiments or []), "test" if test else "val"))


if __name__ == "__main__":
    run_stage(compare)
