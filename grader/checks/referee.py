"""Replays one run as it comes in, and decides how far its table can be trusted."""

import numpy as np
from numpy.typing import NDArray

from grader.checks.history import as_held
from grader.checks.learning import knows_too_much
from grader.checks.outcome import Outcome, RunPlan, Trust
from grader.checks.replay import Replay
from grader.checks.rules import Rule
from grader.checks.update import UpdateVerdict
from reference.algorithms import TEXTBOOK
from reference.loop import Conditions
from reference.mdp import Table
from reference.policy import greedy_route, meets
from reference.run import SETTLED_AFTER

# A scored run has the same stretches under every option, so that it gets the same mark.
FIRST_STRETCH, LONGEST_STRETCH = 1 << 11, 1 << 17
UNSCORED_COMPILED_STRETCH = 1 << 20
REWARDS_ARE_LOST = 1e16  # times the largest reward, which is then lost in rounding


class Referee:
    """Follows one run, and says when it has seen enough."""

    def __init__(
        self, plan: RunPlan, conditions: Conditions, first: Table, verdict: UpdateVerdict
    ) -> None:
        experiment, rule = plan.experiment, verdict.rule
        self._plan, self._world, self._verdict = plan, experiment.world, verdict
        self._shown_first, first = first, as_held(first, first, self._world)
        followed = rule or Rule(experiment.target, TEXTBOOK)
        self._replay = Replay(experiment, conditions, first, followed, plan.bar)
        self._trust = Trust.REPLAYED if rule else Trust.CLAIMED
        # A wrong rule, or an alpha above 1, can amplify rounding until honest tables part ways.
        overshoots = conditions.alphas.max() > 1 and not followed.clips_alpha
        self._stable = verdict.share == 1 and not overshoots
        self._first = self._claimed = first
        self._succeeding_since: int | None = None
        self._suspect = self._decided = False
        self._seconds = 0.0

    @property
    def steps(self) -> int:
        return self._replay.steps

    def next_stretch(self, compiled: bool) -> int:
        replay, cap = self._replay, self._plan.step_cap
        if replay.over or self._trust is Trust.UNLEARNED:
            return 0
        if cap is None:
            return UNSCORED_COMPILED_STRETCH if compiled else LONGEST_STRETCH
        stretch = min(max(replay.steps // 4, FIRST_STRETCH), LONGEST_STRETCH)
        return 0 if self._decided else min(stretch, cap - replay.steps)

    def take(self, asked: int, actions: NDArray[np.uint8], claimed: Table, seconds: float) -> None:
        """Raises BadTrace."""
        replay = self._replay
        replay.follow(asked, actions)
        self._claimed = claimed = as_held(claimed, self._shown_first, self._world)
        self._seconds += seconds
        if self._trust is Trust.REPLAYED and not replay.agrees_with(claimed, self._verdict.slack):
            self._trust = Trust.UNLEARNED if self._stable else Trust.CLAIMED

        # Where rounding has parted the two, the replayed table was still learned from these moves.
        if (
            self._trust is Trust.CLAIMED
            and self._verdict.rule
            and replay.successful_table is not None
        ):
            self._trust = Trust.REPLAYED
        if self._trust is Trust.CLAIMED:
            self._watch_claims()
        else:
            self._decided = replay.successful_table is not None
        # A faulty table that has run away will only overflow, however long that takes.
        is_faulty = self._verdict.share < 1
        limit = REWARDS_ARE_LOST * np.abs(self._world.rewards).max() if is_faulty else np.inf
        if self._is_frozen() or not (np.abs(claimed[self._world.legal]) < limit).all():
            self._decided = True

    def _is_frozen(self) -> bool:
        """Whether a faulty agent has stored nothing, although there was something to store."""
        was_paid = self._replay.trials == 0 or self._replay.trial_rewards.any()
        unchanged = np.array_equal(self._claimed, self._first, equal_nan=True)
        return self._verdict.share < 1 and bool(was_paid) and unchanged

    def _watch_claims(self) -> None:
        """Claims come once a stretch, so a policy succeeds by holding at the end of each."""
        plan, replay, verdict = self._plan, self._replay, self._verdict
        if plan.step_cap and replay.steps <= FIRST_STRETCH and not verdict.misplaced:
            tables = self._first, replay.table, self._claimed
            self._suspect = verdict.ignores_rewards or knows_too_much(
                self._world, plan.experiment.gamma, *tables, verdict.slack
            )
        if not meets(greedy_route(self._world, self._claimed, plan.bar.gamma), plan.bar):
            self._succeeding_since = None
        elif self._succeeding_since is None:
            self._succeeding_since = replay.trials
        else:
            self._decided = replay.trials - self._succeeding_since >= SETTLED_AFTER

    def outcome(self, compiled: bool) -> Outcome:
        plan, replay = self._plan, self._replay
        if self._trust is not Trust.REPLAYED:
            table = self._claimed
        elif plan.step_cap and replay.successful_table is not None:
            table = replay.successful_table
        else:
            table = replay.best_look().table
        route = greedy_route(self._world, table, plan.bar.gamma)
        return Outcome(
            steps=replay.steps,
            trust=Trust.UNLEARNED
            if self._suspect and meets(route, plan.lowest_bar)
            else self._trust,
            route=route,
            table=table,
            goal_reached=replay.goal_reached if replay.over else None,
            trial_lengths=replay.trial_lengths,
            trial_rewards=replay.trial_rewards,
            seconds=self._seconds,
            compiled=compiled,
        )
