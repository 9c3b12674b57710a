"""Fits the student's own formula to their updates, and writes it as a person would.

A formula is a short sum of products of `old`, `reward`, `future`, `alpha` and `gamma`.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grader.algorithms import Algorithm
from grader.checks import rules
from grader.checks.rules import Rule
from grader.checks.transitions import Transitions
from reference.algorithms import TEXTBOOK, Variant
from reference.mdp import Floats

VARIABLES = ("old", "reward", "future", "alpha", "gamma")
OLD, REWARD, FUTURE, ALPHA, GAMMA = range(5)
Powers = tuple[int, ...]  # of each variable
Polynomial = dict[Powers, float]  # each term's factor
UNCHANGED: Polynomial = {(1, 0, 0, 0, 0): 1.0}

_POWERS = np.array(
    sorted((p for p in itertools.product(range(3), repeat=5) if sum(p) <= 4), key=sum)
)
MOST_ROWS = 400
LARGEST_FITTED = 1e7  # beyond it, the small terms of a runaway formula are lost to rounding
CLOSE_ENOUGH = 1e-6  # of a value's size; float32 arithmetic stays below it
ROWS_PER_TERM = 3  # with fewer, some sum of terms would fit anything
MOST_TERMS = 8
MOST_CONSTANTS = 4  # other than 1; with more, the terms only imitate some other variable


class Formula(NamedTuple):
    reader: Rule  # that reads the next-state value
    wrong_next_value: str  # that value in words, or empty if it is the right one
    usual: Polynomial
    situation: int = rules.NO_SITUATION
    exception: Polynomial | None = None  # the formula in that situation

    @property
    def rule(self) -> Rule:
        both = enumerate([self.usual, self.exception or {}])
        terms = [(where, f, *powers) for where, each in both for powers, f in each.items()]
        # A term worth 0 keeps a formula that is plain 0 from looking like no formula.
        rows = np.array([*terms, [0.0] * 7], np.float64)
        return self.reader._replace(terms=rows, situation=self.situation)

    def wrong_variables(self, right: Polynomial) -> list[int]:
        """Return which of old, reward and future the usual formula treats wrongly."""
        differing = {p for p in {*self.usual, *right} if self.usual.get(p) != right.get(p)}
        wrong = {v for v in (OLD, REWARD, FUTURE) if any(p[v] for p in differing)}
        if self.wrong_next_value and any(p[FUTURE] for p in self.usual):
            wrong.add(FUTURE)
        return sorted(wrong) or ([ALPHA] if differing else [])


def polynomial_of(rule: Rule, updates: Transitions, in_situation: bool = False) -> Polynomial:
    """Return the formula that `rule` computes. A gamma that is always 0 or 1 is folded in."""
    if len(rule.terms):
        terms = rule.terms[(rule.terms[:, 0] == in_situation) & (rule.terms[:, 1] != 0)]
        return {tuple(map(int, powers)): factor for _, factor, *powers in terms.tolist()}
    gamma = next((g for g in (0.0, 1.0) if (updates.gamma == g).all()), rule.gamma)
    of_future = {(0, 0, 1, 1, 0): gamma} if gamma in (0, 1) else {(0, 0, 1, 1, 1): 1.0}
    of_old = {(1, 0, 0, 0, 0): rule.keep, (1, 0, 0, 1, 0): -rule.subtract}
    terms_by_powers = {**of_old, (0, 1, 0, 1, 0): 1.0, **of_future}
    return {powers: factor for powers, factor in terms_by_powers.items() if factor}


def formula_of(rule: Rule, updates: Transitions, in_situation: bool = False) -> str:
    """Write the formula that `rule` computes, with any constant rate as its number."""
    alpha = "alpha" if np.isnan(rule.alpha) else f"{rule.alpha:g}"
    gamma = "gamma" if np.isnan(rule.gamma) else f"{rule.gamma:g}"
    names = (*VARIABLES[:ALPHA], alpha, "epsilon" if rule.gamma == rules.EPSILON else gamma)
    return written(polynomial_of(rule, updates, in_situation), names)


def variables_of(updates: Transitions, rule: Rule) -> Floats:
    """Return a column for each variable, as `rule` reads it. A one-term formula reads each."""
    reader = rule._replace(situation=rules.NO_SITUATION, stores=True, skips_self_loops=False)
    return np.column_stack(
        [updates.expected(Formula(reader, "", {tuple(one): 1.0}).rule) for one in np.eye(5)]
    )


def fitted_formulas(updates: Transitions, algorithm: Algorithm, right: Rule) -> Iterator[Formula]:
    """Yield formulas that fit a sample of the updates, the plainest first."""
    updates = updates.where(np.isfinite(updates.old))
    by_values: dict[bytes, tuple[Formula, Floats]] = {}
    for blank in _next_values(algorithm, right):
        values = variables_of(updates, blank.reader)
        by_values.setdefault(values.tobytes(), (blank, values))
    candidates = list(by_values.values())
    for situation in range(rules.LOWER_TARGET + 1):
        with_numbers = []  # a sum is also four times a mean, so such formulas come last
        # Only the right next-state value is tried in the rarer situations, which bounds the cost.
        for blank, values in candidates if situation <= rules.TERMINAL else candidates[:1]:
            formula = _fit(updates, blank._replace(situation=situation), values)
            if formula and {*map(abs, formula.usual.values())} <= {1}:
                yield formula
            elif formula:
                with_numbers.append(formula)
        yield from with_numbers
    if np.isnan(updates.epsilon).all() and "epsilon" in algorithm.parameters:
        yield from _at_an_unknown_epsilon(updates, algorithm, right)


def _next_values(algorithm: Algorithm, right: Rule) -> Iterator[Formula]:
    """Yield a formula with no terms for each value that `future` may stand for."""
    for variant in dict.fromkeys([right.variant, *algorithm.variants]):
        for clips_alpha in (right.clips_alpha, not right.clips_alpha):
            yield Formula(right._replace(variant=variant, clips_alpha=clips_alpha), "", {})
    for is_current, state in ((False, "the next state"), (True, "the state that was left")):
        for kind, words in rules.REDUCTIONS.items():
            if is_current and kind > rules.SUM:
                break
            for variant in (TEXTBOOK, Variant(whole_row_max=True)):
                reader = right._replace(
                    target=rules.Reduction(kind),
                    variant=variant,
                    looks_at_current_state=is_current,
                    uses_current_actions=is_current,
                )
                yield Formula(reader, words.format(state=state), {})


def _fit(updates: Transitions, blank: Formula, values: Floats) -> Formula | None:
    there = updates.in_situation(blank.rule)
    if blank.situation and (there.all() or not there.any()):
        return None
    if (usual := _fit_terms(values[~there], updates.found[~there])) is None:
        return None
    exception: Polynomial | None = UNCHANGED  # even where the old value is always 0
    if (updates.found != updates.old)[there].any():
        exception = _fit_terms(values[there], updates.found[there])
    return blank._replace(usual=usual, exception=exception if blank.situation else None)


def _at_an_unknown_epsilon(
    updates: Transitions, algorithm: Algorithm, right: Rule
) -> Iterator[Formula]:
    """Fit the steps that end an episode, where `future` is 0, and try each plain term for it."""
    values, ends = variables_of(updates.having(epsilon=0.0), right), updates.next_actions == 0
    if (others := _fit_terms(values[ends], updates.found[ends])) is None:
        return
    options = itertools.product(algorithm.variants, range(3), range(3), (1.0, -1.0))
    for variant, of_alpha, of_gamma, sign in options:
        terms = others | {(0, 0, 1, of_alpha, of_gamma): sign}
        yield Formula(right._replace(variant=variant), "", terms)


def _fit_terms(values: Floats, found: Floats) -> Polynomial | None:
    """Return a few terms that add up to `found`. `values` has a column for each variable."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(np.column_stack([values, found])).max(axis=1, initial=1.0)
    rows = np.flatnonzero(sizes < LARGEST_FITTED)
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    if len(rows) < ROWS_PER_TERM * 4:  # the right rule has four terms
        return None
    by_power = values[rows, :, None] ** np.arange(3)
    terms = by_power[:, np.arange(5), _POWERS].prod(axis=2) / sizes[rows, None]
    wanted = found[rows] / sizes[rows]
    chosen = _fewest_columns(terms, wanted)
    while chosen is not None:
        factors = np.linalg.lstsq(terms[:, chosen], wanted)[0].round(4)
        if factors.all():
            if len(chosen) > MOST_TERMS or len(set(np.abs(factors)) - {1}) > MOST_CONSTANTS:
                return None
            pairs = zip(_POWERS[chosen].tolist(), factors.tolist(), strict=True)
            return {tuple(powers): factor for powers, factor in pairs}
        chosen = [column for column, factor in zip(chosen, factors, strict=True) if factor]
    return None


