"""Every update of the probes, with the part of the student's own table that it read."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grader.checks.history import LARGEST_START, History
from grader.checks.rules import Rule, new_value
from reference.actions import legal_sets
from reference.algorithms import SARSA
from reference.jit import kernel
from reference.loop import Step
from reference.mdp import Floats, Ints, Mask

OWN = math.nan  # a rate that the student's code chooses
UNSEEN_START = 0.02  # the span of the handout's small start
FEWEST_DECIMALS = 3
NEAR_OVERFLOW = 1e60  # past it, the order in which four factors are multiplied decides the result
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
    epsilon: Floats  # either rate may be OWN
    rows: Floats  # the state's row, the next state's, and if asked for, each action's highest value
    found: Floats
    tolerance: Floats
    stray: Ints  # another legal entry that changed in this step, or -1
    stray_value: Floats  # what it changed to
    is_first: Mask  # of its episode
    is_last: Mask
    is_cut: Mask  # the last of an episode that had not ended
    first_state: Ints  # of its episode

    def where(self, mask: Mask | Ints) -> "Transitions":
        return Transitions._make(column[mask] for column in self)

    def having(self, **columns: float) -> "Transitions":
        full: dict[str, Any] = {name: np.full(len(self.found), v) for name, v in columns.items()}
        return self._replace(**full)

    @property
    def old(self) -> Floats:
        return np.asarray(self.rows[np.arange(len(self.found)), 0, self.action])

    @property
    def is_legal_next(self) -> Mask:
        """By update and action."""
        bits = self.next_actions[:, None] >> np.arange(self.rows.shape[2])
        return np.asarray(bits & 1 == 1)

    @property
    def largest_input(self) -> Floats:
        """The size of the old value or of a legal next-state value, whichever is larger."""
        read = np.column_stack([self.old, np.where(self.is_legal_next, self.rows[:, 1], 0)])
        return np.asarray(np.abs(read).max(axis=1))

    def expected(self, rule: Rule) -> Floats:
        for name in ("epsilon", "alpha"):
            if np.isnan(getattr(self, name)[:1]).any():
                return self._at_a_falling_rate(name, rule)
        values = np.empty(len(self.found))
        _apply(type(rule.target))(rule, self, values)
        return values

    def _at_a_falling_rate(self, name: str, rule: Rule) -> Floats:
        """Fit a rate that never rises. One that was free at each step would excuse any target."""
        low, high = (self.having(**{name: rate}).expected(rule) for rate in (0.0, 1.0))
        with np.errstate(all="ignore"):
            most = (self.found - low) / (high - low) + self.tolerance / np.abs(high - low) / 2
        most = np.nan_to_num(np.where(self.is_cut, 1.0, most), nan=1.0).clip(0, 1)
        # Alpha may fall with an entry's visits, and epsilon falls with time.
        entry = self.state * self.rows.shape[2] + self.action if name == "alpha" else 0
        groups = np.unique(self.probe + (entry << 16), return_inverse=True)[1]
        order = np.argsort(groups, kind="stable")
        rate = np.empty_like(most)
        rate[order] = np.minimum.accumulate((most - 2 * groups)[order]) + 2 * groups[order]
        return np.asarray(low + rate * (high - low))

    def implied_next_value(self) -> Floats:
        """Return the next-state value that was used, if the rest of the formula is right."""
        with np.errstate(all="ignore"):
            change = self.found - self.old - self.alpha * (self.reward - self.old)
            return np.asarray(change / (self.alpha * self.gamma))

    def in_situation(self, rule: Rule) -> Mask:
        one_there = np.array([[1.0, 1, 0, 0, 0, 0, 0]])
        return np.asarray(self.expected(rule._replace(terms=one_there)) == 1)

    def fits_some_next_action(self, rule: Rule) -> Mask:
        """Mark the updates that are right for some entry of the next state's row."""
        rule = rule._replace(target=SARSA)
        options = (self.having(next_action=action) for action in range(self.rows.shape[2]))
        return np.asarray(np.any([option.explained_by(rule) for option in options], axis=0))

    def explained_by(self, rule: Rule) -> Mask:
        return self.value_fits(rule) & (self.stray < 0)

    def value_fits(self, rule: Rule) -> Mask:
        expected = self.expected(rule)
        if not rule.stores:
            return np.asarray(self.found == expected)
        with np.errstate(invalid="ignore"):
            tolerance = self.tolerance
            if len(rule.terms):  # a fitted formula's products can far outgrow their factors
                tolerance = tolerance + ROUNDING * np.abs(expected)
            low, high = expected - tolerance, expected + tolerance
            if rule.truncates:
                low, high = np.trunc(low), np.trunc(high)
            fits = (low <= self.found) & (self.found <= high) & np.isfinite(expected)
        if rule.truncates:
            fits &= self.found == np.trunc(self.found)
        if len(rule.terms):
            fits |= ~(self.largest_input < NEAR_OVERFLOW)
        return fits


