"""A run's state, kept outside DVC's outputs so that an interrupted run continues."""

import math
import os
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..io.files import cache_folder, hash_json
from ..runtime.console import say
from ..runtime.errors import LatError


@dataclass
class Progress:
    epoch: int = 1
    losses: list[float] = field(default_factory=list)  # of this epoch's finished steps
    history: list[dict[str, float]] = field(default_factory=list)  # of the finished epochs
    best_merit: float = -math.inf
    best_epoch: int = 0
    best_state: dict[str, Tensor] = field(default_factory=dict)


class Saver:
    def __init__(self, identity: Any, model: nn.Module, optimizer: torch.optim.Optimizer, seconds: float) -> None:
        """`identity` is everything that decides the run, so that no other run finds this state."""
        self.path = cache_folder() / "training" / f"{hash_json(identity)[:32]}.pt"
        self.model, self.optimizer, self.seconds, self._saved = model, optimizer, seconds, time.monotonic()
        self._generators: list[Any] = [torch, torch.cuda] if torch.cuda.is_available() else [torch]

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved >= self.seconds

    def save(self, progress: Progress) -> None:
        state: dict[str, Any] = {
            "progress": vars(progress),
            "model": self.model.state_dict(),
            "optimizer": self.optimizer.state_dict(),
        }
        state["random"] = [each.get_rng_state() for each in self._generators]
        part = self.path.with_suffix(f".{os.getpid()}.part")
        try:
            part.parent.mkdir(parents=True, exist_ok=True)
            torch.save(state, part)
            part.replace(self.path)
        except (OSError, RuntimeError) as error:  # torch reports a failed write as the second
            part.unlink(missing_ok=True)
            raise LatError(
                f"{self.path} could not be written ({error}). Free some space, and run again to continue."
            ) from None
        self._saved = time.monotonic()

    def restore(self) -> Progress:
        if not self.path.is_file():
            return Progress()
        if not _is_whole(self.path):
            say(f"{self.path} is damaged, so training starts again.")
            return Progress()
        state = torch.load(self.path, "cpu", weights_only=True)
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        for generator, values in zip(self._generators, state["random"], strict=True):
            generator.set_rng_state(values)
        return Progress(**state["progress"])

    def discard(self) -> None:
        for path in self.path.parent.glob(f"{self.path.stem}.*"):
            path.unlink(missing_ok=True)


def _is_whole(path: Path) -> bool:
    """torch writes a zip with checksums, and does not check them."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile:
        return False
