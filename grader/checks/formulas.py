"""Recovers the student's own formula from their updates, or two where a situation parts them."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grader.algorithms import Algorithm
from grader.checks import futures, polynomial, rules
from grader.checks.polynomial import FUTURE, RIGHT, Polynomial
from grader.checks.rules import Rule
from grader.checks.transitions import Transitions
from reference.algorithms import TEXTBOOK, Variant
from reference.mdp import Floats

SITUATIONS = {
    rules.TERMINAL: "the move ends the episode",
    rules.FIRST_VISIT: "an entry is still 0, as at its first update",
    rules.SELF_LOOP: "the move stays in the same state",
    rules.NEGATIVE_ROW: "all of the next state's values are negative",
    rules.NEGATIVE_REWARD: "the reward is negative",
    rules.LOWER_TARGET: "the right rule would lower the value",
}
# As shares of the check. A formula that is wrong everywhere has more to relearn.
COST_OF_A_SITUATION, COST_OF_A_FORMULA, COST_PER_SLIP = 1 / 6, 0.2, 0.2
FAR_FROM_OVERFLOW = 1e60  # even in a product of four


class NamedFuture(NamedTuple):
    rule: Rule  # that reads it
    words: str
    is_right: bool = False


class Formula(NamedTuple):
    future: NamedFuture
    usual: Polynomial
    situation: int = rules.NO_SITUATION
    there: Polynomial | None = None

    @property
    def rule(self) -> Rule:
        both = enumerate([self.usual, self.there or {}])
        terms = [(where, f, *powers) for where, each in both for powers, f in each.items()]
        # One term of no worth keeps a formula that is plain 0 from looking like none.
        rows = np.array([*terms, [0.0] * 7], np.float64)
        return self.future.rule._replace(terms=rows, situation=self.situation)

    def slips(self, right: Polynomial) -> list[int]:
        """The variables, of old, reward and future, that the usual formula treats wrongly."""
        differing = {p for p in {*self.usual, *right} if self.usual.get(p) != right.get(p)}
        slips = [variable for variable in range(3) if any(p[variable] for p in differing)]
        if not self.future.is_right and any(p[FUTURE] for p in self.usual):
            slips = sorted({*slips, FUTURE})
        return [polynomial.ALPHA] if differing and not slips else slips

    def differs_from(self, right: Polynomial) -> bool:
        return bool(self.slips(right)) or self.situation != rules.NO_SITUATION

    def cost(self, right: Polynomial) -> float:
        slips = len(self.slips(right))
        return COST_OF_A_FORMULA + COST_PER_SLIP * slips if slips else COST_OF_A_SITUATION


def right_formula(updates: Transitions) -> Polynomial:
    """Where gamma is always 1, it leaves no trace."""
    if (updates.gamma == 1).all():
        return {(*powers[:-1], 0): factor for powers, factor in RIGHT.items()}
    return RIGHT


def recover(updates: Transitions, algorithm: Algorithm, accepted: Rule) -> Formula | None:
    """The plainest formula that reproduces every update whose numbers are finite."""
    updates = updates.where(np.isfinite(updates.old))
    by_values: dict[bytes, tuple[NamedFuture, Floats]] = {}
    for future in _futures(algorithm, accepted):
        values = _variables(updates, future.rule)
        by_values.setdefault(values.tobytes(), (future, values))
    candidates = list(by_values.values())
    first = None
    for situation in (rules.NO_SITUATION, *SITUATIONS):
        # The right future alone is tried in the rarer situations, which bounds the cost.
        for future, values in candidates if situation <= rules.TERMINAL else candidates[:1]:
            formula = _fit(updates, future, values, situation)
            # A sum is also four times a mean, so a formula with no numbers in it is preferred.
            if formula and {*map(abs, formula.usual.values())} <= {1}:
                return formula
            first = first or formula
        if first:
            return first
    if np.isnan(updates.epsilon).all() and "epsilon" in algorithm.parameters:
        return _at_an_own_epsilon(updates, algorithm, accepted)
    return None


def _at_an_own_epsilon(
    updates: Transitions, algorithm: Algorithm, accepted: Rule
) -> Formula | None:
    """The future then depends on an unknown, except at an episode's end, where it is 0.

    So those steps give the other terms, and each plain term is tried for the future's.
    """
    roughly, ends = _variables(updates.having(epsilon=0.0), accepted), updates.next_actions == 0
    if (others := polynomial.fit(roughly[ends], updates.found[ends])) is None:
        return None
    options = itertools.product(algorithm.variants, range(3), range(3), (1.0, -1.0))
    for variant, of_alpha, of_gamma, sign in options:
        future = NamedFuture(accepted._replace(variant=variant), algorithm.future, is_right=True)
        formula = Formula(future, others | {(0, 0, 1, of_alpha, of_gamma): sign})
        if _reproduces(formula, updates, roughly):
            return formula
    return None


def _fit(
    updates: Transitions, future: NamedFuture, values: Floats, situation: int
) -> Formula | None:
    there = updates.in_situation(future.rule._replace(situation=situation))
    if situation and (there.all() or not there.any()):
        return None
    if (usual := polynomial.fit(values[~there], updates.found[~there])) is None:
        return None
    exception: Polynomial | None = {(1, 0, 0, 0, 0): 1.0}  # plain `old`, even where that is 0
    if (updates.found != updates.old)[there].any():
        exception = polynomial.fit(values[there], updates.found[there])
    formula = Formula(future, usual, situation, exception if situation else None)
    return formula if _reproduces(formula, updates, values) else None


def _reproduces(formula: Formula, updates: Transitions, values: Floats) -> bool:
    """Near an overflow, the order in which factors are multiplied decides the result."""
    is_safe = np.abs(np.column_stack([values, updates.found])).max(axis=1) < FAR_FROM_OVERFLOW
    return bool(updates.value_fits(formula.rule)[is_safe].all())


def _variables(updates: Transitions, rule: Rule) -> Floats:
    """A column for each. The future and the rate are read off by formulas of one term."""
    future, alpha = (
        updates.expected(Formula(NamedFuture(rule, ""), {powers: 1.0}).rule)
        for powers in [(0, 0, 1, 0, 0), (0, 0, 0, 1, 0)]
    )
    return np.column_stack([updates.old, updates.reward, future, alpha, updates.gamma])


def _futures(algorithm: Algorithm, accepted: Rule) -> Iterator[NamedFuture]:
    variants = dict.fromkeys([accepted.variant, *algorithm.variants])
    for variant in variants:
        for clips_alpha in (accepted.clips_alpha, not accepted.clips_alpha):
            rule = accepted._replace(variant=variant, clips_alpha=clips_alpha)
            yield NamedFuture(rule, algorithm.future, is_right=True)
    for at_home in (False, True):
        state = "the state that was left" if at_home else "the next state"
        for kind, words in futures.IN_WORDS.items():
            if at_home and kind > futures.SUM:
                break
            for variant in (TEXTBOOK, Variant(whole_row_max=True)):
                rule = accepted._replace(
                    target=futures.Reduction(kind),
                    variant=variant,
                    looks_at_current_state=at_home,
                    uses_current_actions=at_home,
                )
                yield NamedFuture(rule, words.format(state=state))
