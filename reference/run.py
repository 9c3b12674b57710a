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
from reference.policy import LOOKS, SETTLED_AFTER, Route, Threshold, greedy_route, meets, worth

RUNAWAY = 1e3  # times the largest reward


class IllegalMove(Exception):
    """An agent chose an action that its state does not have."""


class Moves(NamedTuple):
    """The legal actions of each state, as the trial loop asks for them."""

    sets: Ints
    n_actions: int

    def legal(self, state: int) -> int:
        return int(self.sets[state])

    def take(self, state: int, action: int) -> int:
        if not (0 <= action < self.n_actions and has(self.sets[state], action)):
            raise IllegalMove
        return action


class Standing(NamedTuple):
    position: Position
    steps: int
    streak: int  # trials in a row after which the policy met the bar


class Watch(NamedTuple):
    """When `watch` is to pause, and where it keeps its record."""

    steps: int
    trials: int
    counts_streak: bool
    bar: Threshold
    goals: Mask
    trial_lengths: Ints
    trial_rewards: Floats


class Look(NamedTuple):
    trial: int
    route: Route
    table: Table


@inlined
def _succeeds(table: Table, moves: Moves, run: Conditions, goals: Mask, bar: Threshold) -> bool:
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
        discount *= bar.gamma
        state = run.next_states[state * run.n_actions + best]
        if state == landmark:
            return False
        length += 1
        if length & (length - 1) == 0:
            landmark = state
    return bool(goals[state]) and total >= bar.total_reward


@inlined
def watch(agent: Any, moves: Moves, run: Conditions, standing: Standing, order: Watch) -> Standing:
    """Play until the order's steps or trials are reached, or the policy has just settled."""
    position, steps, streak = standing
    while steps < order.steps and position.trial < order.trials:
        trial = position.trial
        played, earned, position = play(agent, moves, run, position, trial + 1, order.steps - steps)
        steps += played
        order.trial_lengths[trial] += played
        order.trial_rewards[trial] += earned
        if order.counts_streak and position.trial > trial:
            streak = streak + 1 if _succeeds(agent.q, moves, run, order.goals, order.bar) else 0
            if streak == SETTLED_AFTER:
                break
    return Standing(position, steps, streak)


class Run:
    """One agent's run. `watcher` is `watch`, compiled for that kind of agent."""

    def __init__(
        self,
        watcher: Callable[..., Standing],
        agent: Any,
        experiment: Experiment,
        conditions: Conditions,
        bar: Threshold,
    ) -> None:
        world = self.world = experiment.world
        self.agent, self.conditions, self.bar = agent, conditions, bar
        self._settles = experiment.settles
        self.looks: list[Look] = []
        self.succeeded_at: int | None = None  # the step from which the policy met the bar
        self._watcher = watcher
        self._moves = Moves(legal_sets(world), world.shape[1])
        self._standing = Standing(START, 0, 0)
        self._lengths = np.zeros(len(conditions.starts), np.int64)
        self._rewards = np.zeros(len(conditions.starts))

    def advance(self, until_step: int) -> None:
        """Play up to that step, but pause at each evaluation and at the moment of success."""
        looks = 1 if self._settles else LOOKS
        pause = -(-len(self._lengths) * (len(self.looks) + 1) // looks)  # rounded up
        counts_streak = self._settles and self.succeeded_at is None
        record = self.world.goals, self._lengths, self._rewards
        order = Watch(until_step, pause, counts_streak, self.bar, *record)
        self._standing = self._watcher(
            self.agent, self._moves, self.conditions, self._standing, order
        )
        if counts_streak and self._standing.streak == SETTLED_AFTER:
            self.succeeded_at = int(self._lengths[: self.trials - SETTLED_AFTER + 1].sum())
        if not self._settles and self.trials == pause:
            self.looks.append(self._look())
            if self.succeeded_at is None and meets(self.looks[-1].route, self.bar):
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

    def best_look(self) -> Look:
        """Return the best evaluation so far, or one of the present policy if there is none."""
        return max(self.looks or [self._look()], key=lambda look: worth(look.route))

    def route(self) -> Route:
        """Return the route of the best evaluation."""
        return self.best_look().route

    def _look(self) -> Look:
        route = greedy_route(self.world, self.table, self.bar.gamma)
        return Look(self.trials, route, self.table.copy())

    @property
    def table(self) -> Table:
        table: Table = self.agent.q
        return table

    @property
    def steps(self) -> int:
        return self._standing.steps

    @property
    def trials(self) -> int:
        return self._standing.position.trial

    @property
    def over(self) -> bool:
        return self.trials == len(self._lengths)

    @property
    def trial_lengths(self) -> Ints:
        return self._lengths[: self.trials]

    @property
    def trial_rewards(self) -> Floats:
        """Return the undiscounted reward of each finished episode."""
        return self._rewards[: self.trials]

    @property
    def goal_reached(self) -> bool:
        """Return whether the run is over and its last episode ended at a goal."""
        return self.over and bool(self.world.goals[self._standing.position.state])

    @property
    def ran_away(self) -> bool:
        """Return whether the table has diverged, as it can when alpha is above 1."""
        size = np.abs(self.table[self.world.legal]).max()
        return not size <= RUNAWAY * np.abs(self.world.rewards).max()
