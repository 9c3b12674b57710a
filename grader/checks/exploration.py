"""The `exploration` check: is `act` epsilon-greedy? Its parts: rate, spread, greed, legality."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.checks.decisions import (
    Decisions,
    decisions_of,
    misses_depend_on,
    rate_fits,
    rate_groups,
    uneven_exploring,
)
from grader.checks.exploration_findings import ALWAYS_THE_SAME, Problem, Teller
from grader.checks.faults import Fault, Words
from grader.checks.history import History
from grader.findings import Finding
from reference.mdp import Floats, Mask

PARTS = frozenset({"rate", "spread", "greed", "legality"})
ENOUGH_DECISIONS = 300  # 50 at each level of epsilon, which is when a wrong rate begins to show
HABIT_DECISIONS, HABIT_SHARE = 20, 0.95  # a wrong move made this steadily is no exploring
# Where epsilon is the student's own: the best move's share of late ones that is plainly enough,
# and the least that a long run must come to. Among four moves, chance alone gives 0.25.
PLAINLY_GREEDY, GREEDY_ENOUGH = 0.6, 0.45
ENOUGH_MISSES = 5
_UNLESS_ZERO = ", unless epsilon is 0"
_AT_FIRST_ALONE = "explores at an episode's first move alone, and never at a later one"

# Rows on which a greedy choice tends to go wrong while it is right on all others.
_KINDS_OF_ROW: dict[str, Callable[[Floats], Mask]] = {
    "where the best value is 0": lambda rows: np.nanmax(rows, axis=1) == 0,
    "where all values are negative": lambda rows: np.nanmax(rows, axis=1) < 0,
    "where no value is positive": lambda rows: np.nanmax(rows, axis=1) <= 0,
    "where some value is 0": lambda rows: np.asarray((rows == 0).any(axis=1)),
    "where the values add up to 0 or less": lambda rows: np.nansum(rows, axis=1) <= 0,
}


@dataclass(frozen=True)
class ExplorationVerdict:
    earned: frozenset[str] = frozenset()
    faults: list[Fault] = field(default_factory=list)
    measured: bool = True  # False if the table never gave `act` a best move to find
    off_by_one: bool = False  # `act` returns the number after the best action's

    @property
    def share(self) -> float:
        return len(self.earned) / len(PARTS)

    @property
    def findings(self) -> list[Finding]:
        return [fault.finding for fault in self.faults]


def has_clear_decisions(histories: Sequence[History]) -> bool:
    return bool(histories) and len(decisions_of(histories).call) >= ENOUGH_DECISIONS


def shows_its_own_epsilon(histories: Sequence[History]) -> bool:
    """Whether it has been seen both to explore and, later in a run, to take the best move."""
    decisions = decisions_of(histories)
    misses = (decisions.missed & ~decisions.is_first).sum()
    return misses >= ENOUGH_MISSES and _late_greed(decisions) >= PLAINLY_GREEDY


def check_exploration(
    histories: Sequence[History], complete: bool, words: Words, own_epsilon: bool = False
) -> ExplorationVerdict:
    """`complete` says that every probe was played, and `act` never failed in any other."""
    levels = [history for history in histories if history.probe.name != "edge"]
    if not complete and any(history.probe.episodes for history in histories):
        return ExplorationVerdict()  # a function fails as a whole, and so at whole levels
    if sum(history.acted.sum() for history in levels) < ENOUGH_DECISIONS:
        return ExplorationVerdict()
    lost = set() if complete and not any(h.act_at_fault.any() for h in histories) else {"legality"}
    if not has_clear_decisions(levels):
        return _without_a_best_move(levels, lost)

    def judged(decisions: Decisions) -> Decisions:
        # A fault with walls also distorts the legal choices beside them, so look elsewhere.
        unwalled = decisions.options == decisions.options.max(initial=0)
        return decisions.where(unwalled) if lost else decisions

    decisions, say = judged(decisions_of(levels)), Teller(words)
    if own_epsilon:
        problems = _with_its_own_epsilon(decisions, say)
    else:
        problems = _at_first_moves_too(decisions, say)
        if all(problem.code in ("uneven-exploration", "never-explores") for problem in problems):
            problems += _at_the_edges(judged(decisions_of(histories, with_ties=True)), say)
    lost.update(*(problem.costs for problem in problems))
    greedy = decisions.where(decisions.epsilon == 0)
    shifted = greedy.action == np.nanargmax(greedy.row, axis=1) + 1
    off_by_one = len(shifted) >= HABIT_DECISIONS and shifted.mean() >= HABIT_SHARE
    faults = [problem.fault for problem in problems]
    return ExplorationVerdict(PARTS - lost, faults, off_by_one=bool(off_by_one))


def _explores_as_told(decisions: Decisions) -> bool:
    groups = rate_groups(decisions)
    return not groups or rate_fits(groups, lambda epsilon: epsilon, decisions.row.shape[1])


def _at_first_moves_too(decisions: Decisions, say: Teller) -> list[Problem]:
    """A function may choose an episode's first move in code of its own, and need not explore."""
    first, later = decisions.where(decisions.is_first), decisions.where(~decisions.is_first)
    if not len(later.call):
        return _problems(decisions, say)
    if first.missed.any() and not later.missed.any():
        return [say.of_rate("never-explores", _AT_FIRST_ALONE, later, {"rate", "spread"})]
    problems = _problems(later, say)
    if problems or not first.missed.any():
        return problems
    at_first = _unevenness(first, say) if _explores_as_told(first) else _problems(first, say)[:1]
    return [problem.only("at the first move of an episode") for problem in at_first]


