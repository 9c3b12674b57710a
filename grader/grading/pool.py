"""The sandboxes that hold one part of a submission."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from grader.assignment.model import Part
from grader.guest.wire.message import Message
from grader.intake.submission import Submission
from grader.sandbox.failures import SandboxError
from grader.sandbox.guest import Guest, Sandbox
from reference.loop import Conditions

PATIENCE = 3.0  # seconds of the agent's own time with no progress
PATIENCE_TO_LOAD = 8.0  # a first import of a large library is slow
MOST_THREADS = 16


def request(op: str, **fields: Any) -> Message:
    """A request for the method of that name in the guest's Session."""
    return Message({"op": op, **fields})


def request_to_play(
    op: str, conditions: Conditions, parameters: Sequence[str], **fields: Any
) -> Message:
    """`parameters` are those of the agent's `update`."""
    given = conditions._asdict()
    arrays = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
    numbers = {name: value for name, value in given.items() if name not in arrays}
    return Message({"op": op, "parameters": list(parameters), **numbers, **fields}, arrays)


class GuestPool:
    """Interpreted work has a guest to itself. Compiled runs share the one that compiled."""

    def __init__(self, sandbox: Sandbox, submission: Submission, part: Part, threads: int) -> None:
        self.submission, self.part = submission, part
        self.compiled: Guest | None = None
        self.introduction = Message()  # the first guest's answer to "load"
        self._sandbox = sandbox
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
        load = request(
            "load",
            files=self.submission.files,
            entry=self.submission.entry,
            class_name=self.part.class_name,
            update_arguments=len(self.part.algorithm.parameters),
        )
        reply = guest.ask(load, patience=PATIENCE_TO_LOAD)
        if first:
            self.introduction = reply
        return guest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            guests, self._all = self._all, []
        for guest in guests:
            guest.close()
