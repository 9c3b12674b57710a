"""The sandbox in which one submission's tests are run. It is replaced when a test ends it."""

import re
from pathlib import PurePath
from typing import Any

from grader.assignment.suites import Suite
from grader.findings import Finding
from grader.grading.pool import PATIENCE_TO_LOAD, Guests, request
from grader.grading.suites.connection import Connection
from grader.guest.wire.message import Message
from grader.sandbox.failures import AgentFailure, SandboxError, SourceLine
from grader.sandbox.guest import Guest

SHARE_OF_TIME_AFTER_A_HANG = 0.2
_DEFINITION = re.compile(r"^(?:def|class) +(\w+)", re.MULTILINE)


class SuiteSandbox:
    def __init__(self, guests: Guests) -> None:
        self.assignment, self.submission = guests.assignment, guests.submission
        self._guests = guests
        self._guest: Guest | None = None
        self._hanging: set[str] = set()  # the suites in which a test has run out of time
        self._files = {
            PurePath(name).stem: self.submission.entry_for(name)
            for name in self.assignment.settings.submit
        }
        defined = set(_DEFINITION.findall("\n".join(self.submission.files.values())))
        self._names = {
            suite.name: sorted(suite.names | (suite.mentioned & defined))
            for suite in self.assignment.tests.suites
        }

    def file_named(self, name: str) -> str | Finding | None:
        """Return the key of a file of `submit`, or its problem. None for any other module."""
        return self._files.get(name)

    def versions(self, suite: Suite) -> list[list[SourceLine]]:
        """Return the versions of the code that a suite uses. None of that code is run."""
        try:
            return self._guests.versions_in(
                self._ask(request("versions", options=self._load_options(suite, 0)))
            )
        except AgentFailure:  # each test will meet this failure too, and report it
            return []

    def connect(self, suite: Suite, version: int, seed: int) -> Connection:
        """Start a test, with a fresh load of the submission."""
        share = SHARE_OF_TIME_AFTER_A_HANG if suite.name in self._hanging else 1
        begin = request("begin_test", options=self._load_options(suite, version), seed=seed)
        return Connection(self._ask, begin, self.submission.files, share * suite.seconds)

    def load(self, connection: Connection, name: str, file: str | None) -> Any:
        """Return a handle on a module. `file` is its key, if it is one of `submit`."""
        action, argument = ("import", name) if file is None else ("file", file)
        try:
            return connection.load(action, argument, name, PATIENCE_TO_LOAD)
        except Exception as error:
            if self._is_fault_of_support(name, failure := error.__cause__):
                connection.end(SandboxError(f"{name} in support/ does not load: {failure}"))
            raise

    def _is_fault_of_support(self, name: str, failure: BaseException | None) -> bool:
        """Return whether a module of the assignment failed with no sign of the student's code."""
        if not isinstance(failure, AgentFailure) or failure.file:
            return False
        is_support = f"{name.replace('.', '/')}.py" in self.assignment.support.files
        return is_support and not any(
            f"'{each}" in failure.text for each in ["agent", *self._files]
        )

    def finish(self, suite: Suite, connection: Connection | None) -> None:
        """End a test. A sandbox that failed in it is not used again."""
        failure = connection.close() if connection else None
        if failure and self._guest:
            self._guest.close()
            self._guest = None
        if isinstance(failure, AgentFailure) and failure.code == "timeout":
            self._hanging.add(suite.name)

    def _load_options(self, suite: Suite, version: int) -> dict[str, Any]:
        of_parts = (name for part in self.assignment.parts for name in part.student_names)
        return {
            "entries": [key for key in self._files.values() if isinstance(key, str)]
            or [self.submission.entry],
            "wanted": self._names[suite.name],
            "settings": [],
            "version": version,
            "also_graded": sorted(set(of_parts).union(*self._names.values())),
        }

    def _ask(self, message: Message, patience: float = PATIENCE_TO_LOAD) -> Message:
        if self._guest is None or not self._guest.usable:
            self._guest = self._guests.take()
        return self._guest.ask(message, patience=patience)
