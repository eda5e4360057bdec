"""Where steps run: in this process, in local processes or on a Dask cluster, each behind an executor."""

import multiprocessing
import os
import pkgutil
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

from pipeline import __version__
from pipeline.errors import StreamtagError, require

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60
_RESUME = "finished steps are saved, so run the same command to continue"


@dataclass(frozen=True)
class Workers:
    """`count` says how many steps may run at once, which on a cluster can change."""

    executor: Executor
    count: Callable[[], int]


def hire(jobs: int = 1, scheduler: str | None = None) -> AbstractContextManager[Workers]:
    if scheduler:
        return _cluster(scheduler)
    return _processes(jobs) if jobs > 1 else nullcontext(Workers(_ThisProcess(), lambda: 1))


class _ThisProcess(Executor):
    def submit(self, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(work(*arguments, **options))
        return future


@contextmanager
def _processes(jobs: int) -> Iterator[Workers]:
    context = multiprocessing.get_context("spawn")  # torch's threads do not survive a fork
    lifeline, held_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(jobs, context, initializer=_live_by, initargs=(lifeline,))
    try:
        with executor, held_end:
            yield Workers(executor, lambda: jobs)
    except BrokenExecutor:
        raise StreamtagError(f"a worker process died, perhaps out of memory; {_RESUME}") from None


def _live_by(lifeline: Connection) -> None:
    """End this worker, even in mid-step, as soon as its parent lets go or is killed."""

    def watch() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise StreamtagError("--scheduler needs Dask: install Streamtag with its `cluster` extra") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StreamtagError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise StreamtagError(f"the Dask scheduler at {address} has no workers") from None
        _check_versions(client)

        def count() -> int:
            if client.status != "running":
                raise CancelledError
            return max(1, len(client.nthreads()))

        try:
            yield Workers(client.get_executor(pure=False), count)
        except distributed.KilledWorker:
            raise StreamtagError(
                f"one step killed several workers, perhaps out of memory; {_RESUME}"
            ) from None
        except (CancelledError, distributed.comm.CommClosedError):
            raise StreamtagError(f"lost the Dask scheduler at {address}; {_RESUME}") from None


def _check_versions(client: Any) -> None:
    """The scheduler unpickles tasks too, so it needs the package as much as the workers do."""
    ask = pkgutil.resolve_name, "pipeline:__version__"
    try:
        versions = {client.run_on_scheduler(*ask), *client.run(*ask).values()}
    except (ImportError, AttributeError):
        versions = set()
    require(versions == {__version__}, f"the scheduler and every worker need Streamtag {__version__}")
