"""The workers that grade a class: processes on this machine, or a Dask cluster."""

import importlib
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar
from urllib.parse import urlsplit

from grader.errors import UserError

P = ParamSpec("P")
T = TypeVar("T")


CONNECT_SECONDS = 30


class Stopped(UserError):
    """The pool was shut down, which is no fault of the task's."""


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    are_left: Callable[[], bool] = lambda: True  # a local worker that dies is replaced


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    pool = LocalPool(count)
    try:
        yield Workers(pool, count)
    except BaseException:
        pool.shutdown(cancel_futures=True)
        raise
    pool.shutdown()


class InThisThread(Executor):
    """Runs each task at once, which saves starting a worker for a single submission."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future = Future[T]()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class LocalPool(Executor):
    """Gives each thread one long-lived process, so that a crash affects only one task."""

    def __init__(self, count: int) -> None:
        self._context = multiprocessing.get_context("spawn")
        # Only this process holds `_lifeline`, so the workers see it close even on SIGKILL.
        self._watched, self._lifeline = self._context.Pipe(duplex=False)
        self._threads = ThreadPoolExecutor(count)
        self._processes: dict[int, ProcessPoolExecutor] = {}  # by thread

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop the workers. `cancel_futures` also ends the tasks that have begun."""
        if cancel_futures:
            self._lifeline.close()
        self._threads.shutdown()  # waiting tasks fail at once, which wakes whoever awaits them
        for process in self._processes.values():
            process.shutdown(wait)
        self._lifeline.close()
        self._watched.close()

    def _run(self, task: Callable[[], T], retries: int = 1) -> T:
        if self._lifeline.closed:
            raise Stopped("Grading was stopped.")
        thread = threading.get_ident()
        if thread not in self._processes:
            self._processes[thread] = ProcessPoolExecutor(
                1, self._context, initializer=_start_worker, initargs=(self._watched,)
            )
        try:
            return self._processes[thread].submit(task).result()
        except BrokenProcessPool:
            self._processes.pop(thread).shutdown()
            if not retries and not self._lifeline.closed:
                raise
            return self._run(task, retries - 1)


def _start_worker(watched: Connection) -> None:
    if hasattr(os, "setpgrp"):
        os.setpgrp()  # or Ctrl-C would reach a sandbox, and look like the student's crash

    def exit_with_parent() -> None:
        try:
            watched.poll(None)
        finally:
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """Connect to a Dask cluster. It must be private, since tasks carry the hidden matrices."""
    require_privacy("The scheduler's address is", [address])
    try:
        dask = importlib.import_module("distributed")  # optional, and without types
    except ImportError:
        raise UserError("--scheduler needs Dask: pip install 'qgrade[dask]'") from None
    try:
        certificates = dask.Security().get_connection_args("client")["ssl_context"]
        if address.startswith("tls") and not certificates:
            raise UserError(
                "A tls:// address needs certificates. Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE "
                "and DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT, or Dask's own configuration."
            )
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"Cannot reach the scheduler at {address}: {error}") from error
    with client:
        # A scheduler that also listens without TLS would pass tasks on to any worker that joins.
        listening = client.run_on_scheduler(
            lambda dask_scheduler: [each.listen_address for each in dask_scheduler.listeners]
        )
        require_privacy("The scheduler also listens on", listening)
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise UserError(f"The scheduler at {address} has no workers.") from None
        threads = client.nthreads()
        require_privacy("A worker listens on", threads)
        try:
            executor = client.get_executor(pure=False)
            yield Workers(executor, sum(threads.values()), lambda: bool(client.nthreads()))
        except Exception as error:
            if client.status == "running":
                raise
            raise UserError("The scheduler was lost. Run the batch again to go on.") from error


def require_privacy(lead: str, addresses: Iterable[str]) -> None:
    for address in addresses:
        if not is_private(address):
            raise UserError(
                f"{lead} {address}, where hidden matrices would cross the network unencrypted. "
                "Use tls:// throughout, or start the cluster with --host 127.0.0.1."
            )


def is_private(address: str) -> bool:
    """Return whether a Dask address uses TLS or is on loopback."""
    from grader.lms.remote.site import is_loopback  # slow to import, and few batches need it

    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tls", "wss"):
            return True
        if parts.scheme != "tcp" or "@" in parts.netloc or parts.path or parts.fragment:
            return False
        return is_loopback(parts.hostname)
    except ValueError:
        return False