def _problems(decisions: Decisions, say: Teller) -> list[Problem]:
    if not decisions.missed.any():
        return [say.of_rate("never-explores", "never explores", decisions, {"rate", "spread"})]
    uneven = _unevenness(decisions, say)
    if _explores_as_told(decisions):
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
    kinds = {kind: holds(decisions.row) for kind, holds in _KINDS_OF_ROW.items()}
    kinds = {
        kind: is_of_it
        for kind, is_of_it in kinds.items()
        if is_of_it[wrong].all() and (is_greedy & ~is_of_it).sum() >= HABIT_DECISIONS
    }
    for kind, is_of_it in kinds.items():
        others = decisions.where(~is_of_it)
        if others.missed.any() and _explores_as_told(others):
            what = f"does not always pick the best action {kind}. Its coin is right"
            return [say.of_choice(what, decisions, int(wrong.argmax())), *_unevenness(others, say)]
    for kind, is_of_it in kinds.items():
        if misses_depend_on(is_of_it[is_greedy], decisions.where(is_greedy)):
            what = f"does not always pick the best action {kind}"
            of_the_coin = _problems(decisions.where(~is_of_it), say)
            return [say.of_choice(what, decisions, int(wrong.argmax())), *of_the_coin]
    if (habit := _bad_habit(decisions)) is not None:
        problem = say.of_choice("does not pick the best action", decisions, habit)
    elif misses_depend_on(decisions.situation[is_greedy], decisions.where(is_greedy)):
        what = "does not always pick the best action"
        problem = say.of_choice(what, decisions, int(wrong.argmax()))
    else:
        return []
    if _ever_varies(decisions):
        return [problem]
    return [problem, Problem("never-explores", ALWAYS_THE_SAME, {"rate", "spread"})]


def _at_the_edges(decisions: Decisions, say: Teller) -> list[Problem]:
    """Greed again, now also on rows of negative values and in states all over the world."""
    wrong = decisions.missed & (decisions.epsilon == 0) & ~decisions.is_first
    if not wrong.any():
        return []
    kinds = (kind for kind, holds in _KINDS_OF_ROW.items() if holds(decisions.row)[wrong].all())
    what = f"does not always pick the best action {next(kinds, '')}".rstrip()
    return [say.of_choice(what, decisions, int(wrong.argmax()))]


def _with_its_own_epsilon(decisions: Decisions, say: Teller) -> list[Problem]:
    if not decisions.missed.any():
        what = f"`act` never explores. It took the best action all {len(decisions.call):,} times."
        return [
            Problem(
                "never-explores", what, {"rate", "spread"}, decisions.probe[0], decisions.call[0]
            )
        ]
    if decisions.missed.sum() >= HABIT_DECISIONS and decisions.is_first[decisions.missed].all():
        what = f"`act` {_AT_FIRST_ALONE}."
        i = np.argmax(~decisions.is_first)
        return [Problem("never-explores", what, {"rate"}, decisions.probe[i], decisions.call[i])]
    if (greed := _late_greed(decisions)) >= GREEDY_ENOUGH:
        return _unevenness(decisions, say)
    wrong = np.flatnonzero(decisions.missed)[-1]
    what = f"takes the best action only {greed:.0%} of the time, even at the end of a long run"
    return [say.of_choice(what, decisions, wrong, {"rate", "greed"}, with_epsilon=False)]


def _late_greed(decisions: Decisions) -> float:
    """The best move's share at the end of the longest runs."""
    late = decisions.where(
        decisions.is_late & (decisions.call >= decisions.call.max(initial=0) / 2)
    )
    return float(1 - late.missed.mean()) if len(late.call) else 0.0


def _unevenness(decisions: Decisions, say: Teller) -> list[Problem]:
    neglect = uneven_exploring(decisions)
    return [say.of_neglect(neglect, decisions)] if neglect else []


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


def _without_a_best_move(levels: Sequence[History], lost: set[str]) -> ExplorationVerdict:
    """All that can be seen on a flat table is whether the agent's moves vary."""
    moves = {
        (state, action)
        for history in levels
        for state, action in zip(
            history.choices.state[history.acted].tolist(),
            history.choices.action[history.acted].tolist(),
            strict=True,
        )
    }
    if len(moves) > len({state for state, _ in moves}):
        return ExplorationVerdict(PARTS - lost, measured=False)
    problem = Problem("never-explores", ALWAYS_THE_SAME, set())
    return ExplorationVerdict(frozenset({"legality"} - lost), [problem.fault])