def _fewest_columns(terms: Floats, wanted: Floats) -> list[int] | None:
    """Add the column that explains most of the remainder, until nothing remains."""
    lengths = np.linalg.norm(terms, axis=0)
    unused, left, chosen = terms / np.where(lengths > 0, lengths, 1), wanted.copy(), list[int]()
    if np.abs(wanted - unused @ np.linalg.lstsq(unused, wanted)[0]).max() > 10 * CLOSE_ENOUGH:
        return None  # not even all of them do, which is far quicker to see
    while np.abs(left).max() > CLOSE_ENOUGH:
        lengths = np.linalg.norm(unused, axis=0)
        gains = np.abs(left @ unused) / np.where(lengths > 1e-7, lengths, np.inf)
        if ROWS_PER_TERM * len(chosen) >= len(wanted) or not gains.any():
            return None
        column = int(np.argmax(gains >= gains.max() * (1 - 1e-6)))  # the simplest among equals
        direction = unused[:, column] / lengths[column]
        left -= direction * (direction @ left)
        unused -= np.outer(direction, direction @ unused)
        chosen.append(column)
    return chosen


def written(polynomial: Polynomial, numbers: Sequence[str] = VARIABLES) -> str:
    """Return text such as `old + alpha * (reward + gamma * future - old)`.

    `numbers` are written in place of the variables' names.
    """
    text = _joined(_parts(polynomial, (ALPHA, GAMMA))) or "0"
    for name, number in zip(VARIABLES, numbers, strict=True):
        text = text.replace(name, f"({number})" if number.startswith("-") else number)
    return text


