"""A run of a compiled agent, which is monitored to see when its greedy policy succeeds.

A policy that converges has succeeded once it has met the threshold for 50 episodes in a row. In a
random world, or with an on-policy algorithm, the policy never stops changing. It is then evaluated
at ten points of the run, and the best evaluation counts.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from reference.actions import has, legal_sets
from reference.experiment import Experiment
from reference.jit import inlined
from reference.loop import START, Conditions, Position, play
from reference.mdp import Floats, Ints, Mask, Table
from reference.policy import (
    EVALUATIONS,
    SETTLED_AFTER,
    Route,
    Threshold,
    greedy_route,
    meets,
    worth,
)

RUNAWAY = 1e3  # times the largest reward


class IllegalMove(Exception):
    """An agent chose an action that its state does not have."""


class Moves(NamedTuple):
    """The legal actions of each state, as the episode loop asks for them."""

    sets: Ints
    n_actions: int

    def legal(self, state: int) -> int:
        return int(self.sets[state])

    def take(self, state: int, action: int) -> int:
        if not (0 <= action < self.n_actions and has(self.sets[state], action)):
            raise IllegalMove
        return action


class RunState(NamedTuple):
    position: Position
    steps: int
    streak: int  # episodes in a row after which the policy met the threshold


class Watch(NamedTuple):
    """When `watch` is to pause, and where it keeps its record."""

    steps: int
    episodes: int
    counts_streak: bool
    threshold: Threshold
    goals: Mask
    episode_lengths: Ints
    episode_rewards: Floats


class Evaluation(NamedTuple):
    episode: int
    route: Route
    table: Table


@inlined
def _succeeds(
    table: Table, moves: Moves, run: Conditions, goals: Mask, threshold: Threshold
) -> bool:
    """Return whether the greedy path reaches a goal and meets the threshold.

    This allocates nothing, and finds loops by Brent's method.
    """
    state = landmark = run.starts[0]
    total, discount, length = 0.0, 1.0, 0
    while not run.terminal[state]:
        best = -1
        for action in range(run.n_actions):
            if has(moves.legal(state), action) and (
                best < 0 or table[state, action] > table[state, best]
            ):
                best = action
        total += discount * run.rewards[state * run.n_actions + best]
        discount *= threshold.gamma
        state = run.next_states[state * run.n_actions + best]
        if state == landmark:
            return False
        length += 1
        if length & (length - 1) == 0:
            landmark = state
    return bool(goals[state]) and total >= threshold.total_reward


@inlined
def watch(agent: Any, moves: Moves, run: Conditions, so_far: RunState, order: Watch) -> RunState:
    """Play until the order's steps or episodes are reached, or the policy has just settled."""
    position, steps, streak = so_far
    while steps < order.steps and position.episode < order.episodes:
        episode = position.episode
        played, earned, position = play(
            agent, moves, run, position, episode + 1, order.steps - steps
        )
        steps += played
        order.episode_lengths[episode] += played
        order.episode_rewards[episode] += earned
        if order.counts_streak and position.episode > episode:
            succeeds = _succeeds(agent.q, moves, run, order.goals, order.threshold)
            streak = streak + 1 if succeeds else 0
            if streak == SETTLED_AFTER:
                break
    return RunState(position, steps, streak)


class Run:
    """One agent's run. `watcher` is `watch`, compiled for that kind of agent."""

    def __init__(
        self,
        watcher: Callable[..., RunState],
        agent: Any,
        experiment: Experiment,
        conditions: Conditions,
        threshold: Threshold,
    ) -> None:
        world = self.world = experiment.world
        self.agent, self.conditions, self.threshold = agent, conditions, threshold
        self._settles = experiment.settles
        self.evaluations: list[Evaluation] = []
        self.succeeded_at: int | None = None  # the step from which the policy met the threshold
        self._watcher = watcher
        self._moves = Moves(legal_sets(world), world.shape[1])
        self._so_far = RunState(START, 0, 0)
        self._lengths = np.zeros(len(conditions.starts), np.int64)
        self._rewards = np.zeros(len(conditions.starts))

    def advance(self, until_step: int) -> None:
        """Play up to that step, but pause at each evaluation and at the moment of success."""
        evaluations = 1 if self._settles else EVALUATIONS
        pause = -(-len(self._lengths) * (len(self.evaluations) + 1) // evaluations)  # rounded up
        counts_streak = self._settles and self.succeeded_at is None
        record = self.world.goals, self._lengths, self._rewards
        order = Watch(until_step, pause, counts_streak, self.threshold, *record)
        self._so_far = self._watcher(self.agent, self._moves, self.conditions, self._so_far, order)
        if counts_streak and self._so_far.streak == SETTLED_AFTER:
            self.succeeded_at = int(self._lengths[: self.episodes - SETTLED_AFTER + 1].sum())
        if not self._settles and self.episodes == pause:
            self.evaluations.append(self._evaluate())
            if self.succeeded_at is None and meets(self.evaluations[-1].route, self.threshold):
                self.succeeded_at = self.steps

    def until_success(self, step_cap: int = sys.maxsize) -> Self:
        """Play until the policy succeeds, the run is over or the step cap is reached."""
        while not self.over and self.steps < step_cap and self.succeeded_at is None:
            self.advance(step_cap)
        return self

    def to_the_end(self) -> Self:
        """Play all remaining episodes."""
        while not self.over:
            self.advance(sys.maxsize)
        return self

    def best_evaluation(self) -> Evaluation:
        """Return the best evaluation so far, or one of the present policy if there is none."""
        return max(
            self.evaluations or [self._evaluate()], key=lambda evaluation: worth(evaluation.route)
        )

    def route(self) -> Route:
        """Return the route of the best evaluation."""
        return self.best_evaluation().route

    def _evaluate(self) -> Evaluation:
        route = greedy_route(self.world, self.table, self.threshold.gamma)
        return Evaluation(self.episodes, route, self.table.copy())

    @property
    def table(self) -> Table:
        table: Table = self.agent.q
        return table

    @property
    def steps(self) -> int:
        return self._so_far.steps

    @property
    def episodes(self) -> int:
        return self._so_far.position.episode

    @property
    def over(self) -> bool:
        return self.episodes == len(self._lengths)

    @property
    def episode_lengths(self) -> Ints:
        return self._lengths[: self.episodes]

    @property
    def episode_rewards(self) -> Floats:
        """Return the undiscounted reward of each finished episode."""
        return self._rewards[: self.episodes]

    @property
    def goal_reached(self) -> bool:
        """Return whether the run is over and its last episode ended at a goal."""
        return self.over and bool(self.world.goals[self._so_far.position.state])

    @property
    def ran_away(self) -> bool:
        """Return whether the table has diverged, as it can when alpha is above 1."""
        size = np.abs(self.table[self.world.legal]).max()
        return not size <= RUNAWAY * np.abs(self.world.rewards).max()
