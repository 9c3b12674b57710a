"""Finds the line of each fault, by asking the sandbox to trace a step that shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grader.checks.capabilities import Capabilities
from grader.checks.faults import FAULTS_OF_A_SEARCH, Fault, at_line, finite, kinds_of_row
from grader.checks.history import History
from grader.findings import Finding
from grader.grading.pool import GuestPool
from grader.grading.probe_player import OTHER, ProbePlayer
from grader.guest.wire.message import Message
from grader.sandbox.failures import MAX_NAME, MAX_TEXT, AgentFailure, SourceLine, printable

_AT_FIRST = ("first choice", "reset")  # these happen before a step, so they are traced like `act`
_UNTIL_THE_NEXT_STEP = ("next action", "missing exit")  # and these after it
_SECOND_HINT = "Fix the first cause. Then print this line's values for each legal action."


class _Origin(NamedTuple):
    """The sandbox's answer to a trace, after checking."""

    line: SourceLine | None = None
    role: str | None = None  # of that line in a search for the best action
    function: str | None = None  # the student's function that was called


class Locator:
    """Traces the faults of one part of a submission.

    `like` is a finding of the same mistake in another check. Its line is taken if that line also
    runs in the traced call.
    """

    def __init__(self, guests: GuestPool, player: ProbePlayer, like: Finding | None = None) -> None:
        self._player, self._files = player, guests.submission.files
        self._shape = guests.assignment.world.shape
        self._can = Capabilities.of(guests.assignment, guests.part)
        self._known = {"known": [like.file, like.line]} if like else {}

    def located(self, faults: Sequence[Fault]) -> list[Fault]:
        """Add the line at which each wrong value or choice was made, and its function's name.

        A fault that comes from several parts of a search is given once for each.
        """
        found: list[Fault] = []
        for fault in faults:
            cases = [fault, *fault.elsewhere]
            origins = [self._origin_of(each) for each in cases]
            causes = [self._at(fault, origins[0])]
            causes += [_second_cause(cases[i], origins[i]) for i in _new_causes(origins)]
            for each in causes:
                if not any(_is_at(each.finding, earlier.finding) for earlier in found):
                    found.append(each)
        return found

    def locate_failures(self, histories: Sequence[History]) -> list[Fault]:
        """Move each failure to the line that made the value on which the code first failed.

        Return the other causes for which `act` fails on other kinds of row.
        """
        others: list[Fault] = []
        for method, failure in self._player.failures.items():
            raised_at = SourceLine.from_claim(vars(failure), self._files)
            is_an_exception = failure.code == "crash" and failure.error_type and raised_at
            if not (is_an_exception or failure.code == "illegal-action"):
                continue
            origins = list(self._origins_of_failures(method, histories))
            if origins and origins[0].line:
                self._move(failure, raised_at, origins[0].line)
            fault = Fault(Finding(code=failure.code, check="exploration", message="", hint=""))
            others += [_second_cause(fault, origins[i]) for i in _new_causes(origins)]
        return others

    def _move(self, failure: AgentFailure, raised_at: SourceLine | None, to: SourceLine) -> None:
        """Give a failure another line. Its text then quotes the line that raised."""
        if raised_at and raised_at != to and failure.code == "crash":
            text = self._files[raised_at.file].split("\n")[raised_at.line - 1]
            failure.text += f", at `{printable(text.strip(), MAX_TEXT)}`"
        failure.file, failure.line = to

    def _at(self, fault: Fault, origin: _Origin) -> Fault:
        message = fault.finding.message
        if self._can.has_adapter:  # an adapter's methods mean nothing to the student
            name = f"`{origin.function}`" if origin.line else "your code"
            message = message.replace("`act`", name).replace("`update`", name)
        finding = fault.finding.model_copy(update={"message": message[0].upper() + message[1:]})
        return replace(fault, finding=at_line(finding, origin.line))

    def _origin_of(self, fault: Fault) -> _Origin:
        source, call = fault.question.get("source"), fault.call
        method = "update" if fault.finding.check == "update" and source not in _AT_FIRST else "act"
        if source in _UNTIL_THE_NEXT_STEP and self._can.owns_loop:
            method, call = "act", call + 1
        played = fault.history and fault.history.request
        return self._trace(played, method, call, fault.question) if played else _Origin()

    def _origins_of_failures(self, method: str, histories: Sequence[History]) -> Iterator[_Origin]:
        """Trace the first call that failed, and for `act` the first on each other kind of row."""
        question = {"source": "failure", "shape": self._shape}
        if self._can.owns_loop and method in self._player.ended:  # the sandbox finds the step
            yield self._trace(self._player.ended[method], "act", -1, question)
            return
        seen = set()
        for history in histories if method in OTHER else ():
            calls = np.flatnonzero(history.act_at_fault if method == "act" else ~history.updated)
            state, step = history.choices.state[calls], history.choices.step[calls]
            rows = np.where(history.probe.world.legal[state], history.rows(state, step), np.nan)
            kinds = kinds_of_row(rows) * (method == "act")
            for call, row, kind in zip(calls.tolist(), rows, kinds, strict=True):
                if kind not in seen:
                    seen.add(kind)
                    with_row = question | {"rows": [finite(row)]}
                    yield self._trace(history.request, method, call, with_row)

    def _trace(self, played: Message, method: str, call: int, question: dict[str, Any]) -> _Origin:
        claim = self._player.trace(played, method, call, question | self._known)
        role = next((role for role in FAULTS_OF_A_SEARCH if role == claim.get("role")), None)
        function = printable(claim.get("function"), MAX_NAME)
        return _Origin(SourceLine.from_claim(claim, self._files), role, function)


def _new_causes(origins: Sequence[_Origin]) -> Iterator[int]:
    """Yield the index of each origin after the first that has a new line and a new role."""
    for index, (line, role, _) in enumerate(origins[1:], 1):
        is_new = all(line != earlier.line and role != earlier.role for earlier in origins[:index])
        if line and role and is_new:
            yield index


def _second_cause(fault: Fault, origin: _Origin) -> Fault:
    assert origin.role
    message = f"This is a second cause. {FAULTS_OF_A_SEARCH[origin.role]}"
    finding = fault.finding.model_copy(update={"message": message, "hint": _SECOND_HINT})
    return replace(fault, finding=at_line(finding, origin.line))


def _is_at(finding: Finding, other: Finding) -> bool:
    """Return whether two findings have the same code and the same known line."""
    keys = [(each.code, each.file, each.line) for each in (finding, other)]
    return finding.line is not None and keys[0] == keys[1]
