"""A run of a compiled agent, watched trial by trial to see when its policy has settled."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reference.jit import inlined
from reference.loop import Course, Position, play
from reference.policy import Route, greedy_route
from reference.worlds import Table, World

SETTLED_AFTER = 50  # successful trials in a row
RUNAWAY = 1e3  # times the largest reward
STEPS, STREAK, STREAK_BEGAN, SETTLED = range(4)
WHOLE_ROW = -1  # the set of actions with every bit on


class IllegalMove(Exception):
    """An agent chose an action that its state does not have."""


@inlined
def has(actions: int, action: int) -> bool:
    """Compiled agents get a set of actions as the bits of one number, which needs no memory."""
    return bool(actions >> action & 1)


@inlined
def best_value(table: Table, state: int, actions: int) -> float:
    best = -np.inf
    for action in range(table.shape[1]):
        value = table[state, action] if has(actions, action) else -np.inf
        best = value if value > best else best
    return best


class Moves(NamedTuple):
    """The legal actions of each state, as the trial loop asks for them."""

    sets: NDArray[np.int64]
    n_actions: int

    def legal(self, state: int) -> int:
        return int(self.sets[state])

    def checked(self, state: int, action: int) -> int:
        if not (0 <= action < self.n_actions and has(self.sets[state], action)):
            raise IllegalMove
        return action


def moves_of(world: World) -> Moves:
    n_actions = world.shape[1]
    return Moves((world.legal << np.arange(n_actions)).sum(axis=1), n_actions)


class Target(NamedTuple):
    """A policy succeeds if it leads to a goal with at least this total reward."""

    total_reward: float = -np.inf
    gamma: float = 0.9


class Tally(NamedTuple):
    goals: NDArray[np.bool_]
    trial_ends: NDArray[np.int64]  # the step count at the end of each trial
    counts: NDArray[np.int64]  # indexed by STEPS, STREAK, STREAK_BEGAN and SETTLED


@inlined
def _succeeds(
    table: Table, moves: Moves, course: Course, goals: NDArray[np.bool_], target: Target
) -> bool:
    """`greedy_route` as a yes or no, with nothing allocated: loops are found by Brent's method."""
    state = landmark = course.starts[0]
    total, discount, length = 0.0, 1.0, 0
    while not course.terminal[state]:
        best = -1
        for action in range(course.n_actions):
            if has(moves.legal(state), action) and (
                best < 0 or table[state, action] > table[state, best]
            ):
                best = action
        total += discount * course.rewards[state * course.n_actions + best]
        discount *= target.gamma
        state = course.next_state[state * course.n_actions + best]
        if state == landmark:
            return False
        length += 1
        if length & (length - 1) == 0:
            landmark = state
    return bool(goals[state]) and total >= target.total_reward


@inlined
def watch(
    agent: Any,
    moves: Moves,
    course: Course,
    position: Position,
    trace: NDArray[np.uint8],
    tally: Tally,
    target: Target,
) -> tuple[int, Position]:
    """Play until `trace` is full, the run is over or the policy has just settled."""
    counts, played = tally.counts, 0
    while played < len(trace) and position.trial < len(course.starts):
        trial = position.trial
        steps, position = play(agent, moves, course, position, trial + 1, trace[played:])
        played += steps
        counts[STEPS] += steps
        if position.trial == trial:
            break
        tally.trial_ends[trial] = counts[STEPS]
        if counts[SETTLED]:
            continue
        if not _succeeds(agent.q, moves, course, tally.goals, target):
            counts[STREAK] = 0
            continue
        if counts[STREAK] == 0:
            counts[STREAK_BEGAN] = counts[STEPS]
        counts[STREAK] += 1
        if counts[STREAK] == SETTLED_AFTER:
            counts[SETTLED] = 1
            break
    return played, position


class Run:
    """`agent` on `course`. `watcher` is `watch` compiled for that kind of agent."""

    def __init__(
        self,
        watcher: Callable[..., tuple[int, Position]],
        agent: Any,
        world: World,
        course: Course,
        target: Target,
    ) -> None:
        self.agent, self.world, self.course, self.target = agent, world, course, target
        self._watcher = watcher
        self._moves = moves_of(world)
        self._position = Position(0, 0, world.start)
        trial_ends = np.zeros(len(course.starts), np.int64)
        self._tally = Tally(world.goals, trial_ends, np.zeros(4, np.int64))

    def advance(self, trace: NDArray[np.uint8]) -> int:
        """Play into `trace`, pausing at the moment of settling. Returns the steps played."""
        played, self._position = self._watcher(
            self.agent, self._moves, self.course, self._position, trace, self._tally, self.target
        )
        return played

    @property
    def table(self) -> Table:
        table: Table = self.agent.q
        return table

    @property
    def steps(self) -> int:
        return int(self._tally.counts[STEPS])

    @property
    def trials(self) -> int:
        return self._position.trial

    @property
    def over(self) -> bool:
        return self.trials == len(self.course.starts)

    @property
    def trial_lengths(self) -> NDArray[np.int64]:
        return np.diff(self._tally.trial_ends[: self.trials], prepend=0)

    @property
    def goal_reached(self) -> bool:
        """Whether the run is over and its last trial ended at a goal."""
        return self.over and bool(self.world.goals[self._position.state])

    @property
    def settled_at(self) -> int | None:
        """The step from which the policy stayed successful, if it has settled."""
        counts = self._tally.counts
        return int(counts[STREAK_BEGAN]) if counts[SETTLED] else None

    @property
    def ran_away(self) -> bool:
        """Whether the table has far outgrown the rewards, as an alpha above 1 can make it."""
        size = np.abs(self.table[self.world.legal]).max()
        return not size <= RUNAWAY * np.abs(self.world.rewards).max()

    def route(self) -> Route:
        return greedy_route(self.world, self.table, self.target.gamma)

    @property
    def succeeded(self) -> bool:
        """Whether the policy meets the target now."""
        return meets(self.route(), self.target)


def meets(route: Route, target: Target) -> bool:
    return route.total_reward is not None and route.total_reward >= target.total_reward
