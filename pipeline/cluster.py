"""The local Dask cluster that runs networks: one worker per GPU, or per few CPU cores."""

import ctypes
import logging
import platform
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from pydantic import Field

from lat.pipeline.errors import LatError
from lat.pipeline.settings import Strict

CORES_PER_WORKER = 4  # one network stops scaling at about this many threads
BYTES_PER_WORKER = 3 * 2**30

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_MAX = -1, -2, -4  # from malloc.h

Work = Callable[[Any, Any], Any]


class ClusterSettings(Strict):
    workers: int | None = Field(None, ge=1)


def has_gpu() -> bool:
    return torch.cuda.is_available()


def use_threads(count: int) -> None:
    """Sets how many threads torch uses for the calling thread's work."""
    torch.get_num_threads()  # a thread's first use of torch would otherwise overwrite the count
    torch.set_num_threads(count)


@contextmanager
def run_tasks(
    settings: ClusterSettings, load: Callable[[Any], Any], work: Work, tasks: Sequence[Any]
) -> Iterator[Iterator[tuple[int, Any]]]:
    """Yields (index, `work(network, task)`) as tasks finish. Each worker calls `load(device)` once for its network."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, KilledWorker, LocalCluster, as_completed
    from distributed.system import MEMORY_LIMIT

    usual = torch.cuda.device_count() or max(1, min(CPU_COUNT // CORES_PER_WORKER, MEMORY_LIMIT // BYTES_PER_WORKER))
    workers = min(settings.workers or usual, len(tasks))
    config = {
        "distributed.admin.tick.limit": "1h",
        "distributed.worker.profile.enabled": False,
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
    }
    with (
        dask.config.set(config),
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=workers > 1,  # a lone worker is a thread here, which saves importing torch twice
            protocol="tls",
            security=True,  # throwaway certificates, or anyone on a shared machine could submit code to it
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            memory_limit=0,
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        threads = max(1, min(CPU_COUNT // workers, torch.get_num_threads()))
        futures = client.map(_run, tasks, load=load, work=work, threads=threads, pure=False)
        index = {future.key: position for position, future in enumerate(futures)}
        try:
            yield ((index[future.key], future.result()) for future in as_completed(futures))
        except KilledWorker:
            raise LatError(
                "Workers keep dying, most often for lack of memory. Lower cluster.workers and run again."
            ) from None


def _run(task: Any, load: Callable[[Any], Any], work: Work, threads: int) -> Any:
    from distributed import get_worker

    worker: Any = get_worker()
    if not hasattr(worker, "network"):
        _reuse_memory()
        use_threads(threads)
        gpus = torch.cuda.device_count()
        worker.network = load(torch.device(f"cuda:{int(worker.name) % gpus}" if gpus else "cpu"))
    with torch.inference_mode():
        return work(worker.network, task)


def _reuse_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting the next one in costs a fifth of the run."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in {M_MMAP_MAX: 0, M_TOP_PAD: 2**27, M_TRIM_THRESHOLD: 2**30}.items():
            ctypes.CDLL(None).mallopt(option, value)