@kernel
def _apply(rule: Rule, updates: Transitions, values: Floats) -> None:
    for i in range(len(values)):
        # In `rows[i]`, the state is 0 and any other next state is 1.
        moves_on = updates.next_state[i] != updates.state[i]
        move = 0, updates.action[i], updates.reward[i], 1 if moves_on else 0
        onward = updates.next_actions[i], updates.next_action[i]
        step = Step(*move, *onward, updates.alpha[i], updates.epsilon[i])
        values[i] = new_value(rule, updates.rows[i], step, updates.actions[i], updates.gamma[i])


def without_cut_steps(updates: Transitions) -> Transitions:
    """Leave out the last step of each unfinished episode, where several updates are right."""
    return updates if updates.is_cut.all() else updates.where(~updates.is_cut)


def transitions_of(histories: Sequence[History], wide: bool = False) -> Transitions:
    """Collect every update. `wide` adds each action's highest value, which is slow to find."""
    parts = [_transitions_of(index, history, wide) for index, history in enumerate(histories)]
    return Transitions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def late_starting_values(history: History) -> Mask:
    """Mark the changes by which a lazily filled table shows an entry's small starting value."""
    cells, at = history.changed_cells, history.changed_at
    n_actions = history.first.shape[1]
    state, action = np.divmod(cells, n_actions)
    in_view = (state == history.states[at]) | (state == history.next_states[at])
    elsewhere = (state != history.states[at]) | (action != history.actions[at])
    untouched = history.values(cells, at) == 0
    small = np.abs(history.changed_to) <= LARGEST_START * history.probe.unit
    if history.probe.episodes:  # other courses allow any start, and a new row has it throughout
        is_alike = (np.diff(at) == 0) & (np.diff(state) == 0) & (np.diff(history.changed_to) == 0)
        small |= np.isin(history.changed_to, history.changed_to[1:][is_alike])
    return np.asarray(in_view & elsewhere & untouched & small)


def _transitions_of(index: int, history: History, wide: bool) -> Transitions:
    world, steps = history.probe.world, history.steps
    cells = history.states * world.shape[1] + history.actions
    old, found = history.values(cells, steps), history.values(cells, steps + 1)
    # Other entries are read after the step: walls are marked, and rows made, before they are used.
    rows = np.stack([history.rows(s, steps + 1) for s in (history.states, history.next_states)], 1)
    rows[steps, 0, history.actions] = old
    # Where rows are one and the same list, the next state's was read before it changed too.
    twin = history.values(history.next_states * world.shape[1] + history.actions, steps)
    is_twin = (twin == old) & (rows[steps, 1, history.actions] == found)
    rows[steps[is_twin], 1, history.actions[is_twin]] = old[is_twin]
    stays = history.next_states == history.states
    rows[stays, 1] = rows[stays, 0]

    late = late_starting_values(history)
    is_stray = history.changed_cells != cells[history.changed_at]
    is_used = world.legal.ravel()[history.changed_cells]
    if history.probe.episodes:  # a loop may still be in the last episode's terminal state
        row, at = history.changed_cells // world.shape[1], history.changed_at
        is_used |= (
            history.is_first[at] & (row != history.next_states[at]) & (history.changed_to != 0)
        )
    is_stray &= is_used & ~late
    stray, stray_value = np.full(len(steps), -1), np.zeros(len(steps))
    stray[history.changed_at[is_stray]] = history.changed_cells[is_stray]
    stray_value[history.changed_at[is_stray]] = history.changed_to[is_stray]

    legal = np.stack([world.legal[history.states], world.legal[history.next_states]], 1)
    size = np.abs(np.where(legal & np.isfinite(rows), rows, 0)).max(axis=(1, 2))
    tolerance = ROUNDING * (size + np.abs(history.rewards))
    if (found.round(FEWEST_DECIMALS - 1) != found).any():  # code may round what it stores
        kept = (10.0**-n for n in range(FEWEST_DECIMALS, 7) if (found.round(n) == found).all())
        tolerance += 0.51 * next(kept, 0.0)
    # In a lazily filled table, a 0 may stand for a starting value that was never on show.
    tolerance[old == 0] += 2 * np.abs(history.changed_to[late]).max(initial=0)
    tolerance[(old == 0) | (legal[:, 1] & (rows[:, 1] == 0)).any(axis=1)] += (
        UNSEEN_START * history.probe.unit
    )

    if wide:
        rows = np.concatenate([rows, _column_maxima(history)[:, None]], axis=1)
    starts = np.maximum.accumulate(np.where(history.is_first, steps, 0))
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
        stray_value,
        history.is_first,
        np.roll(history.is_first, -1),
        history.is_cut,
        history.states[starts],
    )
    # What a loop writes after an episode's end is recorded with the next episode's first step.
    is_mixed_up = history.is_first & (steps > 0) & (history.steps_past_the_end > 0)
    return every_step.where(history.updated & ~is_mixed_up)


def _column_maxima(history: History) -> Floats:
    """Return each action's highest value before each step."""
    table, maxima = history.first.copy(), []
    bounds = np.searchsorted(history.changed_at, np.arange(len(history.steps) + 1))
    for begin, end in itertools.pairwise(bounds):
        maxima.append(table.max(axis=0))
        table.flat[history.changed_cells[begin:end]] = history.changed_to[begin:end]
    return np.array(maxima)
