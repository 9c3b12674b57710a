"""One run of the student's agent: played in the sandbox, a stretch at a time, and replayed here."""

import itertools
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from grader.checks.history import BadTrace, as_held, claimed_array
from grader.checks.learning import knows_too_much, starts_solved
from grader.checks.replay import MOST_STEPS_AT_ONCE, Replay
from grader.checks.rules import Rule
from grader.grading.guests import PATIENCE, Guests, request
from grader.grading.probing import ProbeResults, tampered
from grader.sandbox.failures import AgentFailure, SandboxError
from grader.sandbox.guest import Guest
from reference.loop import Course
from reference.policy import Route, greedy_route
from reference.run import SETTLED_AFTER, IllegalMove, Target, meets
from reference.worlds import Table, World

# A scored run has the same stretches under every option, so that it gets the same mark.
FIRST_STRETCH, LONGEST_STRETCH = 1 << 11, 1 << 17
MOST_SECONDS = 3600  # of the agent's own time, in all scored runs


class Trust(Enum):
    REPLAYED = auto()  # the host derived the table from the moves
    CLAIMED = auto()  # no known rule gives it, so it is taken as claimed, for half marks
    PRELOADED = auto()  # it led to the goal before the first step
    UNLEARNED = auto()  # it cannot have come from these moves


@dataclass(frozen=True)
class RunPlan:
    world: World
    course: Course
    gamma: float
    seed: int
    target: Target
    step_cap: int | None  # None plays every trial, however soon the policy settles
    idle_moves: int = 0  # calls of `act` before the run begins


@dataclass(frozen=True)
class Outcome:
    steps: int = 0
    trust: Trust = Trust.REPLAYED
    failure: AgentFailure | None = None
    route: Route | None = None
    table: Table | None = None
    goal_reached: bool | None = None  # None unless every trial was played
    trial_lengths: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    seconds: float = 0.0

    @property
    def worth(self) -> float:
        """What share of its marks this run's policy can earn."""
        return {Trust.REPLAYED: 1.0, Trust.CLAIMED: 0.5}.get(self.trust, 0.0)

    @property
    def functional(self) -> bool:
        return self.route is not None and self.route.functional


class Player:
    """Plays runs for many threads at once."""

    def __init__(self, guests: Guests, probes: ProbeResults) -> None:
        self.probes = probes
        self._guests = guests
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._scored_seconds = 0.0

    def play(self, plan: RunPlan) -> Outcome:
        """Compiled if that works out, and otherwise interpreted: compiling never costs a mark."""
        return self.play_compiled(plan) or self.play_interpreted(plan)

    def play_compiled(self, plan: RunPlan) -> Outcome | None:
        if (guest := self._guests.compiled) is not None and guest.usable:
            with suppress(AgentFailure, BadTrace, IllegalMove):
                outcome = self._play(guest, plan, compiled=True)
                return None if outcome.trust is Trust.UNLEARNED else outcome
        return None

    def play_interpreted(self, plan: RunPlan) -> Outcome:
        try:
            with self._guests.lease() as guest:
                return self._play(guest, plan, compiled=False)
        except AgentFailure as failure:
            return Outcome(failure=failure)
        except BadTrace as error:
            return Outcome(failure=tampered(error))
        except IllegalMove:
            return Outcome(failure=tampered(BadTrace("it held an illegal move")))

    def _play(self, guest: Guest, plan: RunPlan, compiled: bool) -> Outcome:
        run, shape = next(self._ids), plan.world.shape
        start = request(
            "start",
            plan.course,
            run=run,
            gamma=plan.gamma,
            seed=plan.seed,
            idle_moves=plan.idle_moves,
            compiled=compiled,
        )
        try:
            first = claimed_array(
                guest.ask(start, patience=PATIENCE).arrays, "table", np.float64, shape
            )
            if starts_solved(plan.world, as_held(first, first, plan.world)):
                return Outcome(trust=Trust.PRELOADED)
            referee = _Referee(plan, first, self.probes)
            while steps := referee.next_stretch(compiled):
                advance = request("advance", run=run, steps=steps, parallel=compiled)
                reply = guest.ask(advance, patience=PATIENCE)
                actions = claimed_array(reply.arrays, "actions", np.uint8)
                table = claimed_array(reply.arrays, "table", np.float64, shape)
                referee.take(steps, actions, table, reply.fields["seconds"])
                self._spend(reply.fields["seconds"] if plan.step_cap else 0.0)
            return referee.outcome()
        finally:
            if guest.usable:
                guest.ask(request("forget", run=run, parallel=compiled), patience=PATIENCE)

    def _spend(self, seconds: float) -> None:
        with self._lock:
            self._scored_seconds += seconds
            if self._scored_seconds > MOST_SECONDS:
                raise SandboxError(f"The agent was still playing after {MOST_SECONDS} seconds.")