def _parts(polynomial: Polynomial, factors: tuple[int, ...]) -> list[tuple[float, str]]:
    """Return the signed parts of the sum, with each of `factors` taken out of its terms."""
    if not factors:
        ordered = sorted(polynomial.items(), reverse=True)
        return [(factor, _product(powers, abs(factor))) for powers, factor in ordered]
    variable = factors[0]
    parts = _parts({p: f for p, f in polynomial.items() if not p[variable]}, factors[1:])
    divided = {
        (*p[:variable], p[variable] - 1, *p[variable + 1 :]): factor
        for p, factor in polynomial.items()
        if p[variable]
    }
    inner = _parts(divided, factors) if divided else []
    if len(inner) == 1:
        sign, text = inner[0]
        parts.append((sign, f"{VARIABLES[variable]} * {text}".removesuffix(" * 1")))
    elif inner:
        sign = max(sign for sign, _ in inner)
        inside = _joined([(own * sign, text) for own, text in inner])
        parts.append((sign, f"{VARIABLES[variable]} * ({inside})"))
    return parts


def _product(powers: Powers, factor: float) -> str:
    names = [name for name, power in zip(VARIABLES, powers, strict=True) for _ in range(power)]
    return " * ".join(names if factor == 1 and names else [f"{factor:g}", *names])


def _joined(parts: list[tuple[float, str]]) -> str:
    """Join the parts, with those that are subtracted last."""
    ordered = sorted(parts, key=lambda part: part[0] < 0)
    text = " ".join(f"{'-' if sign < 0 else '+'} {text}" for sign, text in ordered)
    return text.removeprefix("+ ") if text.startswith("+") else text.replace("- ", "-", 1)
