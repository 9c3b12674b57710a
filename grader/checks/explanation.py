"""The best account that can be given of a wrong update, and what it costs."""

from dataclasses import dataclass

import numpy as np

from grader.checks.diagnosis import Diagnosis
from grader.checks.faults import Fault
from grader.checks.formulas import COST_OF_A_SITUATION, recover, right_formula
from grader.checks.liberties import Follows
from grader.checks.misplaced import SHARED_ROWS, misplaced, shares_rows
from grader.checks.rules import Rule
from grader.checks.transitions import MOSTLY, Transitions
from grader.checks.update_findings import Explainer, picks_its_own_action
from reference.mdp import Mask

COST_OF_A_WRONG_FUTURE = 0.5
LITTLE = 0.1  # as a gamma, or an epsilon
ENOUGH_UPDATES = 30  # of one kind, all right, to show that the kind is
OFTEN_OTHERWISE = 0.2  # at an epsilon from 0.3 up, over a third of draws differ from the last


@dataclass(frozen=True)
class Explanation:
    faults: list[Fault]
    cost: float | None  # as a share of the check; None unless it accounts for every update
    rule: Rule | None = None  # that gives every update
    follows: Follows | None = None
    is_misplaced: bool = False

    @classmethod
    def by(cls, rule: Rule, faults: list[Fault], cost: float) -> "Explanation":
        return cls(faults, cost, rule, lambda run: run.explained_by(rule))

    def and_at_first_moves(self, fault: Fault, cost: float) -> "Explanation":
        """This, which is of the later moves, with a fault that is not in any rule."""
        later = self.follows
        return Explanation(
            [fault, *self.faults],
            None if self.cost is None else self.cost + cost,
            follows=later and (lambda run: later(run) | run.is_first),
        )


def explain(say: Explainer, diagnosis: Diagnosis, n_states: int) -> Explanation:
    """By known mistakes or the student's own formula, if one of those gives every update."""
    updates = say.updates
    if diagnosis.unexplained and (spoils := updates.spoils_an_entry).any():
        return _of_a_spoilt_table(say, spoils)
    has_strays = (updates.stray >= 0).any()
    formula = None if has_strays else recover(updates, say.algorithm, say.accepted.rule)
    known_cost = sum(mistake.cost for mistake in diagnosis.mistakes)
    if not diagnosis.unexplained:
        return Explanation.by(diagnosis.rule, say.mistakes(diagnosis, formula), known_cost)
    if formula and formula.differs_from(right := right_formula(updates)):
        return Explanation.by(formula.rule, [say.formula(formula)], formula.cost(right))
    rest = _of_the_rest(say, diagnosis, n_states)
    faults = [*say.mistakes(diagnosis, None), *rest.faults]
    total = None if rest.cost is None else known_cost + rest.cost
    return Explanation(faults, total, None, rest.follows, rest.is_misplaced)


def _of_a_spoilt_table(say: Explainer, spoils: Mask) -> Explanation:
    """An infinity spreads, and hides whether the rest is right. Only finite updates show that."""
    right = say.accepted.explained[np.isfinite(say.updates.found)]
    is_right_otherwise = len(right) >= ENOUGH_UPDATES and right.all()
    return Explanation(
        [say.not_finite(spoils)], COST_OF_A_WRONG_FUTURE if is_right_otherwise else 1
    )


def _of_the_rest(say: Explainer, diagnosis: Diagnosis, n_states: int) -> Explanation:
    """The updates that known mistakes leave over, by what they have in common."""
    updates, rule, wrong = say.updates, diagnosis.rule, ~diagnosis.explained
    strays = wrong & (updates.stray >= 0)

    def by_any_next_action(run: Transitions) -> Mask:
        return run.explained_by(rule) | run.fits_some_next_action(rule)

    if mistake := misplaced(updates, wrong, n_states):
        return Explanation([say.mistake(mistake, strays)], mistake.cost, is_misplaced=True)
    if shares_rows(updates):
        return Explanation([say.mistake(SHARED_ROWS, strays)], SHARED_ROWS.cost)
    if strays.any():
        return Explanation([say.unexplained(wrong)], None)
    if fault := say.in_one_situation(wrong):
        return Explanation([fault], COST_OF_A_SITUATION)
    if by_any_next_action(updates).all():
        explores = _is_a_draw(updates, wrong) and _rises_with_epsilon(updates, wrong)
        mistake = picks_its_own_action(say.algorithm, explores)
        return Explanation([say.mistake(mistake, wrong)], mistake.cost, follows=by_any_next_action)
    shows = wrong & (updates.gamma > LITTLE)  # in which the future can be read off
    can_tell = shows.any() and not diagnosis.mistakes
    if can_tell and (_is_right_at_the_end(updates, wrong) or _takes_another_value(updates, shows)):
        return Explanation([say.wrong_future(shows)], COST_OF_A_WRONG_FUTURE)
    return Explanation([say.unexplained(wrong)], None)


def _is_right_at_the_end(updates: Transitions, wrong: Mask) -> bool:
    """Whether the updates that have no future show that the rest of the formula is right."""
    ends = updates.next_actions == 0
    return bool((ends & (updates.old != 0)).sum() >= ENOUGH_UPDATES and not wrong[ends].any())


def _takes_another_value(updates: Transitions, wrong: Mask) -> bool:
    """Whether the right formula gives these steps from a value of the table, or a whole number."""
    implied = updates.implied_future()[wrong]
    values = np.unique([*updates.found[np.isfinite(updates.found)], 0.0])
    above = np.searchsorted(values, implied).clip(0, len(values) - 1)
    options = [values[above], values[above - 1], implied.round()]
    is_known = np.isclose(options, implied, rtol=1e-6, atol=1e-9).any(axis=0)
    return bool(wrong.any() and is_known.mean() > MOSTLY)


def _is_a_draw(updates: Transitions, wrong: Mask) -> bool:
    """Whether one next state, with its values in one order, is read now rightly and now not."""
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
