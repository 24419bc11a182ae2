"""Training one model in several processes with DistributedDataParallel (DDP): one per GPU, or all on the CPU."""

import os
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing import parent_process
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed, multiprocessing, nn

from ..runtime.errors import LatError


@dataclass(frozen=True)
class World:
    """This process's rank, and the world size."""

    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def shard(self, items: np.ndarray) -> np.ndarray:
        """This rank's contiguous part of the items, which may be empty."""
        return np.array_split(items, self.size)[self.rank]

    def gather(self, part: list[Any]) -> list[Any]:
        """The items of all ranks, in rank order."""
        if self.size == 1:
            return part
        parts: list[Any] = [None] * self.size
        distributed.all_gather_object(parts, part)
        return [item for each in parts for item in each]

    def mean(self, value: torch.Tensor) -> torch.Tensor:
        if self.size > 1:
            distributed.all_reduce(value := value / self.size)
        return value

    def wrap_in_ddp(self, module: nn.Module) -> nn.Module:
        """DDP averages the gradients over ranks. A shard with no region may leave some parameters unused."""
        return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True) if self.size > 1 else module


def run_distributed(size: int, work: Callable[[World], Any]) -> None:
    """If one process fails, the others are stopped, and its message is raised here."""
    if 0 < (gpus := torch.cuda.device_count()) < size:
        raise LatError(f"The model's `processes` is {size}, and there are {gpus} GPUs. Lower it.")
    with tempfile.TemporaryDirectory() as folder:
        try:
            multiprocessing.spawn(_run_rank, (size, work, Path(folder), max(1, torch.get_num_threads() // size)), size)
        except (multiprocessing.ProcessRaisedException, multiprocessing.ProcessExitedException) as error:
            if messages := sorted(Path(folder).glob("error*")):
                raise LatError(messages[0].read_text(encoding="utf-8")) from None
            if isinstance(error, multiprocessing.ProcessExitedException):
                raise LatError(f"Training stopped: {error}. Run again to continue.") from None
            raise


def _run_rank(rank: int, size: int, work: Callable[[World], Any], folder: Path, threads: int) -> None:
    os.environ.update(GLOO_SOCKET_IFNAME="lo0" if os.uname().sysname == "Darwin" else "lo", NCCL_SOCKET_IFNAME="lo")
    threading.Thread(target=_end_with_parent, daemon=True).start()
    torch.set_num_threads(threads)
    if on_gpu := torch.cuda.is_available():
        torch.cuda.set_device(rank)
    distributed.init_process_group(
        "nccl" if on_gpu else "gloo", (folder / "rendezvous").as_uri(), world_size=size, rank=rank
    )
    try:
        work(World(rank, size))
    except (LatError, OSError) as error:
        (folder / f".{rank}").write_text(str(error), encoding="utf-8")
        (folder / f".{rank}").rename(folder / f"error{rank}")
        raise
    distributed.barrier()
    distributed.destroy_process_group()


def _end_with_parent() -> None:
    """When the parent dies, torch sends its children SIGINT, which a background job ignores."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
