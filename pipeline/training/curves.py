"""A run's progress bar, its line per epoch, and DVCLive's curves."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dvclive import Live

from ..runtime.console import progress, say
from .resuming import Progress


@contextmanager
def curves(folder: Path, state: Progress, examples: int) -> Iterator[tuple[Callable[[int], None], ...]]:
    """Yields a function that counts examples, and one that logs an epoch. A resumed run's epochs are logged again."""
    logging.getLogger("dvclive").setLevel(logging.ERROR)  # its warnings are about set-up that dvc.yaml already has
    with Live(str(folder), save_dvc_exp=False, dvcyaml=None) as live, progress("Training", examples) as advance:

        def log(epoch: int) -> None:
            live.step, values = epoch, state.history[epoch - 1]
            for name, value in values.items():
                live.log_metric(name, value)
            say(f"Epoch {epoch}: " + ", ".join(f"{name} {value:.3f}" for name, value in values.items()))

        for epoch in range(1, state.epoch):
            log(epoch)
        if state.losses:
            say(f"Continuing after step {len(state.losses):,} of epoch {state.epoch}.")
        yield advance, log
    Path(live.metrics_file).unlink()  # it has the last epoch's scores, and not the best epoch's
