"""The `exploration` check: is `act` epsilon-greedy? Its parts: rate, spread, greed, legality."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.checks.decisions import (
    Decisions,
    RateGroup,
    decisions_of,
    rate_fits,
    rate_groups,
    uneven_group,
)
from grader.checks.history import History
from grader.findings import Finding, FindingCode

PARTS = frozenset({"rate", "spread", "greed", "legality"})
ENOUGH_DECISIONS = 300  # 50 at each level of epsilon, which is when a wrong rate begins to show
HABIT_DECISIONS, HABIT_SHARE = 20, 0.95  # a wrong move made this steadily is no exploring

_ALWAYS_THE_SAME = "act never explores. In a probe it kept to one move a state, even at epsilon 1."
_HINTS: dict[FindingCode, str] = {
    "never-explores": "Follow act with an epsilon of 1. Does the random choice reach `return`?",
    "never-exploits": "Follow act with an epsilon of 0. Which actions are still candidates?",
    "inverted-epsilon": "Epsilon is the chance of exploring. Which branch does a small one take?",
    "fixed-epsilon": "The chance of exploring changes from step to step. Look at act's parameters.",
    "wrong-exploration-rate": (
        "Work out the exact chance that your test passes, for an epsilon such as 0.04 or 0.86."
    ),
    "uneven-exploration": (
        "List every value that your random draw can take. Is its upper bound included?"
    ),
    "not-greedy": (
        "With an epsilon of 0, act should pick the legal action of highest value. Try your code on "
        "the row above, and check the direction of each comparison and what a search starts from."
    ),
}


@dataclass(frozen=True)
class ExplorationVerdict:
    earned: frozenset[str] = frozenset()
    findings: list[Finding] = field(default_factory=list)
    measured: bool = True  # False if the table never gave `act` a best move to find
    off_by_one: bool = False  # `act` returns the number after the best action's

    @property
    def share(self) -> float:
        return len(self.earned) / len(PARTS)


def has_clear_decisions(histories: Sequence[History]) -> bool:
    return bool(histories) and len(decisions_of(histories).step) >= ENOUGH_DECISIONS


def check_exploration(
    histories: Sequence[History], complete: bool, first: int
) -> ExplorationVerdict:
    """`complete` says that every probe was played, and `act` never failed in any other.

    Findings number states and actions from `first`.
    """
    levels = [history for history in histories if history.probe.name == "levels"]
    if sum(history.acted.sum() for history in levels) < ENOUGH_DECISIONS:
        return ExplorationVerdict()
    lost = set() if complete and not any(h.act_at_fault.any() for h in histories) else {"legality"}
    if not has_clear_decisions(levels):
        return _without_a_best_move(levels, lost)

    def judged(decisions: Decisions) -> Decisions:
        # A fault with walls also distorts the legal choices beside them, so look elsewhere.
        unwalled = decisions.options == decisions.options.max(initial=0)
        return decisions.where(unwalled) if lost else decisions

    decisions = judged(decisions_of(levels))
    problems = _problems(decisions, first)
    if all(code in ("uneven-exploration", "never-explores") for code, _, _ in problems):
        problems += _problems_at_the_edges(judged(decisions_of(histories, with_ties=True)), first)
    lost.update(*(parts for _, _, parts in problems))
    findings = [_finding(code, message) for code, message, _ in problems]
    greedy = decisions.where(decisions.epsilon == 0)
    shifted = greedy.action == np.nanargmax(greedy.row, axis=1) + 1
    off_by_one = len(shifted) >= HABIT_DECISIONS and shifted.mean() >= HABIT_SHARE
    return ExplorationVerdict(PARTS - lost, findings, off_by_one=bool(off_by_one))


Problem = tuple[FindingCode, str, set[str]]  # with the parts that it costs


def _problems(decisions: Decisions, first: int) -> list[Problem]:
    groups, n_actions = rate_groups(decisions), decisions.row.shape[1]
    if not decisions.missed.any():
        return [("never-explores", f"act never explores. {_rate(groups)}", {"rate", "spread"})]
    uneven = _unevenness(decisions)
    if rate_fits(groups, lambda epsilon: epsilon, n_actions):
        return uneven

    overall = sum(g.misses for g in groups)
    constants = [
        min(1.0, overall / sum(g.decisions * g.miss_share(1, over_all) for g in groups))
        for over_all in (True, False)
    ]
    if rate_fits(groups, lambda epsilon: 1 - epsilon, n_actions):
        message = f"act explores with probability 1 - epsilon. {_rate(groups)}"
        return [("inverted-epsilon", message, {"rate", "greed"}), *uneven]
    if not uneven and rate_fits(groups, lambda _: 1.0, n_actions):
        message = f"act chooses at random, whatever epsilon and the table say. {_rate(groups)}"
        return [("never-exploits", message, {"rate", "greed"})]
    if (habit := _bad_habit(decisions, first)) is not None:
        problem: Problem = ("not-greedy", f"act does not pick the best action. {habit}", {"greed"})
        if _ever_varies(decisions):
            return [problem]
        return [problem, ("never-explores", _ALWAYS_THE_SAME, {"rate", "spread"})]
    if any(rate_fits(groups, lambda _, c=c: c, n_actions) for c in constants):  # type: ignore[misc]
        share = overall / len(decisions.step)
        message = f"act passes over the best action {share:.0%} of the time, whatever epsilon is."
        return [("fixed-epsilon", f"{message} {_rate(groups)}", {"rate"}), *uneven]
    if uneven and not decisions.missed[decisions.epsilon == 0].any():
        return uneven  # a move that is never explored shifts the rate as well
    message = f"act does not explore with probability epsilon. {_rate(groups)}"
    return [("wrong-exploration-rate", message, {"rate"}), *uneven]


def _problems_at_the_edges(decisions: Decisions, first: int) -> list[Problem]:
    """Greed again, now also on rows of negative values and in states all over the world."""
    wrong = decisions.missed & (decisions.epsilon == 0)
    if wrong.any():
        example = _choice(decisions, wrong.argmax(), first)
        message = f"act does not always pick the best action. {example}"
        return [("not-greedy", message, {"greed"})]
    return []


def _unevenness(decisions: Decisions) -> list[Problem]:
    if (group := uneven_group(decisions)) is None:
        return []
    options, best, counts = group
    taken = ", ".join(f"number {i + 1} {n} times" for i, n in enumerate(counts) if i != best)
    message = (
        f"act explores some actions more than others. In a probe, with {options} legal actions of "
        f"which number {best + 1} was the best, it tried {taken}; expected about equal counts."
    )
    return [("uneven-exploration", message, {"spread"})]


def _bad_habit(decisions: Decisions, first: int) -> str | None:
    """A row where, with no exploring asked for, the agent keeps to one action that is not best."""
    greedy = decisions.where(decisions.epsilon == 0)
    situations = greedy.state * greedy.row.shape[1] + greedy.best
    for situation in np.unique(situations[greedy.missed]):
        here = situations == situation
        if here.sum() >= HABIT_DECISIONS and greedy.missed[here].mean() >= HABIT_SHARE:
            return _choice(greedy, (here & greedy.missed).argmax(), first)
    return None


def _ever_varies(decisions: Decisions) -> bool:
    exploring = decisions.where(decisions.epsilon == 1)
    here = exploring.chosen[exploring.state == np.bincount(exploring.state, minlength=1).argmax()]
    return len(here) > 0 and np.bincount(here).max() < HABIT_SHARE * len(here)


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
    findings = [_finding("never-explores", _ALWAYS_THE_SAME)]
    return ExplorationVerdict(frozenset({"legality"} - lost), findings)


def _rate(groups: Sequence[RateGroup]) -> str:
    """The group that is hardest to square with epsilon."""

    def distance(group: RateGroup) -> tuple[float, int]:
        return min(group.evidence(group.epsilon, a) for a in (True, False)), group.decisions

    group = max(groups, key=distance)
    low, high = (round(group.decisions * group.miss_share(group.epsilon, a)) for a in (True, False))
    expected = f"{low}" if low == high else f"about {low} (exploring over all moves) or {high}"
    return (
        f"In a probe, with epsilon {group.epsilon:g} and {group.options} legal actions, it passed "
        f"over the best one {group.misses} times in {group.decisions}; expected {expected}."
    )


def _choice(decisions: Decisions, i: np.intp, first: int) -> str:
    row = decisions.row[i]
    values = ", ".join(f"action {a + first}: {v:.4g}" for a, v in enumerate(row) if not np.isnan(v))
    return (
        f"At step {decisions.step[i] + 1} of a probe, in state {decisions.state[i] + first} with "
        f"epsilon 0 and the values ({values}), it chose action {decisions.action[i] + first}; "
        f"expected action {np.nanargmax(row) + first}."
    )


def _finding(code: FindingCode, message: str) -> Finding:
    return Finding(code=code, check="exploration", message=message, hint=_HINTS[code])
