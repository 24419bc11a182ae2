"""Messages and progress bars. They go to stderr, so that stdout holds only results."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

LOG_SECONDS = 20


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts finished items. A terminal gets a bar; a log gets a line now and then."""
    console = Console(stderr=True)
    columns = TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("left")
    with Progress(*columns, console=console, disable=not console.is_terminal, speed_estimate_period=600) as bar:
        task, logged = bar.add_task(title, total=total), time.monotonic()

        def advance(count: int) -> None:
            nonlocal logged
            bar.advance(task, count)
            state = bar.tasks[0]
            if bar.disable and state.time_remaining and time.monotonic() - logged > LOG_SECONDS:
                say(f"{title}: {state.completed:,.0f} of {total:,}, {timedelta(seconds=state.time_remaining)} left")
                logged = time.monotonic()

        yield advance
