"""Tells a wrong coin from a wrong greedy choice, in decisions whose epsilon is known."""

from collections.abc import Callable

import numpy as np

from grader.checks.decisions import (
    Decisions,
    misses_depend_on,
    rate_fits,
    rate_groups,
    uneven_exploring,
)
from grader.checks.exploration_findings import ALWAYS_THE_SAME, Problem, Teller
from reference.mdp import Floats, Mask

HABIT_DECISIONS, HABIT_SHARE = 20, 0.95  # a wrong move made this steadily is no exploring
_UNLESS_ZERO = ", unless epsilon is 0"
_NOT_ALWAYS_BEST = "does not always pick the best action"

# Rows on which a greedy choice tends to go wrong while it is right on all others.
_KINDS_OF_ROW: dict[str, Callable[[Floats], Mask]] = {
    "where the best value is 0": lambda rows: np.nanmax(rows, axis=1) == 0,
    "where all values are negative": lambda rows: np.nanmax(rows, axis=1) < 0,
    "where no value is positive": lambda rows: np.nanmax(rows, axis=1) <= 0,
    "where some value is 0": lambda rows: np.asarray((rows == 0).any(axis=1)),
    "where the values add up to 0 or less": lambda rows: np.nansum(rows, axis=1) <= 0,
}


def problems_of(decisions: Decisions, say: Teller) -> list[Problem]:
    if not decisions.missed.any():
        return [say.of_rate("never-explores", "never explores", decisions, {"rate", "spread"})]
    uneven = unevenness(decisions, say)
    if explores_as_told(decisions):
        return uneven
    if of_old_row := _reads_the_old_row(decisions, say):
        return [of_old_row]
    if coin := _known_coin(decisions, say, {"rate", "greed"}, bool(uneven)):
        return [coin, *uneven]
    if of_greed := _wrong_greedy_choice(decisions, say):
        return of_greed
    # Where exploring is switched off by a flag, an epsilon of 0 may work while no other does.
    switched_on = decisions.where(decisions.epsilon > 0)
    if coin := _known_coin(switched_on, say, {"rate"}, bool(uneven), _UNLESS_ZERO):
        return [coin, *uneven]
    for among, unless in ((decisions, ""), (switched_on, _UNLESS_ZERO)):
        if _has_a_steady_rate(among):
            share = among.missed.mean()
            what = f"passes over the best action {share:.0%} of the time, whatever epsilon is"
            return [say.of_rate("fixed-epsilon", what + unless, among, {"rate"}), *uneven]
    if uneven and not decisions.missed[decisions.epsilon == 0].any():
        return uneven  # a move that is never explored shifts the rate as well
    what = "does not explore with probability epsilon"
    return [say.of_rate("wrong-exploration-rate", what, decisions, {"rate"}), *uneven]


def explores_as_told(decisions: Decisions) -> bool:
    groups = rate_groups(decisions)
    return not groups or rate_fits(groups, lambda epsilon: epsilon, decisions.row.shape[1])


def unevenness(decisions: Decisions, say: Teller) -> list[Problem]:
    neglect = uneven_exploring(decisions)
    return [say.of_neglect(neglect, decisions)] if neglect else []


def greed_at_the_edges(decisions: Decisions, say: Teller) -> list[Problem]:
    """Greed again, now also on rows of negative values and in states all over the world."""
    wrong = decisions.missed & (decisions.epsilon == 0) & ~decisions.is_first
    if not wrong.any():
        return []
    kinds = (kind for kind, holds in _KINDS_OF_ROW.items() if holds(decisions.row)[wrong].all())
    what = f"{_NOT_ALWAYS_BEST} {next(kinds, '')}".rstrip()
    return [say.of_choice(what, decisions, int(wrong.argmax()))]


def _reads_the_old_row(decisions: Decisions, say: Teller) -> Problem | None:
    """Such moves look random, or like a wrong coin."""
    wrong = decisions.missed & (decisions.epsilon == 0)
    shows = wrong & decisions.fits_old_row
    if wrong.sum() < HABIT_DECISIONS or shows.sum() < HABIT_SHARE * wrong.sum():
        return None
    what = "picks the best action of the state that it has just left, not of the one that it is in"
    return say.of_choice(what, decisions, int(shows.argmax()))


