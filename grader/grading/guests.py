"""The sandboxes that hold one submission."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from grader.guest.wire.message import Message
from grader.intake.submission import Submission
from grader.sandbox.failures import SandboxError
from grader.sandbox.guest import Guest, Sandbox
from reference.loop import Course

PATIENCE = 3.0  # seconds of the agent's own time with no progress
PATIENCE_TO_LOAD = 8.0  # a first import of a large library is slow
MOST_THREADS = 16


def request(op: str, course: Course | None = None, **fields: Any) -> Message:
    """A request for the method of that name in the guest's Session."""
    if course is None:
        return Message({"op": op, **fields})
    tables = dict(zip(Course._fields[1:], course[1:], strict=True))
    return Message({"op": op, "n_actions": course.n_actions, **fields}, tables)


class Guests:
    """Interpreted work has a guest to itself. Compiled runs share the one that compiled."""

    def __init__(self, sandbox: Sandbox, submission: Submission, threads: int) -> None:
        self.compiled: Guest | None = None
        self.introduction = Message()  # the first guest's answer to "load"
        self._sandbox, self._submission = sandbox, submission
        self._threads = min(threads, MOST_THREADS)
        self._lock = threading.Lock()
        self._closed = False
        self._idle: list[Guest] = []
        self._all: list[Guest] = []
        self._spare: Guest | None = self._start()  # it boots while the host loads Numba

    @contextmanager
    def lease(self) -> Iterator[Guest]:
        """A guest with the submission loaded. Raises AgentFailure if it does not load."""
        with self._lock:
            guest = self._idle.pop() if self._idle else None
            spare, self._spare = self._spare, None
        guest = guest or self._load(spare or self._start(), first=spare is not None)
        try:
            yield guest
        finally:
            if not guest.usable:
                guest.close()
            elif guest is not self.compiled:
                self._idle.append(guest)

    def _start(self) -> Guest:
        guest = self._sandbox.start(self._threads)
        with self._lock:
            self._all.append(guest)
            if not self._closed:
                return guest
        guest.close()
        raise SandboxError("Grading was stopped.")

    def _load(self, guest: Guest, first: bool) -> Guest:
        load = request("load", files=self._submission.files, entry=self._submission.entry)
        reply = guest.ask(load, patience=PATIENCE_TO_LOAD)
        if first:
            self.introduction = reply
        return guest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        for guest in self._all:
            guest.close()
