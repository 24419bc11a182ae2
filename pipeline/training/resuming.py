"""A training run's state, saved outside DVC's outputs so that an interrupted run can resume."""

import re
import shutil
import time
import uuid
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..io.files import cache_folder
from ..io.hashing import hash_json
from ..io.locks import is_in_use, marked_in_use
from ..runtime.console import say
from ..runtime.errors import LatError

KEY_LENGTH = 32
# A state, one that is half written, or the lock of a process that is using it.
FILE_NAME = re.compile(rf"(?P<key>[0-9a-f]{{{KEY_LENGTH}}})\.(pt|[0-9a-f]+\.(part|lock))")


@dataclass
class Progress:
    epoch: int = 1
    losses: list[float] = field(default_factory=list)  # of this epoch's finished steps
    history: list[dict[str, float]] = field(default_factory=list)  # the loss and val scores of each finished epoch
    val_scores: list[float] = field(default_factory=list)  # the score that chooses the epoch. Higher is better
    best_epoch: int = 0
    best_state: dict[str, Tensor] = field(default_factory=dict)


class StateFile:
    def __init__(self, identity: Any, model: nn.Module, optimizer: torch.optim.Optimizer, seconds: float) -> None:
        """`identity` is everything that decides the run, so that no other run finds this state."""
        self.path = training_folder() / f"{hash_json(identity)[:KEY_LENGTH]}.pt"
        self.model, self.optimizer, self.seconds, self._saved_at = model, optimizer, seconds, time.monotonic()
        self._generators: list[Any] = [torch, torch.cuda] if torch.cuda.is_available() else [torch]
        self._process = uuid.uuid4().hex

    def in_use(self) -> AbstractContextManager[None]:
        """Keeps `lat cache --prune` away from this state."""
        return marked_in_use(self.path.with_suffix(f".{self._process}.lock"))

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.seconds

    def save(self, progress: Progress) -> None:
        state = {
            "progress": vars(progress),
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "random": [each.get_rng_state() for each in self._generators],
        }
        part = self.path.with_suffix(f".{self._process}.part")
        try:
            torch.save(state, part)
            part.replace(self.path)
        except (OSError, RuntimeError) as error:  # torch reports a failed write as a RuntimeError
            part.unlink(missing_ok=True)
            raise LatError(
                f"{self.path} could not be written ({error}). Free some space, and run again to continue."
            ) from None
        self._saved_at = time.monotonic()

    def restore(self) -> Progress:
        if not self.path.is_file():
            return Progress()
        if not _is_undamaged(self.path):
            say(f"{self.path} is damaged, so training starts again.")
            return Progress()
        state = torch.load(self.path, "cpu", weights_only=True)
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        for generator, values in zip(self._generators, state["random"], strict=True):
            generator.set_rng_state(values)
        return Progress(**state["progress"])

    def discard(self) -> None:
        """Removes the state, and what killed processes left of it."""
        self.path.unlink(missing_ok=True)
        for path in self.path.parent.glob(f"{self.path.stem}.*"):
            if FILE_NAME.fullmatch(path.name) and not is_in_use(path.with_suffix(".lock")):
                path.unlink(missing_ok=True)


def training_folder() -> Path:
    return cache_folder() / "training"


def finished_folder(identity: Any) -> Path:
    """Where a finished run is kept, if DVC does not cache it by itself."""
    return training_folder() / f"{hash_json(identity)[:KEY_LENGTH]}.finished"


def prune_training_states() -> Iterator[tuple[Path, int]]:
    """Removes the states that no running job uses, and the finished runs that no project links to.

    Yields each with its size. Other files are not touched.
    """
    for folder in sorted(training_folder().glob(f"{'[0-9a-f]' * KEY_LENGTH}.finished")):
        stats = [file.stat() for file in folder.rglob("*") if file.is_file()]
        if all(stat.st_nlink == 1 for stat in stats):
            shutil.rmtree(folder)
            yield folder, sum(stat.st_size for stat in stats)
    runs = defaultdict(list)
    for path in sorted(training_folder().glob("*")):
        if (match := FILE_NAME.fullmatch(path.name)) and path.is_file():
            runs[match["key"]].append(path)
    for key, paths in runs.items():
        if any(is_in_use(path) for path in paths if path.suffix == ".lock"):
            say(f"Kept {training_folder() / key}.pt, which a running job is using.")
            continue
        for path in paths:
            size = path.stat().st_size
            path.unlink()
            if path.suffix != ".lock":
                yield path, size


def _is_undamaged(path: Path) -> bool:
    """torch writes a zip with checksums, but does not check them when it loads."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile:
        return False
