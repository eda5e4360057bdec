"""Where steps run: in this process, in local processes or on a Dask cluster, each behind an executor."""

import logging
import multiprocessing
import os
import pkgutil
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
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


@contextmanager
def start_workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    if scheduler:
        yield from _cluster(scheduler)
    else:
        with _LocalProcesses(jobs) if jobs > 1 else _ThisProcess() as executor:
            yield Workers(executor, lambda: jobs)


class _ThisProcess(Executor):
    def submit(self, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(work(*arguments, **options))
        return future


class _LocalProcesses(ThreadPoolExecutor):
    """Each process has a pipe of its own, whose end shows its death.

    The pools of concurrent.futures and loky share one, and wait for ever if a process dies while sending a tagger.
    """

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        context = multiprocessing.get_context("spawn")  # torch's threads do not survive a fork
        self.processes = []
        self.idle = SimpleQueue[Connection]()
        for _ in range(jobs):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self.processes.append(process)
            self.idle.put(ours)

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        return super().submit(self._hand_over, partial(work, *arguments, **options))

    def _hand_over(self, work: Callable[[], Any]) -> Any:
        pipe = self.idle.get()
        try:
            pipe.send(work)
            result, error = pipe.recv()
        except (EOFError, OSError):
            raise StreamtagError(f"a worker process died, perhaps out of memory; {_RESUME}") from None
        finally:
            self.idle.put(pipe)
        if error:
            raise error
        return result

    def __exit__(self, *exception: object) -> None:
        for process in self.processes:
            process.kill()
            process.join()
        self.shutdown()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while work := pipe.recv():
            try:
                outcome: tuple[Any, Exception | None] = work(), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                outcome = None, error
            pipe.send(outcome)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _cluster(address: str) -> Iterator[Workers]:
    try:
        import distributed
    except ImportError:
        raise StreamtagError("--scheduler needs Dask: install Streamtag with its `cluster` extra") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its failures get one line, below
    try:
        distributed.comm.get_address_host_port(address)  # a client takes long to give up on a malformed one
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
            raise StreamtagError(f"one step killed several workers, perhaps out of memory; {_RESUME}") from None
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
