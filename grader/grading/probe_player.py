"""Plays probes in the sandbox, working around a broken method so that the other is still seen."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from grader.algorithms import Algorithm
from grader.checks.capabilities import Capabilities
from grader.checks.examination import Unbuilt
from grader.checks.history import BadTrace, History
from grader.checks.probes import Probe
from grader.grading.pool import PATIENCE, GuestPool, request, request_to_play
from grader.guest.wire.message import Message
from grader.sandbox.failures import MAX_TEXT, AgentFailure, printable

SLOWEST_STEP = 1e-3  # seconds in one method; typical agents take a hundredth of that
OTHER = {"act": "update", "update": "act"}


class NotLearned(Exception):
    """A student's own training loop returned a table that did not come from its steps."""

    def __init__(self, how: Unbuilt) -> None:
        self.how = how


def tampered(reason: Exception) -> AgentFailure:
    return AgentFailure("crash", f"it interfered with the grader's record of the run: {reason}")


def request_to_record(
    probe: Probe, algorithm: Algorithm, seed: int, table_location: Any, **options: Any
) -> Message:
    """Ask for a probe. `skip` names methods to stand in for, and `fill` presets the table.

    `may_be_cut` ends a student's own loop with no failure, once it has had its steps.
    """
    fields = {"gamma": probe.gamma, "steps": probe.steps, "episodes": probe.episodes}
    fields |= {"seed": seed, "table_location": table_location}
    usual = {"skip": [], "fill": False, "may_be_cut": False}
    return request_to_play(
        "probe", probe.conditions, algorithm.parameters, **fields | usual | options
    )


def history_of(probe: Probe, reply: Message) -> History:
    if probe.episodes and not reply.fields.get("table_seen"):
        has_stepped = len(reply.arrays.get("actions", ())) > 0
        raise NotLearned(Unbuilt.APART_FROM_ITS_STEPS if has_stepped else Unbuilt.WITH_NO_STEP)
    try:
        return History(probe, reply)
    except BadTrace as error:
        raise tampered(error) from None


class ProbePlayer:
    def __init__(self, guests: GuestPool, algorithm: Algorithm) -> None:
        self.failures: dict[str, AgentFailure] = {}
        self.ended: dict[str, Message] = {}  # the probe that each of `failures` ended, if it did
        self.too_slow = False
        self._guests, self._algorithm = guests, algorithm
        self._can = Capabilities.of(guests.assignment, guests.part)
        self._shunned: set[str] = set()  # methods that hang, crawl or take the process down
        self._played = 0

    def play_all(
        self, probes: Sequence[Probe], method: str, alone: bool = False, fill: bool = False
    ) -> list[History]:
        """Play the probes to examine `method`. `alone` leaves the other method out."""
        histories = (self._play(probe, method, alone, fill) for probe in probes)
        return [history for history in histories if history]

    def play_examples(self, probes: Sequence[Probe]) -> list[History]:
        """Play runs that only serve to show a mistake. A failure in them costs nothing."""
        histories = []
        for index, probe in enumerate(probes):
            ask = self._request(
                probe, "example", index, skip=sorted(self._shunned), may_be_cut=True
            )
            with suppress(AgentFailure, NotLearned), self._guests.lease() as guest:
                histories.append(history_of(probe, guest.ask(ask, patience=PATIENCE)))
                histories[-1].request = ask
        return histories

    def trace(
        self, played: Message, method: str, call: int, question: dict[str, Any]
    ) -> dict[str, Any]:
        """Play a probe again, up to a call or, for -1, a failure. Return the sandbox's answer."""
        if method in self._shunned and call >= 0:
            return {}
        steps = played.fields["steps"]
        more = {
            "trace": [method, call, question],
            "steps": steps if call < 0 else min(steps, call + 2),
            "may_be_cut": True,
            # Where a loop keeps its table was not yet known when the first probe was asked for.
            "table_location": self._guests.table_location,
        }
        with suppress(AgentFailure), self._guests.lease() as guest:
            return guest.ask(Message(played.fields | more, played.arrays), patience=PATIENCE).fields
        return {}

    def _play(self, probe: Probe, method: str, alone: bool, fill: bool) -> History | None:
        if method in self._shunned:
            return None
        skip = sorted(self._shunned | ({OTHER[method]} if alone else set()))
        self._played += 1
        ask = self._request(probe, "probe", self._played, skip=skip, fill=fill)
        try:
            history = self._record(probe, ask, skip)
        except AgentFailure as failure:
            self._blame(failure, method, skip)
            self.ended |= {name: ask for name, each in self.failures.items() if each is failure}
            retry = OTHER[method] in self._shunned and OTHER[method] not in skip
            return self._play(probe, method, alone, fill) if retry else None
        history.request = ask
        return history

    def _request(self, probe: Probe, kind: str, index: int, **options: Any) -> Message:
        seed, location = self._guests.assignment.seed(kind, index), self._guests.table_location
        return request_to_record(probe, self._algorithm, seed, location, **options)

    def _record(self, probe: Probe, ask: Message, skip: list[str]) -> History:
        with self._guests.lease() as guest:
            reply = guest.ask(ask, patience=PATIENCE)
            history = history_of(probe, reply)
            self._guests.table_location = reply.fields.get("table_location")
            for method, worked in (("act", ~history.act_at_fault), ("update", history.updated)):
                if method not in skip and method not in self.failures and not worked.all():
                    self.failures[method] = AgentFailure("crash", "it raised an exception")
                    try:
                        guest.ask(request("raise_again", method=method), patience=PATIENCE)
                    except AgentFailure as failure:
                        self.failures[method] = self._with_its_call(failure, reply, method)
        self._check_speed(reply, len(history.steps) + history.steps_past_the_end)
        return history

    def _with_its_call(self, failure: AgentFailure, reply: Message, method: str) -> AgentFailure:
        calls = reply.fields.get("calls")
        if failure.code == "crash" and isinstance(calls, dict) and not self._can.has_adapter:
            failure.call = printable(calls.get(method), MAX_TEXT)
        return failure

    def _check_speed(self, reply: Message, steps: int) -> None:
        for method in OTHER:
            with suppress(TypeError):  # the shares are the sandbox's claim
                seconds = min(reply.fields.get(f"{method}_share", 1), 1) * reply.fields["seconds"]
                if seconds > max(1.0, SLOWEST_STEP * steps):
                    text = f"it takes more than {SLOWEST_STEP * 1000:g} ms a step"
                    name = "Your code" if self._can.has_adapter else method
                    failure = AgentFailure("timeout", text, function=name)
                    self.failures[method if self._can.can_isolate_methods else "any"] = failure
                    self._shunned.add(method)
                    self.too_slow = True

    def _blame(self, failure: AgentFailure, method: str, skip: list[str]) -> None:
        """Record a failure that ended a whole probe, and stop calling the method that caused it."""
        if culprit := self._guests.part.method_of(failure.function):
            self.failures.setdefault(culprit, failure)
            self._shunned.add(culprit)
            return
        self.failures.setdefault("any", failure)
        if not self._can.can_isolate_methods:
            self._shunned.update(OTHER if failure.code != "crash" else ())
        elif failure.function is None and failure.error_type is None:
            # The process died without saying where: try without the other method, then give up.
            self._shunned.add(method if OTHER[method] in skip else OTHER[method])
        elif failure.code in ("timeout", "out-of-memory"):
            self._shunned.update(OTHER)