def _known_coin(
    decisions: Decisions, say: Teller, costs: set[str], is_uneven: bool, unless: str = ""
) -> Problem | None:
    """One that is the wrong way round, or that always explores."""
    groups, n_actions = rate_groups(decisions), decisions.row.shape[1]
    if groups and rate_fits(groups, lambda epsilon: 1 - epsilon, n_actions):
        what = "explores with probability 1 - epsilon"
        return say.of_rate("inverted-epsilon", what + unless, decisions, costs)
    if groups and not is_uneven and rate_fits(groups, lambda _: 1.0, n_actions):
        what = "chooses at random, whatever epsilon and the table say"
        return say.of_rate("never-exploits", what + unless, decisions, costs)
    return None


def _has_a_steady_rate(decisions: Decisions) -> bool:
    """Whether one epsilon accounts for all its misses, in some way of exploring."""
    groups = rate_groups(decisions)
    for over_all in (True, False) if groups else ():
        at_one = sum(group.decisions * group.miss_share(1, over_all) for group in groups)
        steady = min(1.0, decisions.missed.sum() / at_one)
        if rate_fits(groups, lambda _: steady, decisions.row.shape[1]):  # noqa: B023
            return True
    return False


def _wrong_greedy_choice(decisions: Decisions, say: Teller) -> list[Problem]:
    """A coin does not look at the row. So misses at epsilon 0 that depend on it are not its."""
    is_greedy = decisions.epsilon == 0
    wrong = decisions.missed & is_greedy
    if not wrong.any():
        return []
    greedy, first_wrong = decisions.where(is_greedy), int(wrong.argmax())
    kinds = {kind: holds(decisions.row) for kind, holds in _KINDS_OF_ROW.items()}
    kinds = {
        kind: is_of_it
        for kind, is_of_it in kinds.items()
        if is_of_it[wrong].all() and (is_greedy & ~is_of_it).sum() >= HABIT_DECISIONS
    }
    for kind, is_of_it in kinds.items():
        others = decisions.where(~is_of_it)
        if others.missed.any() and explores_as_told(others):
            what = f"{_NOT_ALWAYS_BEST} {kind}. Its coin is right"
            return [say.of_choice(what, decisions, first_wrong), *unevenness(others, say)]
    for kind, is_of_it in kinds.items():
        if misses_depend_on(is_of_it[is_greedy], greedy):
            what = f"{_NOT_ALWAYS_BEST} {kind}"
            of_the_coin = problems_of(decisions.where(~is_of_it), say)
            return [say.of_choice(what, decisions, first_wrong), *of_the_coin]
    if (habit := _bad_habit(decisions)) is not None:
        problem = say.of_choice("does not pick the best action", decisions, habit)
    elif misses_depend_on(decisions.situation[is_greedy], greedy):
        problem = say.of_choice(_NOT_ALWAYS_BEST, decisions, first_wrong)
    else:
        return []
    if _ever_varies(decisions):
        return [problem]
    return [problem, Problem("never-explores", ALWAYS_THE_SAME, {"rate", "spread"})]


def _bad_habit(decisions: Decisions) -> int | None:
    """A row where, with no exploring asked for, the agent keeps to one action that is not best."""
    is_greedy, missed = decisions.epsilon == 0, decisions.missed
    situations = decisions.situation
    for situation in np.unique(situations[is_greedy & missed]):
        here = is_greedy & (situations == situation)
        if here.sum() >= HABIT_DECISIONS and missed[here].mean() >= HABIT_SHARE:
            return int((here & missed).argmax())
    return None


def _ever_varies(decisions: Decisions) -> bool:
    """Whether its move in the commonest state does, at some epsilon above 0."""
    for epsilon in np.unique(decisions.epsilon[decisions.epsilon > 0]):
        level = decisions.where(decisions.epsilon == epsilon)
        here = level.chosen[level.state == np.bincount(level.state).argmax()]
        if np.bincount(here).max() < HABIT_SHARE * len(here):
            return True
    return False
