"""A probe's trace, checked for form and laid out step by step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.checks.probes import Probe
from grader.guest.play.interpreted import in_lists
from grader.guest.play.probe import ACT_FAILED, UPDATE_FAILED
from reference.loop import Position, play
from reference.worlds import Table, World

Indices = NDArray[np.int64]
WALL = -1e6  # a starting value this low is a mark, not an estimate


class BadTrace(Exception):
    """What the sandbox sent cannot have come from the trial loop."""


def claimed_array(
    arrays: Mapping[str, NDArray[Any]], name: str, dtype: type, shape: tuple[int, ...] | None = None
) -> NDArray[Any]:
    """The array called `name`, if it has the right type and shape (by default, any length)."""
    array = arrays.get(name)
    if array is None or array.dtype != dtype or array.shape != (shape or (array.size,)):
        raise BadTrace(f"its {name} had the wrong form")
    return array


def as_held(table: Table, first: Table, world: World) -> Table:
    """A dict's `q` may show moves that it has not met yet as it shows walls. Those count as 0."""
    with np.errstate(invalid="ignore"):
        unmet = (
            world.legal & ~(first > WALL) & ((table == first) | np.isnan(table) & np.isnan(first))
        )
    return np.where(unmet, 0.0, table)


class _Follower:
    """Both the agent and the moves of the trial loop: it makes the claimed moves and logs them."""

    def __init__(self, probe: Probe, actions: list[int]) -> None:
        self.log: list[tuple[float, ...]] = []
        self._actions = iter(actions)
        self._legal = probe.world.legal.tolist()

    def legal(self, state: int) -> list[bool]:
        row: list[bool] = self._legal[state]
        return row

    def checked(self, state: int, action: int) -> int:
        if action >= len(self._legal[state]) or not self._legal[state][action]:
            raise BadTrace("it held an illegal move")
        return action

    def act(self, state: int, actions: list[bool], epsilon: float) -> int:
        self._epsilon = epsilon
        return next(self._actions)

    def update(
        self, state: int, action: int, reward: float, next_state: int, _: Any, alpha: float
    ) -> None:
        self.log.append((state, action, next_state, reward, alpha, self._epsilon))


class History:
    """Arrays by step. States, rewards and rates are the host's own; only actions are claimed."""

    def __init__(self, probe: Probe, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.probe = probe
        steps, shape = probe.steps, probe.world.shape
        shown = claimed_array(arrays, "table", np.float64, shape)
        self.first = as_held(shown, shown, probe.world)
        failures = claimed_array(arrays, "failures", np.uint8, (steps,))
        self.acted = (failures & ACT_FAILED) == 0
        self.updated = (failures & UPDATE_FAILED) == 0

        follower = _Follower(probe, claimed_array(arrays, "actions", np.uint8, (steps,)).tolist())
        course = in_lists(probe.course)
        play(follower, follower, course, Position(0, 0, 0), len(course.starts), bytearray(steps))
        log = np.array(follower.log).T
        self.states, self.actions, self.next_states = log[:3].astype(np.int64)
        self.rewards, self.alphas, self.epsilons = log[3:]
        self.steps = np.arange(steps)

        counts = claimed_array(arrays, "change_counts", np.uint8, (steps,))
        changes = (int(counts.sum()),)
        self.changed_at: Indices = np.repeat(self.steps, counts)
        self.changed_cells: Indices = claimed_array(arrays, "cells", np.int64, changes)
        self.changed_to: Table = claimed_array(arrays, "values", np.float64, changes)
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
        legal = probe.world.legal[self.states]
        comparable = (np.isfinite(self.rows(self.states, self.steps)) | ~legal).all(axis=1)
        self.act_at_fault = ~self.acted & comparable

    def values(self, cells: Indices, before_step: Indices) -> Table:
        keys = cells * (len(self.steps) + 1) + before_step
        return self._values[np.searchsorted(self._keys, keys, side="right") - 1]

    def rows(self, states: Indices, before_step: Indices) -> Table:
        n_actions = self.first.shape[1]
        return self.values(states[:, None] * n_actions + np.arange(n_actions), before_step[:, None])
