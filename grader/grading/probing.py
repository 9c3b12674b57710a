"""Plays the probes, working around a broken method so that the other still earns its points."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from grader import algorithms
from grader.algorithms import Algorithm
from grader.assignment.model import Assignment
from grader.checks.examination import ProbeResults
from grader.checks.exploration import check_exploration, has_clear_decisions
from grader.checks.failures import declared_parameters
from grader.checks.history import BadTrace, History
from grader.checks.mistakes import wrong_algorithm
from grader.checks.probes import Probe, Probes, rewired
from grader.checks.update import check_update
from grader.findings import Finding
from grader.grading.pool import PATIENCE, GuestPool, request, request_to_play
from grader.guest.wire.message import Message
from grader.sandbox.failures import AgentFailure

SLOWEST_STEP = 1e-3  # seconds in one method; typical agents take a hundredth of that
OTHER = {"act": "update", "update": "act"}


def tampered(reason: Exception) -> AgentFailure:
    return AgentFailure("crash", f"it interfered with the grader's record of the run: {reason}")


def run_probes(guests: GuestPool, assignment: Assignment, wanted: Algorithm) -> ProbeResults:
    """An agent that was written for another algorithm's `update` is called as that one's."""
    results = _probe_as(wanted, guests, assignment)
    for other in _likelier_algorithms(results, guests.introduction.fields.get("methods")):
        found = _probe_as(other, guests, assignment)
        if found.update.share == 1:
            mistake = wrong_algorithm(other, wanted)
            message = (
                f"{mistake.what} It is called as update(self, {', '.join(wanted.parameters)})."
            )
            finding = Finding(code=mistake.code, check="update", message=message, hint=mistake.hint)
            verdict = replace(found.update, share=1 - mistake.cost, findings=[finding])
            return replace(found, update=verdict)
    return results


def _likelier_algorithms(results: ProbeResults, methods: Any) -> Iterator[Algorithm]:
    """Those whose parameters a wrong `update` has: by name, or by number if it mostly raises."""
    declared = tuple(declared_parameters("update", methods)[1:])
    if results.update.share == 1 or declared == results.algorithm.parameters:
        return
    failure = results.failures.get("update")
    mostly_raises = failure is not None and failure.code == "crash" and results.update.share < 0.5
    for other in map(algorithms.named, algorithms.names()):
        fits = mostly_raises and len(declared) == len(other.parameters)
        if other is not results.algorithm and (fits or declared == other.parameters):
            yield other


def _probe_as(algorithm: Algorithm, guests: GuestPool, assignment: Assignment) -> ProbeResults:
    prober = _Prober(guests, assignment, algorithm)
    rng, first = np.random.default_rng(assignment.seed("probes")), assignment.drawing.first
    is_graph = assignment.drawing.kind == "graph"
    probes = Probes(
        rewired(assignment.world, rng) if is_graph else assignment.world, algorithm, rng
    )
    for_update, for_act = probes.for_update(), probes.for_exploration()

    updating = prober.play_all(for_update, "update")
    acting = prober.play_all(for_act[:1], "act")
    if acting and not has_clear_decisions(acting):  # `update` left no best action to find
        acting = prober.play_all(for_act, "act", fill=True)
    else:
        acting += prober.play_all(for_act[1:], "act")

    complete = len(acting) == len(for_act) and "act" not in prober.failures
    update = check_update(updating, len(for_update), algorithm, first)
    return ProbeResults(
        algorithm,
        update,
        check_exploration(acting, complete, first),
        prober.failures,
        playable=not (prober.too_slow or update.rows_shared) and _can_learn_a_goal(updating),
    )


def _can_learn_a_goal(histories: Sequence[History]) -> bool:
    """No run can succeed if a method never works, or if `update` fails at every goal."""
    if not any(history.acted.any() and history.updated.any() for history in histories):
        return False
    arrivals = [h.updated[h.probe.world.goals[h.next_states]] for h in histories]
    return any(updated.any() for updated in arrivals) or not any(map(len, arrivals))


class _Prober:
    def __init__(self, guests: GuestPool, assignment: Assignment, algorithm: Algorithm) -> None:
        self.failures: dict[str, AgentFailure] = {}
        self.too_slow = False
        self._guests, self._assignment = guests, assignment
        self._parameters = algorithm.parameters
        self._shunned: set[str] = set()  # methods that hang, crawl or take the process down
        self._played = 0

    def play_all(self, probes: Sequence[Probe], method: str, fill: bool = False) -> list[History]:
        histories = (self._play(probe, method, fill) for probe in probes)
        return [history for history in histories if history]

    def _play(self, probe: Probe, method: str, fill: bool) -> History | None:
        if method in self._shunned:
            return None
        skip = sorted(self._shunned | ({"update"} if fill else set()))
        self._played += 1
        seed = self._assignment.seed("probe", self._played)
        ask = request_to_play(
            "probe",
            probe.conditions,
            self._parameters,
            gamma=probe.gamma,
            steps=probe.steps,
            seed=seed,
            skip=skip,
            fill=fill,
        )
        try:
            return self._record(probe, ask, skip)
        except AgentFailure as failure:
            self._blame(failure, method, skip)
            retry = OTHER[method] in self._shunned and OTHER[method] not in skip
            return self._play(probe, method, fill) if retry else None

    def _record(self, probe: Probe, ask: Message, skip: list[str]) -> History:
        with self._guests.lease() as guest:
            reply = guest.ask(ask, patience=PATIENCE)
            try:
                history = History(probe, reply.arrays)
            except BadTrace as error:
                raise tampered(error) from None
            for method, worked in (("act", ~history.act_at_fault), ("update", history.updated)):
                if method not in skip and method not in self.failures and not worked.all():
                    self.failures[method] = AgentFailure("crash", "it raised an exception")
                    try:
                        guest.ask(request("raise_again", method=method), patience=PATIENCE)
                    except AgentFailure as failure:
                        self.failures[method] = failure
        self._check_speed(reply, probe.steps)
        return history

    def _check_speed(self, reply: Message, steps: int) -> None:
        for method in OTHER:
            with suppress(KeyError, TypeError):  # the shares are the sandbox's claim
                seconds = min(reply.fields[f"{method}_share"], 1) * reply.fields["seconds"]
                if seconds > max(1.0, SLOWEST_STEP * steps):
                    text = f"it takes more than {SLOWEST_STEP * 1000:g} ms a step"
                    self.failures[method] = AgentFailure("timeout", text, function=method)
                    self._shunned.add(method)
                    self.too_slow = True

    def _blame(self, failure: AgentFailure, method: str, skip: list[str]) -> None:
        """A failure that ended a whole probe: in one method, or in making or reading the agent."""
        if failure.function in OTHER:
            self.failures.setdefault(failure.function, failure)
            self._shunned.add(failure.function)
            return
        self.failures.setdefault("any", failure)
        if failure.function is None and failure.error_type is None:
            # The process died without saying where: try without the other method, then give up.
            self._shunned.add(method if OTHER[method] in skip else OTHER[method])
        elif failure.code in ("timeout", "out-of-memory"):
            self._shunned.update(OTHER)
