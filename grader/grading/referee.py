"""Replays one run as it comes in, and decides how far its table can be trusted."""

import numpy as np
from numpy.typing import NDArray

from grader.checks.history import BadTrace, as_held
from grader.checks.learning import knows_too_much
from grader.checks.replay import MOST_STEPS_AT_ONCE, Replay
from grader.checks.rules import Rule
from grader.grading.outcome import Outcome, RunPlan, Trust
from grader.grading.probing import ProbeResults
from reference.policy import greedy_route
from reference.run import SETTLED_AFTER, meets
from reference.worlds import Table

# A scored run has the same stretches under every option, so that it gets the same mark.
FIRST_STRETCH, LONGEST_STRETCH = 1 << 11, 1 << 17


class Referee:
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
