"""The search for the simplest hypothesis that explains every update.

A hypothesis is an accepted rule with some mistakes from the table in `mistakes.py`. The search
goes through kinds of mistake, the simplest first. Of each kind it keeps the hypothesis that
explains the most updates, and it stops as soon as none is left to explain.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from grader.algorithms import Algorithm, Fit, Mistake
from grader.checks import mistakes as table
from grader.checks.formulas import fitted_formulas, polynomial_of
from grader.checks.rules import Rule
from grader.checks.transitions import Transitions
from reference.mdp import Ints, Mask

CONVINCING = 0.8  # known mistakes are named if they explain this share of the wrong updates
MOSTLY = 0.9  # the share of updates in which a pattern must hold to be taken as the rule
SAMPLE = 200  # updates on which a hypothesis is tried first
ENOUGH_UPDATES = 30  # of one kind, all right, to show that the kind is right
ORDINARY = 1e6  # from a larger value, a diverging formula may overflow in one step
LITTLE = 0.1  # as a gamma, or an epsilon
OFTEN_OTHERWISE = 0.2  # at an epsilon from 0.3 up, over a third of draws differ from the last


@dataclass(frozen=True)
class Hypothesis:
    right: Rule  # the accepted rule that it differs from
    mistakes: tuple[Mistake, ...] = ()

    @cached_property
    def rule(self) -> Rule:
        changes = (item for mistake in self.mistakes for item in mistake.change.items())
        return self.right._replace(**dict(changes))

    @property
    def fit(self) -> Fit:
        return min((mistake.fit for mistake in self.mistakes), default=Fit.EXACT)

    @property
    def cost(self) -> float:
        return sum(mistake.cost for mistake in self.mistakes)

    def plus(self, *mistakes: Mistake) -> "Hypothesis":
        return Hypothesis(self.right, (*self.mistakes, *mistakes))

    def without(self, mistake: Mistake) -> "Hypothesis":
        return Hypothesis(self.right, tuple(m for m in self.mistakes if m is not mistake))

    def explains(self, updates: Transitions) -> Mask:
        fits = updates.explained_by(self.rule)
        for mistake in self.mistakes:
            if mistake.covers:
                fits |= mistake.covers(updates, self.rule)
        return fits


def closest(updates: Transitions, hypotheses: Iterable[Hypothesis]) -> Hypothesis:
    """Return the first hypothesis that explains every update, or else the one with the most."""
    tried = []
    for hypothesis in hypotheses:
        if (explained := hypothesis.explains(updates)).all():
            return hypothesis
        tried.append((int(explained.sum()), hypothesis))
    return max(tried, key=lambda pair: pair[0])[1]


def with_fitted_rates(hypothesis: Hypothesis, updates: Transitions) -> Hypothesis:
    """Read each constant rate off the updates. Alpha comes first, since it needs no next state."""
    fitted = [mistake for mistake in hypothesis.mistakes if mistake.fitted]
    for mistake in sorted(fitted, key=lambda mistake: str(mistake.fitted)):
        rate = {str(mistake.fitted): _constant_rate(updates, hypothesis.rule, str(mistake.fitted))}
        hypothesis = hypothesis.without(mistake).plus(replace(mistake, change=rate, details=rate))
    return hypothesis


def _constant_rate(updates: Transitions, rule: Rule, name: str) -> float:
    """Return the rate that most updates imply. The new value is linear in each rate."""

    def having(value: float) -> Rule:
        change: dict[str, Any] = {name: value}
        return rule._replace(**change)

    at_zero, at_one = updates.expected(having(0.0)), updates.expected(having(1.0))
    implied = (updates.found - at_zero) / (at_one - at_zero)
    implied = implied[np.isfinite(implied) & (np.abs(at_one - at_zero) > 0.5)]
    if not len(implied):
        return float(getattr(rule, name))
    rounded, counts = np.unique(implied.round(3), return_counts=True)
    commonest = np.median(implied[implied.round(3) == rounded[counts.argmax()]])
    # Truncation blurs each update's value, so round numbers near the middle are tried too.
    guesses = (round(commonest, 6), *(round(np.median(implied), digits) for digits in (2, 1)))
    return max(map(float, guesses), key=lambda guess: updates.explained_by(having(guess)).sum())


@dataclass(frozen=True)
class Search:
    algorithm: Algorithm
    accepted: Sequence[Rule]
    known: Sequence[Mistake]
    n_states: int

    def __call__(self, updates: Transitions, right: Hypothesis) -> Hypothesis:
        """Return a hypothesis that explains every update. `right` is the closest accepted rule."""
        # Each kind of hypothesis, with the share of the remaining updates that it must explain.
        kinds: list[tuple[Callable[[Transitions, Hypothesis], Iterable[Hypothesis]], float]] = [
            (self._masking, 0.0),
            (partial(self._known, 0), 0.0),
            (partial(self._known, 1), CONVINCING),
            (partial(self._known, 2), CONVINCING),
            (self._formulas, 1.0),
            (self._inexact, 1.0),
        ]
        best = right
        for kind, needed in kinds:
            for mistake in best.mistakes:  # what it covers would mislead any later fit
                if mistake.covers:
                    updates = updates.where(~mistake.covers(updates, best.rule))
            left = int((~best.explains(updates)).sum())
            if not left:
                break
            leader = closest(updates, itertools.chain([best], kind(updates, best)))
            if (~leader.explains(updates)).sum() <= (1 - needed) * left:
                best = leader
        return best

    def _masking(self, updates: Transitions, best: Hypothesis) -> Iterator[Hypothesis]:
        """Yield the first mistake, if any, that would hide whether the formula is right."""
        found = _masking_mistakes(updates, ~best.explains(updates), self.n_states)
        return map(best.plus, itertools.islice(found, 1))

    def _known(self, count: int, updates: Transitions, best: Hypothesis) -> Iterator[Hypothesis]:
        """Yield each accepted rule with so many known mistakes, if it does well on a sample."""
        total = len(updates.found)
        sample = updates.where(np.arange(total) % (total // SAMPLE + 1) == 0)
        to_beat = (~best.explains(sample)).sum() // 2
        for mistakes in itertools.combinations(self.known, count):
            changed = [name for mistake in mistakes for name in mistake.change]
            # A wrong target with a constant epsilon is one wrong next-state value, and not two.
            changed += ["target" for mistake in mistakes if mistake.fitted == "epsilon"]
            for rule in self.accepted if len(changed) == len(set(changed)) else ():
                hypothesis = Hypothesis(rule, (*_inexact_part(best), *mistakes))
                if (~with_fitted_rates(hypothesis, sample).explains(sample)).sum() <= to_beat:
                    yield with_fitted_rates(hypothesis, updates)

    def _formulas(self, updates: Transitions, best: Hypothesis) -> Iterator[Hypothesis]:
        if (updates.stray >= 0).any():
            return
        right = polynomial_of(best.right, updates)
        for formula in fitted_formulas(updates, self.algorithm, best.right):
            if mistake := table.of_formula(formula, right, self.algorithm):
                yield Hypothesis(best.right, (*_inexact_part(best), mistake))

    def _inexact(self, updates: Transitions, best: Hypothesis) -> Iterator[Hypothesis]:
        """Yield what the remaining updates have in common. The last hypothesis covers them all."""
        wrong, rule = ~best.explains(updates), best.rule
        strays = updates.stray[wrong] >= 0
        if strays.mean() > 0.5:
            yield from map(best.plus, table.CHANGES_OTHER_ENTRIES)
        if not strays.any():
            for mistake in table.IN_ONE_SITUATION:
                if mistake.covers and not mistake.covers(updates, rule).all():
                    yield best.plus(mistake)
            yield best.plus(table.SKIPS_SOME)
            # One wrong next-state value is one mistake, even if known ones fit part of it.
            kept = (m for m in best.mistakes if not {"target", "floor"} & m.change.keys())
            base = Hypothesis(best.right, tuple(kept))
            wrong = ~base.explains(updates)
            by_epsilon = _is_a_draw(updates, wrong) and _rises_with_epsilon(updates, wrong)
            yield base.plus(table.reads_another_action(self.algorithm, by_epsilon))
            if base.mistakes == _inexact_part(base) and _has_the_right_formula(updates, wrong):
                yield base.plus(table.wrong_next_state_value(self.algorithm))
        yield best.plus(table.unexplained(self.algorithm))


def _inexact_part(hypothesis: Hypothesis) -> tuple[Mistake, ...]:
    return tuple(mistake for mistake in hypothesis.mistakes if mistake.covers)


def _masking_mistakes(updates: Transitions, wrong: Mask, n_states: int) -> Iterator[Mistake]:
    """Yield the mistakes of where a value goes, and of infinite values, that the updates show."""
    strays = updates.stray >= 0
    moved = strays & (updates.found == updates.old)  # to another entry, in place of their own
    row, column = np.divmod(updates.stray, updates.rows.shape[2])
    at_an_edge = updates.is_first | updates.is_last
    is_moved_at_first = moved.sum() > strays.sum() / 2 and updates.is_first[strays].all()
    is_emptied = strays.any() and not updates.stray_value[strays].any()
    if is_moved_at_first and not is_emptied and not updates.is_first.all():
        is_own_row = (row == updates.state)[moved].all()
        yield table.FORGETS_FIRST_ACTION if is_own_row else table.FORGETS_FIRST_STATE
    if (spoils := ~np.isfinite(updates.found) & (updates.largest_input < ORDINARY)).any():
        finite = np.isfinite(updates.found)
        shows_the_rest = finite.sum() >= ENOUGH_UPDATES and not wrong[finite].any()
        mistake = table.STORES_INFINITY if shows_the_rest else table.STORES_INFINITY_THROUGHOUT
        yield mistake.having(value=updates.found[spoils.argmax()])
    if strays.sum() > updates.is_first.sum() / 2 and at_an_edge[strays].all():
        # A backward pass at the end of an episode changes entries too, but it keeps their values.
        kept = np.abs(updates.stray_value[strays]).mean() / np.abs(updates.found).mean()
        if is_emptied or kept < 0.5:
            yield table.TABLE_MADE_ANEW.having(how="emptied" if is_emptied else "made anew")
    if moved.sum() >= 0.3 * wrong.sum():
        if (row == updates.first_state)[moved].mean() > MOSTLY:
            yield table.STATE_NOT_ADVANCED
        for which, rows, columns in _other_entries(updates, n_states):
            if ((row == rows) & (column == columns))[moved].mean() > MOSTLY:
                yield table.WRONG_ENTRY.having(which=which)
        if (row == updates.state)[moved].mean() > MOSTLY:
            yield table.WRONG_ENTRY.having(which="its action is not the one that was taken")
        if (column == updates.action)[moved].mean() > MOSTLY:
            yield table.WRONG_ENTRY.having(which="its state is not the one that was left")
    if (strays & (row != updates.state) & (column == updates.action)).mean() > 0.5:
        yield table.SHARED_ROWS


def _other_entries(updates: Transitions, n_states: int) -> Iterator[tuple[str, Ints, Ints]]:
    state, action, n_actions = updates.state, updates.action, updates.rows.shape[2]
    for sign in (1, -1):
        shifted_state, shifted_action = (state + sign) % n_states, (action + sign) % n_actions
        yield "its state is off by one", shifted_state, action
        yield "its action is off by one", state, shifted_action
        yield "its state and action are off by one", shifted_state, shifted_action
    yield "its state and action are swapped", action, state
    best, next_best = np.nan_to_num(updates.rows[:, :2]).argmax(axis=2).T
    rows = {"this": state, "the next": updates.next_state, "the previous": np.roll(state, 1)}
    columns = {
        "this move's action": action,
        "the next action": np.roll(action, -1),
        "the previous action": np.roll(action, 1),
        "this state's best action": best,
        "the next state's best action": next_best,
    } | {f"action {fixed}": np.full(len(action), fixed) for fixed in range(n_actions)}
    for which, row in rows.items():
        for name, column in columns.items():
            yield f"that of {which} state and {name}", row, column


def _has_the_right_formula(updates: Transitions, wrong: Mask) -> bool:
    """Return whether the updates show that only the next-state value is wrong.

    They do if all those that end an episode are right, or if the value that was used is one that
    the table has held, or a whole number.
    """
    if not (readable := wrong & (updates.gamma > LITTLE)).any():
        return False
    ends = updates.next_actions == 0
    if (ends & (updates.old != 0)).sum() >= ENOUGH_UPDATES and not wrong[ends].any():
        return True
    implied = updates.implied_next_value()[readable]
    values = np.unique([*updates.found[np.isfinite(updates.found)], 0.0])
    above = np.searchsorted(values, implied).clip(0, len(values) - 1)
    options = [values[above], values[above - 1], implied.round()]
    return bool(np.isclose(options, implied, rtol=1e-6, atol=1e-9).any(axis=0).mean() > MOSTLY)


def _is_a_draw(updates: Transitions, wrong: Mask) -> bool:
    """Return whether one next state, with its values in one order, is sometimes read rightly."""
    order_of_values = np.argsort(updates.rows[:, 1], axis=1, kind="stable")
    situations = np.column_stack([updates.probe, updates.next_state, order_of_values])
    situation = np.unique(situations, axis=0, return_inverse=True)[1].ravel()
    # An untried action may be missing from a dict, which the row does not show.
    all_tried = ~(updates.is_legal_next & (updates.rows[:, 1] == 0)).any(axis=1)
    steps = np.flatnonzero(np.isin(situation, situation[wrong]) & all_tried)
    steps = steps[np.argsort(situation[steps], kind="stable")]
    differs = np.diff(wrong[steps])[np.diff(situation[steps]) == 0]
    return len(differs) > 0 and bool(differs.mean() > OFTEN_OTHERWISE)


def _rises_with_epsilon(updates: Transitions, wrong: Mask) -> bool:
    is_low = updates.epsilon < LITTLE
    return not is_low.any() or bool(np.mean(wrong[is_low]) < np.mean(wrong[~is_low]) / 3)
