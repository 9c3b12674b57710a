"""The table of wrong choices of action: each one's code, cost, message, hint and test."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.checks.decisions import (
    Decisions,
    misses_depend_on,
    rate_fits,
    rate_groups,
    uneven_exploring,
)
from grader.findings import FindingCode
from reference.mdp import Floats, Mask

HABIT_DECISIONS, HABIT_SHARE = 20, 0.95  # a wrong move that is made this steadily is no exploring
HINTS: dict[FindingCode, str] = {
    "never-explores": "Follow your code with an epsilon of 1. Is a random move made, and used?",
    "never-exploits": "Follow your code with a small epsilon. When does it take the best action?",
    "inverted-epsilon": "Epsilon is the chance of exploring. Which branch does a small one take?",
    "fixed-epsilon": "Where does your chance of exploring come from? Use the one you are given.",
    "wrong-exploration-rate": (
        "Work out the exact chance that your code explores, for an epsilon such as 0.04 or 0.86."
    ),
    "uneven-exploration": (
        "Work out the chance that your random draw gives each legal action. NumPy's randint and "
        "integers leave out their upper bound, and random.randint includes it. A draw in two "
        "stages favours the actions of the smaller groups."
    ),
    "act-changes-table": (
        "q[state] is the row itself, not a copy. Shuffling it or writing to it changes q."
    ),
    "not-greedy": (
        "When it does not explore, your code should pick the legal action of highest value, and an "
        "untried action is worth 0. Try it on the example. Check which state's values it reads, "
        "the direction of each comparison, and what a search starts from."
    ),
}


def _all(decisions: Decisions) -> Mask:
    return np.ones(len(decisions.call), np.bool_)


@dataclass(frozen=True)
class ChoiceMistake:
    code: FindingCode
    what: str
    costs: frozenset[str]  # parts of the check
    fits: Callable[[Decisions], Any] = lambda _: True
    rows: Callable[[Decisions], Mask] = _all  # the decisions that it applies to
    rate: Callable[[float], float] | None = None  # by epsilon, if that is all there is to it
    source: str | None = None  # what the tracer looks for, if the code does not say


_GREEDY, _RATE, _SPREAD = (frozenset({part}) for part in ("greedy", "rate", "spread"))

CHANGES_TABLE = ChoiceMistake(
    "act-changes-table",
    "`act` changes the table, which only the update may do. The update itself is right.",
    _GREEDY | {"legality"},
)

# Rates of exploring.


def _explores_at(rate: Callable[[float], float], decisions: Decisions) -> bool:
    groups = rate_groups(decisions)
    return bool(groups) and rate_fits(groups, rate, decisions.row.shape[1])


def _is_right(decisions: Decisions) -> bool:
    has_missed = bool(decisions.missed.any())
    return not len(decisions.call) or (has_missed and _explores_at(lambda e: e, decisions))


def _is_always(decisions: Decisions) -> bool:
    return _explores_at(lambda _: 1.0, decisions) and not uneven_exploring(decisions)


def _is_steady(decisions: Decisions) -> bool:
    """Return whether one epsilon accounts for all its misses, in some way of exploring."""
    groups = rate_groups(decisions)
    for over_all in (True, False) if groups else ():
        at_one = sum(group.decisions * group.miss_share(1, over_all) for group in groups)
        steady = min(1.0, decisions.missed.sum() / at_one)
        if _explores_at(lambda _: steady, decisions):  # noqa: B023
            return True
    return False


def _is_shifted_by_its_spread(decisions: Decisions) -> bool:
    """Return whether an action that is never explored accounts for the wrong rate."""
    return not decisions.missed[decisions.epsilon == 0].any() and bool(uneven_exploring(decisions))


def _unless_zero(mistake: ChoiceMistake) -> ChoiceMistake:
    """Return the mistake for code that turns exploring off with a flag, and so is right at 0."""
    what = f"{mistake.what.removesuffix('.')}, unless epsilon is 0."

    def fits(decisions: Decisions) -> Any:
        return mistake.fits(decisions.where(decisions.epsilon > 0))

    return ChoiceMistake(mistake.code, what, _RATE, fits, lambda decisions: decisions.epsilon > 0)


RIGHT_RATE = ChoiceMistake("wrong-exploration-rate", "", frozenset(), _is_right)
SHIFTED_RATE = replace(RIGHT_RATE, fits=_is_shifted_by_its_spread)
NEVER = ChoiceMistake(
    "never-explores",
    "`act` never explores.",
    _RATE | _SPREAD,
    lambda decisions: not decisions.missed.any(),
    rate=lambda _: 0.0,
)
ALWAYS_THE_SAME = replace(
    NEVER, what="`act` never explores. It kept to one move in each state, whatever epsilon was."
)
AT_FIRST_ALONE = replace(
    NEVER, what="`act` explores only at the first move of an episode.", rate=None
)
RATES_THAT_EXPLORE_AT_ZERO = [
    ChoiceMistake(
        "inverted-epsilon",
        "`act` explores with probability 1 - epsilon.",
        _RATE | _GREEDY,
        lambda decisions: _explores_at(lambda epsilon: 1 - epsilon, decisions),
        rate=lambda epsilon: 1 - epsilon,
    ),
    ChoiceMistake(
        "never-exploits",
        "`act` always chooses at random.",
        _RATE | _GREEDY,
        _is_always,
        rate=lambda _: 1.0,
    ),
]
_STEADY = ChoiceMistake(
    "fixed-epsilon", "`act` explores equally often at every epsilon.", _RATE, _is_steady
)
WRONG_RATES = [
    NEVER,
    *RATES_THAT_EXPLORE_AT_ZERO,
    *map(_unless_zero, RATES_THAT_EXPLORE_AT_ZERO),
    _STEADY,
    _unless_zero(_STEADY),
    replace(SHIFTED_RATE),  # a copy, which needs proof beside a wrong greedy choice
    ChoiceMistake(
        "wrong-exploration-rate",
        "`act` passes over the best action even when it is told not to explore.",
        _RATE,
        lambda decisions: _is_right(decisions.where(decisions.epsilon > 0)),
    ),
    ChoiceMistake(
        "wrong-exploration-rate", "`act` does not explore with probability epsilon.", _RATE
    ),
]
UNEVEN = ChoiceMistake(
    "uneven-exploration",
    "`act` does not give all actions the same chance when it explores.",
    _SPREAD,
)

# Wrong greedy choices. They show at an epsilon of 0.


def _wrong_at_zero(decisions: Decisions) -> Mask:
    return np.asarray(decisions.missed & (decisions.epsilon == 0))


def _on_rows(where: str, holds: Callable[[Floats], Any]) -> ChoiceMistake:
    def fits(decisions: Decisions) -> bool:
        wrong, there = _wrong_at_zero(decisions), holds(decisions.row)
        elsewhere = ((decisions.epsilon == 0) & ~there).sum()
        return bool(wrong.any() and there[wrong].all() and elsewhere >= HABIT_DECISIONS)

    what = f"`act` does not always pick the best action where {where}."
    return ChoiceMistake("not-greedy", what, _GREEDY, fits, lambda decisions: holds(decisions.row))


def _reads_the_old_row(decisions: Decisions) -> bool:
    fits = decisions.fits_old_row[_wrong_at_zero(decisions)]
    return bool(len(fits) >= HABIT_DECISIONS and fits.mean() >= HABIT_SHARE)


def _has_a_bad_habit(decisions: Decisions) -> bool:
    """Return whether on some row, at an epsilon of 0, it nearly always misses the best action."""
    greedy = decisions.where(decisions.epsilon == 0)
    counts, misses = np.bincount(greedy.situation), np.bincount(greedy.situation, greedy.missed)
    return bool(((counts >= HABIT_DECISIONS) & (misses >= HABIT_SHARE * counts)).any())


def _depends_on_the_row(decisions: Decisions) -> bool:
    greedy = decisions.where(decisions.epsilon == 0)
    return bool(greedy.missed.any()) and misses_depend_on(greedy.situation, greedy)


def _has_ties(rows: Floats) -> Mask:
    return np.asarray((rows == np.nanmax(rows, axis=1, keepdims=True)).sum(axis=1) > 1)


KINDS_OF_ROW = [
    _on_rows("several actions tie for it", _has_ties),
    _on_rows("the best value is 0", lambda rows: np.nanmax(rows, axis=1) == 0),
    _on_rows("all values are negative", lambda rows: np.nanmax(rows, axis=1) < 0),
    _on_rows("no value is positive", lambda rows: np.nanmax(rows, axis=1) <= 0),
    _on_rows("the values add up to 0", lambda rows: np.nansum(rows, axis=1) == 0),
    _on_rows("some value is 0", lambda rows: (rows == 0).any(axis=1)),
    _on_rows("the values add up to 0 or less", lambda rows: np.nansum(rows, axis=1) <= 0),
]
OLD_ROW = ChoiceMistake(
    "not-greedy",
    "`act` picks the best action of the state that it has just left, not of the one that it is in.",
    _GREEDY,
    _reads_the_old_row,
    source="old row",
)
REPEATS_ITS_MOVE = ChoiceMistake(
    "not-greedy",
    "`act` plays an episode's first action again at every step. A new choice never replaces it.",
    _GREEDY | _RATE,
    lambda decisions: len(decisions.call) >= HABIT_DECISIONS and decisions.is_repeat.all(),
    source="stale move",
)
SOME_ROWS = ChoiceMistake(
    "not-greedy", "`act` does not always pick the best action.", _GREEDY, _depends_on_the_row
)
ANY_ROW = [
    ChoiceMistake("not-greedy", "`act` does not pick the best action.", _GREEDY, _has_a_bad_habit),
    SOME_ROWS,
]


def seldom_greedy(share: float) -> ChoiceMistake:
    """Return the mistake of code that chooses its own epsilon, and keeps it too high."""
    what = f"`act` takes the best action only {share:.0%} of the time, even late in a long run."
    return ChoiceMistake("not-greedy", what, _RATE | _GREEDY)


def only_at_first_moves(mistake: ChoiceMistake) -> ChoiceMistake:
    """Return the same mistake at first moves only, which costs one part of the check."""
    if mistake.code == "fixed-epsilon":  # first moves are too few to show the shape of a rate
        mistake = WRONG_RATES[-1]
    what = f"At the first move of an episode, {mistake.what} All later moves are chosen correctly."
    return replace(mistake, what=what, costs=frozenset({min(mistake.costs)}), rate=None)
