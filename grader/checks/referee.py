"""Judges a run in a task: follows its moves, and decides how far its table can be trusted.

An agent's run is replayed on the host's own copy of the world. A student's own training loop has
its table recorded at every step, and each update is checked.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks.history import LARGEST_START, BadTrace, History, as_held
from grader.checks.rules import ACCEPTED_FIELDS, NO_MISTAKE, Rule, new_value
from grader.checks.runs import Outcome, RunPlan, Trust
from grader.checks.transitions import transitions_of
from grader.checks.update import UpdateVerdict
from reference.actions import legal_sets
from reference.algorithms import TEXTBOOK
from reference.experiment import Experiment
from reference.jit import kernel
from reference.loop import Conditions, Step
from reference.mdp import Ints, Table, World
from reference.optimum import optimal_table
from reference.policy import (
    EVALUATIONS,
    SETTLED_AFTER,
    Threshold,
    greedy_actions,
    greedy_route,
    meets,
    worth,
)
from reference.run import IllegalMove, Moves, Run, RunState, Watch, watch

# Loose on purpose: float32 drifts, and outcomes are read from the host's table, not the claim.
DRIFT = 1e-2
DRIFT_OF_LARGEST = 1e-3
_END = np.array([255], np.uint8)  # an illegal move, so that replay cannot read past a trace
# A scored run has the same stretches under every option, so that it gets the same mark.
FIRST_STRETCH, LONGEST_STRETCH = 1 << 11, 1 << 17
UNSCORED_COMPILED_STRETCH = 1 << 20
REWARDS_ARE_LOST = 1e16  # times the largest reward, which is then lost in rounding
BEYOND_LUCK = 1e-8  # the chance that a random table takes one given path
MANY_ENTRIES = 10  # fewer could be a slip of an index, or a coincidence


class Replayer(NamedTuple):
    """An agent that makes the recorded moves and learns by a given rule."""

    q: Table
    gamma: float
    rule: Rule
    has_mistake: bool
    action_sets: Ints
    recorded: NDArray[np.uint8]
    cursor: Ints

    def act(self, state: int, actions: int, epsilon: float) -> int:
        self.cursor[0] += 1
        return int(np.int64(self.recorded[self.cursor[0] - 1]))

    def update(self, step: Step) -> None:
        value = new_value(self.rule, self.q, step, self.action_sets[step.state], self.gamma)
        self.q[step.state, step.action] = np.trunc(value) if self.rule.truncates else value


@kernel
def _watch_replay(
    agent: Replayer, moves: Moves, conditions: Conditions, so_far: RunState, order: Watch
) -> RunState:
    if agent.has_mistake:
        return watch(agent, moves, conditions, so_far, order)
    # The same rule, but with constants that compile the branches for mistakes away.
    q, gamma, rule, _, sets, recorded, cursor = agent
    accepted: Any = rule[:ACCEPTED_FIELDS]
    rule = Rule(*(accepted + NO_MISTAKE + (rule.terms[:0],)))
    plain = Replayer(q, gamma, rule, False, sets, recorded, cursor)
    return watch(plain, moves, conditions, so_far, order)


class Replay(Run):
    def __init__(
        self,
        experiment: Experiment,
        conditions: Conditions,
        first: Table,
        rule: Rule,
        threshold: Threshold,
    ) -> None:
        record = legal_sets(experiment.world), _END, np.zeros(1, np.int64)
        agent = Replayer(np.array(first), float(experiment.gamma), rule, rule.has_mistake, *record)
        super().__init__(_watch_replay(type(rule.target)), agent, experiment, conditions, threshold)
        self.successful_table: Table | None = None  # as it was when its policy succeeded

    def follow(self, steps: int, actions: NDArray[np.uint8]) -> None:
        """Replay so many more steps, or to the run's end. That must use up `actions` exactly."""
        self.agent = self.agent._replace(recorded=np.concatenate([actions, _END]))
        self.agent.cursor[0] = 0
        last_step = self.steps + steps
        try:
            while self.steps < last_step and not self.over:
                self.advance(last_step)
                if self.successful_table is None and self.succeeded_at is not None:
                    self.successful_table = self.table.copy()
        except IllegalMove:
            ran_out = self.agent.cursor[0] > len(actions)
            raise BadTrace(f"it held {'too few moves' if ran_out else 'an illegal move'}") from None
        if self.agent.cursor[0] < len(actions):
            raise BadTrace("it held too many moves")

    def agrees_with(self, claimed: Table, slack: float) -> bool:
        """Return whether the claimed table is this one, give or take rounding and `slack`."""
        ours, theirs = self.table[self.world.legal], claimed[self.world.legal]
        if not np.isfinite(ours).all():
            return False
        size = np.abs(ours)
        allowed = DRIFT * size + DRIFT_OF_LARGEST * size.max() + slack
        return bool((np.abs(theirs - ours) <= allowed).all())


