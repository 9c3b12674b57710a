"""The `exploration` check: is `act` epsilon-greedy? Its parts: rate, spread, greed, legality."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.checks.coin_and_greed import (
    HABIT_DECISIONS,
    HABIT_SHARE,
    explores_as_told,
    greed_at_the_edges,
    problems_of,
    unevenness,
)
from grader.checks.decisions import Decisions, decisions_of
from grader.checks.exploration_findings import ALWAYS_THE_SAME, Problem, Teller
from grader.checks.faults import Fault, Words
from grader.checks.history import History
from grader.findings import Finding

PARTS = frozenset({"rate", "spread", "greed", "legality"})
ENOUGH_DECISIONS = 300  # 50 at each level of epsilon, which is when a wrong rate begins to show
# Where epsilon is the student's own: the best move's share of late ones that is plainly enough,
# and the least that a long run must come to. Among four moves, chance alone gives 0.25.
PLAINLY_GREEDY, GREEDY_ENOUGH = 0.6, 0.45
ENOUGH_MISSES = 5
_AT_FIRST_ALONE = "explores at an episode's first move alone, and never at a later one"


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
            problems += greed_at_the_edges(judged(decisions_of(histories, with_ties=True)), say)
    lost.update(*(problem.costs for problem in problems))
    greedy = decisions.where(decisions.epsilon == 0)
    shifted = greedy.action == np.nanargmax(greedy.row, axis=1) + 1
    off_by_one = len(shifted) >= HABIT_DECISIONS and shifted.mean() >= HABIT_SHARE
    faults = [problem.fault for problem in problems]
    return ExplorationVerdict(PARTS - lost, faults, off_by_one=bool(off_by_one))


def _at_first_moves_too(decisions: Decisions, say: Teller) -> list[Problem]:
    """A function may choose an episode's first move in code of its own, and need not explore."""
    first, later = decisions.where(decisions.is_first), decisions.where(~decisions.is_first)
    if not len(later.call):
        return problems_of(decisions, say)
    if first.missed.any() and not later.missed.any():
        return [say.of_rate("never-explores", _AT_FIRST_ALONE, later, {"rate", "spread"})]
    problems = problems_of(later, say)
    if problems or not first.missed.any():
        return problems
    at_first = unevenness(first, say) if explores_as_told(first) else problems_of(first, say)[:1]
    return [problem.only("at the first move of an episode") for problem in at_first]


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
        return unevenness(decisions, say)
    wrong = np.flatnonzero(decisions.missed)[-1]
    what = f"takes the best action only {greed:.0%} of the time, even at the end of a long run"
    return [say.of_choice(what, decisions, wrong, {"rate", "greed"}, with_epsilon=False)]


def _late_greed(decisions: Decisions) -> float:
    """The best move's share at the end of the longest runs."""
    late = decisions.where(
        decisions.is_late & (decisions.call >= decisions.call.max(initial=0) / 2)
    )
    return float(1 - late.missed.mean()) if len(late.call) else 0.0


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
