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

from .console import say
from .errors import LatError
from .memory import reuse_memory

CORES_PER_WORKER = 4  # one network stops scaling at about this many threads
BYTES_PER_WORKER = 3 * 2**30
CONNECT_SECONDS = 15

Work = Callable[[Any, Any], Any]

_network_lock = threading.Lock()  # a worker with several threads still has only one network


def use_threads(count: int) -> None:
    """Sets how many threads torch uses for the calling thread's work."""
    torch.get_num_threads()  # a thread's first use of torch would otherwise overwrite the count
    torch.set_num_threads(count)


@contextmanager
def run_tasks(
    load: Callable[[Any], Any], work: Work, tasks: Sequence[Any], workers: int | None, scheduler: str | None
) -> Iterator[Iterator[tuple[int, Any]]]:
    """Yields (index, `work(network, task)`) as tasks finish. Each worker calls `load(device)` once for its network."""
    from distributed import KilledWorker, as_completed
    from distributed.client import FutureCancelledError

    with _existing_cluster(scheduler) if scheduler else _local_cluster(workers, len(tasks)) as (client, threads):
        job = {"job": uuid.uuid4().hex, "load": load, "work": work, "threads": threads}
        futures = client.map(_run, tasks, pure=False, **job)
        index = {future.key: position for position, future in enumerate(futures)}
        try:
            yield ((index[future.key], future.result()) for future in as_completed(futures))
        except KilledWorker:
            raise LatError("Workers keep dying, most often for lack of memory. Use fewer, and run again.") from None
        except FutureCancelledError:
            raise LatError("The scheduler went away. Finished work is kept, so run again to continue.") from None


@contextmanager
def _existing_cluster(scheduler: str) -> Iterator[tuple[Any, None]]:
    from distributed import Client

    try:
        if "://" not in scheduler and Path(scheduler).expanduser().is_file():
            client = Client(scheduler_file=str(Path(scheduler).expanduser()), timeout=CONNECT_SECONDS)
        else:
            client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise LatError(f"cluster.scheduler is {scheduler}, but connecting to it failed: {error}") from None
    with client:
        if not client.nthreads():
            say(f"Waiting for workers to join {scheduler}.")
        yield client, None
        with suppress(OSError):
            client.run(_unload_network, on_error="ignore")  # frees the GPU memory that the networks hold


@contextmanager
def _local_cluster(workers: int | None, tasks: int) -> Iterator[tuple[Any, int]]:
    """Yields the client, and the number of threads that each worker may use."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster
    from distributed.system import MEMORY_LIMIT

    usual = torch.cuda.device_count() or max(1, min(CPU_COUNT // CORES_PER_WORKER, MEMORY_LIMIT // BYTES_PER_WORKER))
    workers = min(workers or usual, tasks)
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
            processes=workers > 1,  # a single worker runs as a thread, which saves importing torch twice
            protocol="tls",
            security=True,  # temporary certificates, so that other users of the machine can't submit code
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


def _run(task: Any, job: str, load: Callable[[Any], Any], work: Work, threads: int | None) -> Any:
    from distributed import get_worker

    worker: Any = get_worker()
    with _network_lock:
        if getattr(worker, "lat_job", None) != job:
            _unload_network(worker)
            reuse_memory()
            use_threads(threads or torch.get_num_threads())
            # Local worker i takes GPU i. The workers of an existing cluster take the first GPU that they can see.
            gpus, number = torch.cuda.device_count(), int(worker.name) if threads else 0
            worker.lat_network, worker.lat_job = load(torch.device(f"cuda:{number % gpus}" if gpus else "cpu")), job
        network = worker.lat_network
        with torch.inference_mode():
            return work(network, task)


def _unload_network(dask_worker: Any) -> None:
    dask_worker.lat_network = dask_worker.lat_job = None
    torch.cuda.empty_cache()


def run_on_one_worker(function: Callable[[], Any], scheduler: str | None) -> Any:
    """For facts about the workers' hardware. A local cluster's workers have this machine's."""
    if not scheduler:
        return function()
    with _existing_cluster(scheduler) as (client, _):
        return client.submit(function, pure=False).result()
