"""The sandboxes that hold one part of a submission."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from grader.assignment.model import Assignment, Part
from grader.checks.introduction import Introduction
from grader.guest.wire.message import Message
from grader.intake.submission import Submission
from grader.sandbox.failures import SandboxError
from grader.sandbox.guest import Guest, Sandbox
from grader.sandbox.packages import package_names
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

    def __init__(
        self,
        sandbox: Sandbox,
        submission: Submission,
        assignment: Assignment,
        part: Part,
        threads: int,
        place: int = 0,
    ) -> None:
        """`place` says which of its places of use an adapter's notebook is graded at."""
        self.submission, self.assignment, self.part = submission, assignment, part
        self._place = place if part.entry and submission.is_notebook else None
        self.compiled: Guest | None = None
        self.introduction = Introduction()  # the first guest's answer to "load"
        self.whereabouts: Any = None  # of the table in a function that drives, as a guest gave it
        self._sandbox = sandbox
        self._threads = min(threads, MOST_THREADS)
        self._lock = threading.Lock()
        self._closed = False
        self._idle: list[Guest] = []
        self._all: list[Guest] = []
        self._spare: Guest | None = self._start()  # it boots while the host loads Numba

    @property
    def places(self) -> int:
        """How many places of use the sandbox found in a notebook."""
        return 1 if self._place is None else self.introduction.places

    def at_place(self, place: int) -> "GuestPool":
        return GuestPool(
            self._sandbox, self.submission, self.assignment, self.part, self._threads, place
        )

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
        submission, assignment, part = self.submission, self.assignment, self.part
        order = {
            "entry": submission.entry,
            "wanted": part.entry.uses if part.entry else [part.class_name],
            "packages": package_names(assignment.settings.packages),
            "place": self._place,
            "unreadable": submission.unreadable,
        }
        load = request(
            "load",
            files=submission.files,
            given=assignment.adapter.files if assignment.adapter else {},
            order=order,
            graded=part.entry.name if part.entry else part.class_name,
            drives=part.drives,
            steady_rates=assignment.settings.interface.steady_rates,
            update_arguments=len(part.algorithm.parameters),
            n_states=assignment.world.shape[0],
            n_actions=assignment.world.shape[1],
            longest_trial=assignment.settings.longest_trial,
        )
        reply = guest.ask(load, patience=PATIENCE_TO_LOAD)
        if first:
            self.introduction = Introduction.from_claim(reply.fields, submission.files)
        return guest

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            guests, self._all = self._all, []
        for guest in guests:
            guest.close()
