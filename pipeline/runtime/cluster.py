"""The Dask cluster that runs networks: an existing one, or a local one with a worker per GPU or per few CPU cores."""

import logging
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from pydantic import Field

from ..config.settings import Strict
from ..config.sources import fingerprint
from .console import say
from .errors import LatError
from .memory import reuse_memory

CORES_PER_WORKER = 4  # one network stops scaling at about this many threads
BYTES_PER_WORKER = 3 * 2**30
CONNECT_SECONDS, SAVE_SECONDS = 15, 120.0

Work = Callable[[Any, Any], Any]

_turn = threading.Lock()  # a worker with several threads still has one network


class ClusterSettings(Strict):
    workers: int | None = Field(None, ge=1)
    scheduler: str | None = Field(None, min_length=1)  # an address, or a scheduler file
    save_seconds: float = Field(SAVE_SECONDS, ge=0)  # between saves of a training run


def has_gpu() -> bool:
    return torch.cuda.is_available()


def use_threads(count: int) -> None:
    """Sets how many threads torch uses for the calling thread's work."""
    torch.get_num_threads()  # a thread's first use of torch would otherwise overwrite the count
    torch.set_num_threads(count)


@contextmanager
def run_tasks(
    settings: ClusterSettings, load: Callable[[Any], Any], work: Work, tasks: Sequence[Any], code: dict[str, str]
) -> Iterator[Iterator[tuple[int, Any]]]:
    """Yields (index, `work(network, task)`) as tasks finish. Each worker calls `load(device)` once for its network.

    `code` is the fingerprint that the workers' copy of the source must have.
    """
    from distributed import KilledWorker, as_completed
    from distributed.client import FutureCancelledError

    with _existing(settings.scheduler) if settings.scheduler else _local(settings, len(tasks)) as (client, threads):
        job = {"job": uuid.uuid4().hex, "load": load, "work": work, "code": code, "threads": threads}
        futures = client.map(_run, tasks, pure=False, **job)
        index = {future.key: position for position, future in enumerate(futures)}
        try:
            yield ((index[future.key], future.result()) for future in as_completed(futures))
        except KilledWorker:
            raise LatError("Workers keep dying, most often for lack of memory. Use fewer, and run again.") from None
        except FutureCancelledError:
            raise LatError("The scheduler went away. Finished work is kept, so run again to continue.") from None


@contextmanager
def _existing(scheduler: str) -> Iterator[tuple[Any, None]]:
    from distributed import Client

    try:
        if "://" not in scheduler and Path(scheduler).expanduser().is_file():
            client = Client(scheduler_file=str(Path(scheduler).expanduser()), timeout=CONNECT_SECONDS)
        else:
            client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise LatError(f"cluster.scheduler is {scheduler}, which gave no connection: {error}") from None
    with client:
        if not client.nthreads():
            say(f"Waiting for workers to join {scheduler}.")
        yield client, None
        with suppress(OSError):
            client.run(_forget, on_error="ignore")  # or the network would hold each GPU's memory


@contextmanager
def _local(settings: ClusterSettings, tasks: int) -> Iterator[tuple[Any, int]]:
    """Yields the client, and each worker's share of the threads."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster
    from distributed.system import MEMORY_LIMIT

    usual = torch.cuda.device_count() or max(1, min(CPU_COUNT // CORES_PER_WORKER, MEMORY_LIMIT // BYTES_PER_WORKER))
    workers = min(settings.workers or usual, tasks)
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
        yield client, max(1, min(CPU_COUNT // workers, torch.get_num_threads()))


def _run(task: Any, job: str, load: Callable[[Any], Any], work: Work, code: dict[str, str], threads: int | None) -> Any:
    from distributed import get_worker

    worker: Any = get_worker()
    with _turn:
        if getattr(worker, "lat_job", None) != job:
            if fingerprint(*code) != code:
                raise LatError(
                    f"The worker {worker.address} has other LAT code. Start the workers in this project's folder."
                )
            _forget(worker)
            reuse_memory()
            use_threads(threads or torch.get_num_threads())
            # Local workers are numbered. Anyone else's take the first GPU that they can see.
            gpus, number = torch.cuda.device_count(), int(worker.name) if threads else 0
            worker.lat_network, worker.lat_job = load(torch.device(f"cuda:{number % gpus}" if gpus else "cpu")), job
        network = worker.lat_network
        with torch.inference_mode():
            return work(network, task)


def _forget(dask_worker: Any) -> None:
    dask_worker.lat_network = dask_worker.lat_job = None
    torch.cuda.empty_cache()
