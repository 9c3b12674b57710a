"""A probe's trace, checked for form and laid out step by step."""

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks.probes import Probe
from grader.guest.play.student import in_lists
from grader.guest.wire.message import Message
from reference.actions import legal_sets
from reference.loop import NO_ACTION, START, Conditions, Step, play
from reference.mdp import Floats, Ints, Mask, Table, World

WALL = -1e6  # a starting value this low is a mark, not an estimate
LARGEST_START = 5.0  # a draw from a standard normal still counts as a starting value


class BadTrace(Exception):
    """What the sandbox sent cannot have come from the episode loop."""


def claimed_array(
    arrays: Mapping[str, NDArray[Any]], name: str, dtype: type, shape: tuple[int, ...] | None = None
) -> NDArray[Any]:
    """Return the array `name`. Raise BadTrace unless it has this type and shape."""
    array = arrays.get(name)
    if array is None or array.dtype != dtype or array.shape != (shape or (array.size,)):
        raise BadTrace(f"its {name} had the wrong form")
    return array


def as_held(table: Table, first: Table, world: World) -> Table:
    """Return the table with 0 for legal moves that a dict shows as walls until it meets them."""
    with np.errstate(invalid="ignore"):
        unmet = (
            world.legal & ~(first > WALL) & ((table == first) | np.isnan(table) & np.isnan(first))
        )
    return np.where(unmet, 0.0, table)


class _Follower:
    """Stands in for the agent in the episode loop: it makes the claimed moves and logs them."""

    def __init__(self, probe: Probe, actions: list[int]) -> None:
        self.steps: list[Step] = []
        self.choices: list[tuple[int, int, int, float]] = []
        self._actions = iter(actions)
        self._legal: list[int] = legal_sets(probe.world).tolist()

    def legal(self, state: int) -> int:
        return self._legal[state]

    def take(self, state: int, action: int) -> int:
        if not self._legal[state] >> action & 1:
            raise BadTrace("it held an illegal move")
        return action

    def act(self, state: int, actions: int, epsilon: float) -> int:
        if (action := next(self._actions, None)) is None:
            raise BadTrace("it held too few moves")
        self.choices.append((len(self.steps), state, action, epsilon))
        return action

    def update(self, step: Step) -> None:
        self.steps.append(step)


def _follow_episodes(
    follower: _Follower, conditions: Conditions, lengths: list[int], most_steps: int
) -> None:
    """Follow the episodes of a student's own training loop, which may leave each one early."""
    if not 0 < len(lengths) <= len(conditions.starts) or min(lengths) < 1:
        raise BadTrace("its episodes had the wrong form")
    for episode, length in enumerate(lengths):
        start, left = START._replace(episode=episode), most_steps - len(follower.steps)
        steps, *_ = play(follower, follower, conditions, start, episode + 1, min(length, left))
        if steps != length:
            raise BadTrace("it held too many moves")


class Choices(NamedTuple):
    """Arrays by call of `act`. A run that looks ahead has more of those than steps."""

    step: Ints  # whose update was still to come
    state: Ints
    action: Ints
    epsilon: Floats


class History:
    """Arrays by step. States, rewards and rates are the host's own; only actions are claimed."""

    def __init__(self, probe: Probe, reply: Message) -> None:
        self.probe, arrays = probe, reply.arrays
        self.request = Message()  # that asked for it, and that can be sent again to trace a step
        claimed = reply.fields.get("steps_past_the_end")
        self.steps_past_the_end = claimed if type(claimed) is int and 0 < claimed < 2**31 else 0
        shown = claimed_array(arrays, "table", np.float64, probe.world.shape)
        self.first = as_held(shown, shown, probe.world)

        follower = _Follower(probe, claimed_array(arrays, "actions", np.uint8).tolist())
        conditions = in_lists(probe.conditions)
        if probe.episodes:
            lengths = claimed_array(arrays, "lengths", np.int64)
            _follow_episodes(follower, conditions, lengths.tolist(), probe.steps)
        else:
            play(follower, follower, conditions, START, len(conditions.starts), probe.steps)
        steps = len(follower.steps)
        self.choices = Choices(*map(np.array, zip(*follower.choices, strict=True)))
        columns = map(np.array, zip(*follower.steps, strict=True))
        self.states, self.actions, self.rewards, self.next_states, *others = columns
        self.next_action_sets, self.next_actions, self.alphas, self.epsilons = others
        self.steps = np.arange(steps)
        self.acted: Mask = claimed_array(arrays, "acted", np.bool_, self.choices.step.shape) != 0
        self.updated: Mask = claimed_array(arrays, "updated", np.bool_, (steps,)) != 0
        self.is_first: Mask = self.states != np.roll(self.next_states, 1)  # of an episode
        self.is_cut: Mask = np.zeros(steps, np.bool_)  # the last of an episode that had not ended
        if probe.episodes:
            self._part_episodes(lengths)

        counts = claimed_array(arrays, "change_counts", np.uint8, (steps,))
        changes = (int(counts.sum()),)
        self.changed_at: Ints = np.repeat(self.steps, counts)
        self.changed_cells: Ints = claimed_array(arrays, "cells", np.int64, changes)
        self.changed_to: Floats = claimed_array(arrays, "values", np.float64, changes)
        if ((self.changed_cells < 0) | (self.changed_cells >= self.first.size)).any():
            raise BadTrace("it changed an entry outside the table")

        # One sorted list of (cell, time) holds every value that each cell ever had.
        cells = np.concatenate([np.arange(self.first.size), self.changed_cells])
        times = np.concatenate([np.zeros(self.first.size, np.int64), self.changed_at + 1])
        keys = cells * (steps + 1) + times
        order = np.argsort(keys, kind="stable")
        self._keys = keys[order]
        self._values = np.concatenate([self.first.ravel(), self.changed_to])[order]

        # `act` is not to blame where `update` has left it no numbers to compare.
        rows = self.rows(self.choices.state, self.choices.step)
        comparable = (np.isfinite(rows) | ~probe.world.legal[self.choices.state]).all(axis=1)
        self.act_at_fault = ~self.acted & comparable

    def _part_episodes(self, lengths: Ints) -> None:
        """Mark where a student's own loop began and left episodes, and which action came next."""
        is_last = np.isin(self.steps + 1, lengths.cumsum())
        self.is_first = np.roll(is_last, 1)
        self.is_cut = is_last & (self.next_action_sets != 0)
        self.next_actions = np.where(is_last, NO_ACTION, np.roll(self.actions, -1))

    def without_choices(self, ignored: Mask) -> "History":
        """Return a copy in which these calls of `act` are not judged."""
        other = copy.copy(self)
        other.acted, other.act_at_fault = self.acted & ~ignored, self.act_at_fault & ~ignored
        return other

    def values(self, cells: Ints, before_step: Ints) -> Floats:
        keys = cells * (len(self.steps) + 1) + before_step
        return self._values[np.searchsorted(self._keys, keys, side="right") - 1]

    def rows(self, states: Ints, before_step: Ints) -> Floats:
        n_actions = self.first.shape[1]
        return self.values(states[:, None] * n_actions + np.arange(n_actions), before_step[:, None])
