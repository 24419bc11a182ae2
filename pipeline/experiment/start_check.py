"""Checking the checkpoint that a model's entry starts from, before any features are extracted."""

from collections.abc import Iterable
from pathlib import Path

from ..config.settings import Entry
from ..runtime.errors import LatError
from ..training.fine_tuning import check_same_network, load_start
from ..training.settings import ModelSettings


def check_start(key: str, settings: ModelSettings, features: Entry, words: Entry, selected: Iterable[str]) -> None:
    if not settings.start or settings.make_task().continues:
        return
    for other in selected:
        if Path(settings.start).resolve().is_relative_to(Path("results", other).resolve()):
            raise LatError(
                f"models.{key} starts from {settings.start}, which this run may train again. "
                f"Take {other} out of the selected models, or start from a copy of its checkpoint."
            )
    try:
        if start := load_start(settings):
            start.check_entry("regions", features)
            start.check_entry("words", words)
            check_same_network(settings, start)
    except LatError as error:
        raise LatError(f"models.{key}.start: {error}") from None