class Referee:
    """Follows one run, and says when it has seen enough."""

    def __init__(
        self, plan: RunPlan, conditions: Conditions, first: Table, verdict: UpdateVerdict
    ) -> None:
        experiment, rule = plan.experiment, verdict.rule
        self._plan, self._world, self._verdict = plan, experiment.world, verdict
        self._shown_first, first = first, as_held(first, first, self._world)
        followed = rule or Rule(experiment.target, TEXTBOOK)
        self._replay = Replay(experiment, conditions, first, followed, plan.threshold)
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
        """Follow one more stretch of moves. Raise BadTrace if they are impossible."""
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
        """Return whether a faulty agent has stored nothing, although it was paid a reward."""
        was_paid = self._replay.episodes == 0 or self._replay.episode_rewards.any()
        unchanged = np.array_equal(self._claimed, self._first, equal_nan=True)
        return self._verdict.share < 1 and bool(was_paid) and unchanged

    def _watch_claims(self) -> None:
        """Judge the claimed table. Its policy must succeed at the end of several stretches."""
        plan, replay, verdict = self._plan, self._replay, self._verdict
        if plan.step_cap and replay.steps <= FIRST_STRETCH and not verdict.misplaced:
            tables = self._first, replay.table, self._claimed
            self._suspect = verdict.ignores_rewards or knows_too_much(
                self._world, plan.experiment.gamma, *tables, verdict.slack
            )
        if not meets(
            greedy_route(self._world, self._claimed, plan.threshold.gamma), plan.threshold
        ):
            self._succeeding_since = None
        elif self._succeeding_since is None:
            self._succeeding_since = replay.episodes
        else:
            self._decided = replay.episodes - self._succeeding_since >= SETTLED_AFTER

    def outcome(self, compiled: bool) -> Outcome:
        plan, replay = self._plan, self._replay
        if self._trust is not Trust.REPLAYED:
            table = self._claimed
        elif plan.step_cap and replay.successful_table is not None:
            table = replay.successful_table
        else:
            table = replay.best_evaluation().table
        route = greedy_route(self._world, table, plan.threshold.gamma)
        return Outcome(
            steps=replay.steps,
            trust=Trust.UNLEARNED
            if self._suspect and meets(route, plan.lowest_threshold)
            else self._trust,
            route=route,
            table=table,
            goal_reached=replay.goal_reached if replay.over else None,
            episode_lengths=replay.episode_lengths,
            episode_rewards=replay.episode_rewards,
            seconds=self._seconds,
            compiled=compiled,
        )


@np.errstate(all="ignore")  # a wrong rule may overflow
def judge_training_loop(
    history: History, plan: RunPlan, verdict: UpdateVerdict, seconds: float
) -> Outcome:
    world, steps = history.probe.world, len(history.steps)
    if starts_solved(world, history.first, plan.lowest_threshold, verdict.is_right):
        return Outcome(trust=Trust.PRELOADED)
    starts = np.flatnonzero(history.is_first)
    ends = np.append(starts[1:], steps)
    evaluated = np.unique([part[-1] for part in np.array_split(ends, min(EVALUATIONS, len(ends)))])
    states = np.arange(world.shape[0])
    tables = [history.rows(states, np.full(len(states), step)) for step in evaluated[::-1]]
    routes = [(greedy_route(world, table, plan.threshold.gamma), table) for table in tables]
    route, table = max(routes, key=lambda pair: worth(pair[0]))

    if verdict.follows and verdict.follows(transitions_of([history])).all():
        trust = Trust.REPLAYED
    elif verdict.is_right or (verdict.ignores_rewards and meets(route, plan.lowest_threshold)):
        trust = Trust.UNLEARNED
    else:
        trust = Trust.CLAIMED
    is_whole = steps < history.probe.steps
    return Outcome(
        steps=steps,
        trust=trust,
        route=route,
        table=table,
        goal_reached=bool(world.goals[history.next_states[-1]]) if is_whole else None,
        episode_lengths=ends - starts,
        episode_rewards=np.add.reduceat(history.rewards, starts),
        seconds=seconds,
    )


def starts_solved(world: World, first: Table, threshold: Threshold, learns: bool = True) -> bool:
    """Return whether a table succeeds before anything is learned, and not by chance.

    `threshold` is the lowest that earns points. In a random world it is above what chance gives.
    An agent that is not known to `learn` rightly is never put down to chance.
    """
    route = greedy_route(world, first, threshold.gamma)
    if not meets(route, threshold):
        return False
    if route.path is None:
        return True
    states = route.path[:-1]
    chosen = first[states, greedy_actions(world, first)[states]]
    if not (world.legal[states] & (first[states] < chosen[:, None])).any():
        return False  # only ties lead there
    chance = np.prod(1 / world.legal[states].sum(axis=1))
    return bool(not learns or chance < BEYOND_LUCK or np.abs(chosen).max() > LARGEST_START)


def knows_too_much(
    world: World, gamma: float, first: Table, replayed: Table, claimed: Table, slack: float
) -> bool:
    """Return whether an early table has values for moves never made, or exact values."""
    with np.errstate(invalid="ignore"):
        changed = world.legal & (np.abs(claimed - first) > slack)
        exact = optimal_table(world, gamma)
        claims, earns = (np.isclose(t, exact, rtol=1e-4)[changed] for t in (claimed, replayed))
    always_pays = ((world.rewards != 0) | ~world.possible).all(axis=2)
    never_made = changed & (replayed == first) & always_pays
    too_exact = len(claims) >= MANY_ENTRIES and claims.mean() > 0.9 and earns.mean() < 0.1
    return bool(never_made.sum() >= MANY_ENTRIES or too_exact)
