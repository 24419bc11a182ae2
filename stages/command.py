"""Running a Typer command so that expected failures are one plain message."""

import gc
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ..pipeline.runtime.errors import LatError

Changes = Annotated[list[str] | None, typer.Option("--set", "-S", help="Change a setting, as in -S threshold=0.5.")]


def run_app(app: typer.Typer) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for a locale that lacks some letter
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that half-written files are removed
    try:
        app()
    except (LatError, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, **options)


def run_stage(stage: Callable[..., None]) -> None:
    app = new_app()
    app.command()(stage)
    run_app(app)
