"""Keeping each later seed's training in LAT's cache. One DVC stage runs them all, so DVC can't cache one alone."""

import shutil
from collections.abc import Callable
from pathlib import Path

from ..io.files import link_or_copy
from ..io.staging import staged
from ..runtime.console import say
from ..runtime.errors import LatError
from ..training.checkpoint import load_checkpoint
from ..training.resuming import finished_folder


def train_once(identity: list[object], out: Path, train: Callable[[], None]) -> None:
    """Calls `train` to write `out`, unless a run with that identity has finished."""
    kept = finished_folder(identity)
    shutil.rmtree(out, ignore_errors=True)  # its files may be links into the cache
    if _is_undamaged(kept):
        shutil.copytree(kept, out, copy_function=link_or_copy)
        say(f"Took {out} from the cache.")
        return
    train()
    with staged(kept) as folder:
        shutil.copytree(out, folder, copy_function=link_or_copy)


def _is_undamaged(folder: Path) -> bool:
    try:
        load_checkpoint(folder / "checkpoint")
    except LatError:
        return False
    return True
