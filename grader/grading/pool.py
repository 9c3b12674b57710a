"""The sandboxes of one grading, and the share of them that holds one part of the homework."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from grader.assignment.model import Assignment, Part
from grader.checks.load_info import LoadInfo
from grader.guest.loading.versions import MOST_VERSIONS
from grader.guest.wire import incidents
from grader.guest.wire.message import Message
from grader.intake.submission import Submission
from grader.sandbox.failures import SandboxError, SourceLine
from grader.sandbox.guest import Guest, Sandbox
from grader.sandbox.packages import package_names
from reference.loop import Conditions

PATIENCE = 3.0  # seconds of the agent's own time with no progress
PATIENCE_TO_LOAD = 8.0  # a first import of a large library is slow
MOST_THREADS = 16
MOST_DEFINITIONS = 6  # that are named for one version


def request(op: str, **fields: Any) -> Message:
    """Make a request for the method of that name in the guest's Session."""
    return Message({"op": op, **fields})


def request_to_play(
    op: str, conditions: Conditions, parameters: Sequence[str], **fields: Any
) -> Message:
    """Make a request that carries a run's conditions. `parameters` are those of `update`."""
    given = conditions._asdict()
    arrays = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
    numbers = {name: value for name, value in given.items() if name not in arrays}
    return Message({"op": op, "parameters": list(parameters), **numbers, **fields}, arrays)


class Guests:
    """Starts the guests of one grading, gives them the submission, and closes them at the end."""

    def __init__(
        self,
        sandbox: Sandbox,
        submission: Submission,
        assignment: Assignment,
        threads: int,
        reuses: bool = True,
    ) -> None:
        self.submission, self.assignment = submission, assignment
        self._sandbox, self._threads, self._reuses = sandbox, min(threads, MOST_THREADS), reuses
        self._lock = threading.Lock()
        self._closed = False
        self._all: list[Guest] = []
        self._used: list[Guest] = []
        self._booting = [self._start()]  # it boots while the host loads Numba

    def take(self) -> Guest:
        """Return a guest that has the submission's files and has seen nothing hidden."""
        with self._lock:
            if self._used:
                return self._used.pop()
            booting = self._booting.pop() if self._booting else None
        guest = booting or self._start()
        guest.ask(self._request_to_receive(), patience=PATIENCE_TO_LOAD)
        return guest

    def give_back(self, guest: Guest, saw_hidden_data: bool) -> None:
        """Keep a guest for the next part, which saves starting another, or else close it."""
        if self._reuses and guest.usable and not saw_hidden_data:
            self._used.append(guest)
        else:
            guest.close()

    def hold_reasons(self) -> list[str]:
        """Return the reasons to think that lost points may be the sandbox's doing."""
        noted = set[str]().union(*(guest.incidents for guest in self._all))
        return [reason for kind, reason in incidents.REASONS.items() if kind in noted]

    def versions_in(self, reply: Message) -> list[list[SourceLine]]:
        """Return the versions of the graded code that a guest claims, as their definitions."""
        versions = []
        for claimed in _items(reply.fields.get("versions"))[:MOST_VERSIONS]:
            described = (each for each in _items(claimed) if isinstance(each, dict))
            lines = (SourceLine.from_claim(each, self.submission.files) for each in described)
            versions.append(list(filter(None, lines))[:MOST_DEFINITIONS])
        return versions

    def _start(self) -> Guest:
        guest = self._sandbox.start(self._threads)
        with self._lock:
            self._all.append(guest)
            if not self._closed:
                return guest
        guest.close()
        raise SandboxError("Grading was stopped.")

    def _request_to_receive(self) -> Message:
        submission, assignment = self.submission, self.assignment
        for_a_course = assignment.wanted.for_a_course
        fields = {
            "op": "receive",
            "files": submission.files,
            "given": assignment.given_code,
            "broken_cells": {key: each.broken_cells for key, each in submission.notebooks.items()},
            "options": {
                "notebooks": list(submission.notebooks) if for_a_course else [],
                "packages": package_names(assignment.settings.packages),
                "for_a_course": for_a_course,
            },
        }
        data = submission.data | assignment.support.data
        return Message(fields, {name: np.frombuffer(data[name], np.uint8) for name in data})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        for guest in self._all:
            guest.close()


def _items(claimed: object) -> list[Any]:
    return claimed if isinstance(claimed, list) else []


class GuestPool:
    """The guests that have one version of one part loaded.

    Interpreted work has a guest to itself. Compiled runs share the one that compiled.
    """

    def __init__(self, guests: Guests, part: Part, version: int = 0) -> None:
        self.submission, self.assignment, self.part = guests.submission, guests.assignment, part
        self.compiled: Guest | None = None
        self.load_info = LoadInfo()  # the first guest's answer to "load"
        self.versions: list[list[SourceLine]] = []  # and its answer to "prepare"
        self.table_location: Any = None  # of the table in a student's own loop, as a guest gave it
        self._guests, self._version = guests, version
        self._lock = threading.Lock()
        self._idle: list[Guest] = []
        self._taken: list[Guest] = []

    @contextmanager
    def lease(self) -> Iterator[Guest]:
        """Lend a guest with the submission loaded. Raises AgentFailure if it does not load."""
        with self._lock:
            guest = self._idle.pop() if self._idle else None
        guest = guest or self._load()
        try:
            yield guest
        finally:
            if not guest.usable:
                guest.close()
            elif guest is not self.compiled:
                self._idle.append(guest)

    def _load(self) -> Guest:
        guest = self._guests.take()
        is_first = not self._taken
        self._taken.append(guest)
        prepared = guest.ask(self._request_to_prepare(), patience=PATIENCE_TO_LOAD)
        if is_first:
            self.versions = self._guests.versions_in(prepared)
        loaded = guest.ask(request("load"), patience=PATIENCE_TO_LOAD)
        if is_first:
            self.load_info = LoadInfo.from_claim(loaded.fields, self.submission.files)
        return guest

    def _request_to_prepare(self) -> Message:
        settings, world, part = self.assignment.settings, self.assignment.world, self.part
        options = {
            "entries": [self.submission.entry_for(part.algorithm_name)],
            "wanted": part.student_names,
            "version": self._version,
        }
        return request(
            "prepare",
            options=options,
            graded=part.entry.name if part.entry else part.class_name,
            owns_loop=part.owns_loop,
            steady_rates=settings.interface.steady_rates,
            update_arguments=len(part.algorithm.parameters),
            shape=world.shape,
            longest_trial=settings.longest_trial,
            original=settings.world.model_dump() if settings.world.kind == "gymnasium" else None,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for guest in self._taken:
            self._guests.give_back(guest, saw_hidden_data=bool(self.part.hidden))
