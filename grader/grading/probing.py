"""Plays the probes, working around a broken method so that the other still earns its points."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from grader.assignment.model import Assignment
from grader.checks.exploration import ExplorationVerdict, check_exploration, has_clear_decisions
from grader.checks.history import BadTrace, History
from grader.checks.probes import Probe, exploration_probes, rewired, update_probes
from grader.checks.update import UpdateVerdict, check_update
from grader.grading.guests import PATIENCE, Guests, request
from grader.guest.wire.message import Message
from grader.sandbox.failures import AgentFailure

SLOWEST_STEP = 1e-3  # seconds in one method; typical agents take a hundredth of that
OTHER = {"act": "update", "update": "act"}


@dataclass(frozen=True)
class ProbeResults:
    update: UpdateVerdict
    exploration: ExplorationVerdict
    failures: dict[str, AgentFailure] = field(default_factory=dict)  # by method, or "any"
    playable: bool = True  # False if the tasks could only fail the same way, or take hours

    @property
    def passed(self) -> bool:
        return self.update.share == self.exploration.share == 1 and not self.failures


def tampered(reason: Exception) -> AgentFailure:
    return AgentFailure("crash", f"it interfered with the grader's record of the run: {reason}")


def run_probes(guests: Guests, assignment: Assignment) -> ProbeResults:
    prober = _Prober(guests, assignment)
    rng = np.random.default_rng(assignment.seed("probes"))
    world = assignment.world
    world = rewired(world, rng) if assignment.settings.world.kind == "graph" else world
    for_update, for_act = update_probes(world, rng), exploration_probes(world, rng)

    updating = prober.play_all(for_update, "update")
    acting = prober.play_all(for_act[:1], "act")
    fill = bool(acting) and not has_clear_decisions(acting)
    acting = [] if fill else acting
    acting += prober.play_all(for_act[0 if fill else 1 :], "act", fill)

    complete = len(acting) == len(for_act) and "act" not in prober.failures
    update = check_update(updating, len(for_update))
    return ProbeResults(
        update,
        check_exploration(acting, complete),
        prober.failures,
        playable=not (prober.too_slow or update.rows_shared) and _can_learn_a_goal(updating),
    )


def _can_learn_a_goal(histories: Sequence[History]) -> bool:
    """No run can succeed if a method never works, or if `update` fails at every goal."""
    if not any((history.acted & history.updated).any() for history in histories):
        return False
    arrivals = [h.updated[h.probe.world.goals[h.next_states]] for h in histories]
    return any(updated.any() for updated in arrivals) or not any(map(len, arrivals))


class _Prober:
    def __init__(self, guests: Guests, assignment: Assignment) -> None:
        self.failures: dict[str, AgentFailure] = {}
        self.too_slow = False
        self._guests, self._assignment = guests, assignment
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
        ask = request(
            "probe",
            probe.course,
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
