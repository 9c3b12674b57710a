"""Grade students' files on workers: processes on this machine, or a Dask cluster.

Nothing here writes to the disk.
"""

import importlib
import multiprocessing
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar
from urllib.parse import urlsplit

from grader.assignment.model import Assignment
from grader.batch import work
from grader.batch.folder import OutputFolder, hash_of
from grader.batch.state import Student
from grader.errors import UserError
from grader.grading.fingerprint import fingerprint
from grader.grading.grade import failure_report, grade
from grader.intake.read import submission_from_files
from grader.intake.submission import Submission
from grader.lms.download import Files
from grader.options import Options, Progress
from grader.report.models import Report

P = ParamSpec("P")
T = TypeVar("T")

CONNECT_SECONDS = 30
NO_WORKERS = "The cluster has no worker left; waiting for one"
POLL_SECONDS = 2
WORKERLESS_SECONDS = 300  # time for a cluster, or its owner, to start another worker


class Stopped(UserError):
    """The pool was shut down, which is no fault of the task's."""


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    are_left: Callable[[], bool] = lambda: True  # a local worker that dies is replaced


@dataclass(frozen=True)
class Grader:
    options: Options  # `jobs` is the number of cores that a few submissions may share
    workers: Workers
    grade: Callable[[Submission, Assignment, Options], Report] = grade


@dataclass(frozen=True)
class GradingJob:
    """Grades the students of one record on one assignment."""

    grader: Grader
    assignment: Assignment
    folder: OutputFolder
    again: bool  # grade even if the report is up to date

    def report_stamp(self, student: Student) -> str:
        """Hash a student's report with everything that it was made from."""
        blank = fingerprint(Submission(""), self.assignment)
        files = work.download_hash(student.files or {})
        report = hash_of(self.folder.read(f"{student.name}.json") or b"")
        return hash_of(repr((blank, files, report)))[:16]

    def is_due(self, student: Student) -> bool:
        """Return whether the student's files must be read, and perhaps graded."""
        if student.is_absent or student.is_lost:
            return False
        if student.report_stamp != self.report_stamp(student):
            return student.files is not None or self._from_report(student) is not None
        report = self.folder.report(student.name) if self.grader.options.plan == "full" else None
        return report is not None and not self._is_enough(report)

    def run(self, students: list[Student], progress: Progress) -> Iterator[tuple[Report, bool]]:
        """Yield each student's report as it finishes, with whether it is new."""
        workers, total = self.grader.workers, len(students)
        options = self.grader.options
        options = replace(options, jobs=max(1, options.jobs // max(1, total)))
        running: dict[Future[Report], Submission] = {}
        waiting, workerless_since = students[::-1], None
        while waiting or running:
            label = NO_WORKERS if workerless_since else "Grading"
            progress(label, total - len(waiting) - len(running), total)
            # With one task in reserve for each worker, none idles and few are in memory.
            can_submit = bool(waiting) and len(running) < 2 * workers.count
            if can_submit:
                found = self._read(waiting.pop())
                if isinstance(found, Submission):
                    task = partial(self.grader.grade, found, self.assignment, options)
                    running[workers.executor.submit(task)] = found
                else:
                    yield found, found.status != "graded"
            finished = wait(running, 0 if can_submit else POLL_SECONDS, FIRST_COMPLETED).done
            for future in finished:
                yield self._result(running.pop(future), future), True
            if can_submit or finished or workers.are_left():
                workerless_since = None
            elif workerless_since is None:
                workerless_since = time.monotonic()
            elif time.monotonic() - workerless_since > WORKERLESS_SECONDS:
                raise UserError("The cluster has no worker left. Start one, and run this again.")
        progress("Grading", total, total)

    def _read(self, student: Student) -> Submission | Report:
        """Return the submission to grade, or else the report that stands for it."""
        try:
            submission = self._from_report(student) or self._parse(
                student, self.folder.open_stored(student.files or {})
            )
        except (UserError, OSError, subprocess.SubprocessError) as error:
            problem = f"The files could not be read. {error}"
            return failure_report(Submission(student.name), self.assignment, problem)
        report = None if self.again else self.folder.report(student.name)
        expected = fingerprint(submission, self.assignment)
        if report and report.fingerprint == expected and self._is_enough(report):
            return report.model_copy(update={"submission": student.name})
        return submission

    def _from_report(self, student: Student) -> Submission | None:
        """Rebuild the work of a student whose files are not stored, if their report has it all."""
        report = self.folder.report(student.name) if student.files is None else None
        if not (report and student.fingerprint):
            return None
        source = {path: text.encode() for path, text in report.source.items()}
        submission = self._parse(student, work.in_memory(source))
        return submission if submission.digest == student.fingerprint.submission else None

    def _parse(self, student: Student, files: Files) -> Submission:
        return submission_from_files(student.name, files, self.assignment.wanted)

    def _is_enough(self, report: Report) -> bool:
        needs_more_runs = self.grader.options.plan == "full" and report.plan == "quick"
        return report.status == "graded" and not needs_more_runs

    def _result(self, submission: Submission, future: Future[Report]) -> Report:
        try:
            report = future.result()
        except UserError:  # such as no sandbox, which would fail everyone alike
            raise
        except Exception as error:
            problem = f"The worker failed. {type(error).__name__}: {error}"
            return failure_report(submission, self.assignment, problem)
        if report.fingerprint != fingerprint(submission, self.assignment):
            problem = "The worker runs another version of qgrade."
            return failure_report(submission, self.assignment, problem)
        return report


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
