"""Every update of the probes, each with the part of the student's own table that it read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grader.checks.history import LARGEST_START, History
from grader.checks.rules import Rule, new_value
from reference.actions import legal_sets
from reference.jit import kernel
from reference.loop import Step
from reference.mdp import Floats, Ints, Mask

UNSEEN_START = 0.02  # the span of the handout's small start
ROUNDING = 2e-5  # of the values involved; float32 arithmetic stays below 1e-6


class Transitions(NamedTuple):
    """Arrays by update."""

    probe: Ints
    step: Ints
    state: Ints
    action: Ints
    next_state: Ints
    actions: Ints  # as bits
    next_actions: Ints
    next_action: Ints
    reward: Floats
    gamma: Floats
    alpha: Floats
    epsilon: Floats
    rows: Floats  # the state's row, then the next state's
    found: Floats
    tolerance: Floats
    stray: Ints  # another legal entry that changed in this step, or -1

    @property
    def old(self) -> Floats:
        return np.asarray(self.rows[np.arange(len(self.found)), 0, self.action])

    def expected(self, rule: Rule) -> Floats:
        values = np.empty(len(self.found))
        _apply(type(rule.target))(rule, self, values)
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
def _apply(rule: Rule, updates: Transitions, values: Floats) -> None:
    for i in range(len(values)):
        # In `rows[i]`, the state is 0 and the next state is 1.
        move = 0, updates.action[i], updates.reward[i], 1
        onward = updates.next_actions[i], updates.next_action[i]
        step = Step(*move, *onward, updates.alpha[i], updates.epsilon[i])
        values[i] = new_value(rule, updates.rows[i], step, updates.actions[i], updates.gamma[i])


def transitions_of(histories: Sequence[History]) -> Transitions:
    parts = [_transitions_of(index, history) for index, history in enumerate(histories)]
    return Transitions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def late_starting_values(history: History) -> Mask:
    """The changes by which a lazily filled table shows an entry's small starting value."""
    cells, at = history.changed_cells, history.changed_at
    n_actions = history.first.shape[1]
    state, action = np.divmod(cells, n_actions)
    in_view = (state == history.states[at]) | (state == history.next_states[at])
    elsewhere = (state != history.states[at]) | (action != history.actions[at])
    untouched = history.values(cells, at) == 0
    small = np.abs(history.changed_to) <= LARGEST_START
    return np.asarray(in_view & elsewhere & untouched & small)


def _transitions_of(index: int, history: History) -> Transitions:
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
    tolerance[old == 0] += 2 * np.abs(history.changed_to[late]).max(initial=0)
    tolerance[(old == 0) | (legal[:, 1] & (rows[:, 1] == 0)).any(axis=1)] += UNSEEN_START

    every_step = Transitions(
        np.full(len(steps), index),
        steps,
        history.states,
        history.actions,
        history.next_states,
        legal_sets(world)[history.states],
        history.next_action_sets,
        history.next_actions,
        history.rewards,
        np.full(len(steps), history.probe.gamma),
        history.alphas,
        history.epsilons,
        rows,
        found,
        tolerance,
        stray,
    )
    return Transitions._make(column[history.updated] for column in every_step)
