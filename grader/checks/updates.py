"""Every update of the probes, each with the part of the student's own table that it read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks.history import History, Indices
from grader.checks.replay import SMALL_START
from grader.checks.rules import Rule, Step, new_value
from reference.jit import kernel
from reference.run import moves_of
from reference.worlds import Table

Mask = NDArray[np.bool_]
UNSEEN_START = 0.02
ROUNDING = 2e-5  # of the values involved; float32 arithmetic stays below 1e-6


class Updates(NamedTuple):
    """Arrays by update."""

    probe: Indices
    step: Indices
    state: Indices
    action: Indices
    next_state: Indices
    actions: Indices  # as bits
    next_actions: Indices
    reward: Table
    gamma: Table
    alpha: Table
    rows: Table  # the state's row, then the next state's
    found: Table
    tolerance: Table
    stray: Indices  # another legal entry that changed in this step, or -1

    @property
    def old(self) -> Table:
        return np.asarray(self.rows[np.arange(len(self.found)), 0, self.action])

    def expected(self, rule: Rule) -> Table:
        values = np.empty(len(self.found))
        _apply(rule, self, values)
        return values

    def explained_by(self, rule: Rule) -> Mask:
        return self.value_fits(rule) & (self.stray < 0)

    def value_fits(self, rule: Rule) -> Mask:
        expected = self.expected(rule)
        if not rule.stores:
            return np.asarray(self.found == expected)
        with np.errstate(invalid="ignore"):
            low, high = expected - self.tolerance, expected + self.tolerance
            if rule.truncates:
                low, high = np.trunc(low), np.trunc(high)
            fits = (low <= self.found) & (self.found <= high) & np.isfinite(expected)
        if rule.truncates:
            fits &= self.found == np.trunc(self.found)
        return fits


@kernel
def _apply(rule: Rule, updates: Updates, values: Table) -> None:
    for i in range(len(values)):
        step = Step(
            0,
            updates.actions[i],
            updates.action[i],
            updates.reward[i],
            1,
            updates.next_actions[i],
            updates.gamma[i],
            updates.alpha[i],
        )
        values[i] = new_value(rule, updates.rows[i], step)


def updates_of(histories: Sequence[History]) -> Updates:
    parts = [_updates_of(index, history) for index, history in enumerate(histories)]
    return Updates(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def late_starting_values(history: History) -> Mask:
    """The changes by which a lazily filled table shows an entry's small starting value."""
    cells, at = history.changed_cells, history.changed_at
    n_actions = history.first.shape[1]
    state, action = np.divmod(cells, n_actions)
    in_view = (state == history.states[at]) | (state == history.next_states[at])
    elsewhere = (state != history.states[at]) | (action != history.actions[at])
    untouched = history.values(cells, at) == 0
    small = np.abs(history.changed_to) <= SMALL_START
    return np.asarray(in_view & elsewhere & untouched & small)


def _updates_of(index: int, history: History) -> Updates:
    world, steps = history.probe.world, history.steps
    cells = history.states * world.shape[1] + history.actions
    old, found = history.values(cells, steps), history.values(cells, steps + 1)
    # Other entries are read after the step: walls are marked, and rows made, before they are used.
    rows = np.stack([history.rows(s, steps + 1) for s in (history.states, history.next_states)], 1)
    rows[steps, 0, history.actions] = old
    stays = history.next_states == history.states
    rows[stays, 1] = rows[stays, 0]

    late = late_starting_values(history)
    is_stray = history.changed_cells != cells[history.changed_at]
    is_stray &= world.legal.ravel()[history.changed_cells] & ~late
    stray = np.full(len(steps), -1)
    stray[history.changed_at[is_stray]] = history.changed_cells[is_stray]

    legal = np.stack([world.legal[history.states], world.legal[history.next_states]], 1)
    size = np.abs(np.where(legal & np.isfinite(rows), rows, 0)).max(axis=(1, 2))
    tolerance = ROUNDING * (size + np.abs(history.rewards))
    # In a lazily filled table, a 0 may stand for a starting value that was never on show.
    tolerance += (old == 0) * 2 * np.abs(history.changed_to[late]).max(initial=0)
    tolerance += ((old == 0) | (legal[:, 1] & (rows[:, 1] == 0)).any(axis=1)) * UNSEEN_START

    sets = moves_of(world).sets
    every_step = Updates(
        np.full(len(steps), index),
        steps,
        history.states,
        history.actions,
        history.next_states,
        sets[history.states],
        sets[history.next_states],
        history.rewards,
        np.full(len(steps), history.probe.gamma),
        history.alphas,
        rows,
        found,
        tolerance,
        stray,
    )
    return Updates(*(column[history.updated] for column in every_step))