class _Referee:
    """Follows one run, and says when it has seen enough."""

    def __init__(self, plan: RunPlan, first: Table, probes: ProbeResults) -> None:
        rule = probes.update.rule
        self._shown_first, first = first, as_held(first, first, plan.world)
        self._plan, self._verdict = plan, probes.update
        self._replay = Replay(
            plan.world, plan.course, plan.gamma, first, rule or Rule(), plan.target
        )
        self._trust = Trust.REPLAYED if rule else Trust.CLAIMED
        # A wrong rule, or an alpha above 1, can amplify rounding until honest tables part ways.
        overshoots = plan.course.alphas.max() > 1 and not (rule and rule.clips_alpha)
        self._stable = probes.update.share == 1 and not overshoots
        self._first = self._claimed = first
        self._succeeding_since: int | None = None
        self._suspect = self._decided = False
        self._seconds = 0.0

    def next_stretch(self, compiled: bool) -> int:
        replay, cap = self._replay, self._plan.step_cap
        if replay.over or self._trust is Trust.UNLEARNED:
            return 0
        if cap is None:
            return MOST_STEPS_AT_ONCE if compiled else LONGEST_STRETCH
        stretch = min(max(replay.steps // 4, FIRST_STRETCH), LONGEST_STRETCH)
        return 0 if self._decided else min(stretch, cap - replay.steps)

    def take(self, asked: int, actions: NDArray[np.uint8], claimed: Table, seconds: float) -> None:
        replay, legal = self._replay, self._plan.world.legal
        if len(actions) > asked or replay.follow(actions) < len(actions):
            raise BadTrace("it held too many moves")
        if len(actions) < asked and not replay.over:
            raise BadTrace("it held too few moves")
        self._claimed = claimed = as_held(claimed, self._shown_first, self._plan.world)
        self._seconds += seconds
        if self._trust is Trust.REPLAYED and not replay.agrees_with(claimed, self._verdict.slack):
            self._trust = Trust.UNLEARNED if self._stable else Trust.CLAIMED

        if self._trust is Trust.CLAIMED:
            self._watch_claims()
        else:
            self._decided = replay.settled_table is not None
        frozen = self._verdict.share < 1 and np.array_equal(claimed, self._first, equal_nan=True)
        self._decided |= frozen or not np.isfinite(claimed[legal]).all()

    def _watch_claims(self) -> None:
        """Claims come once a stretch, so a policy settles by holding at the end of each."""
        plan, replay = self._plan, self._replay
        verdict = self._verdict
        if plan.step_cap and replay.steps <= FIRST_STRETCH and not verdict.misplaced:
            self._suspect = verdict.ignores_rewards or knows_too_much(
                plan.world, plan.gamma, self._first, replay.table, self._claimed, verdict.slack
            )
        if not meets(greedy_route(plan.world, self._claimed, plan.target.gamma), plan.target):
            self._succeeding_since = None
        elif self._succeeding_since is None:
            self._succeeding_since = replay.trials
        else:
            self._decided = replay.trials - self._succeeding_since >= SETTLED_AFTER

    def outcome(self) -> Outcome:
        plan, replay, trust = self._plan, self._replay, self._trust
        table = replay.table if trust is Trust.REPLAYED else self._claimed
        if trust is Trust.REPLAYED and plan.step_cap and replay.settled_table is not None:
            table = replay.settled_table
        route = greedy_route(plan.world, table, plan.target.gamma)
        return Outcome(
            steps=replay.steps,
            trust=Trust.UNLEARNED if self._suspect and route.functional else trust,
            route=route,
            table=table,
            goal_reached=replay.goal_reached if replay.over else None,
            trial_lengths=replay.trial_lengths,
            seconds=self._seconds,
        )
