"""Finds the rule that a student's updates follow: an accepted one, or one with known mistakes."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.algorithms import Algorithm, Mistake
from grader.checks.mistakes import mistakes_of
from grader.checks.rules import Rule, accepted_rules
from grader.checks.transitions import Transitions
from reference.mdp import Mask

# Mistakes are named if they account for this share of the updates that no right rule explains.
CONVINCING = 0.8


@dataclass(frozen=True)
class Diagnosis:
    rule: Rule
    mistakes: tuple[Mistake, ...]
    explained: Mask

    @property
    def unexplained(self) -> int:
        return int((~self.explained).sum())


def closest_accepted(updates: Transitions, algorithm: Algorithm) -> Diagnosis:
    tried = (_try(updates, rule, ()) for rule in accepted_rules(algorithm))
    return min(tried, key=lambda diagnosis: diagnosis.unexplained)


def diagnose(updates: Transitions, algorithm: Algorithm, accepted: Diagnosis) -> Diagnosis:
    """The fewest mistakes, up to two, that explain the updates; else `accepted` itself."""
    best = accepted
    for count in (1, 2) if accepted.unexplained else ():
        leader = best
        groups = filter(_are_apart, itertools.combinations(mistakes_of(algorithm), count))
        for mistakes, rule in itertools.product(groups, accepted_rules(algorithm)):
            if best.unexplained == 0:
                return best
            candidate = _try(updates, rule, mistakes)
            if candidate.unexplained < best.unexplained:
                best = candidate
        if best.unexplained > (1 - CONVINCING) * leader.unexplained:
            best = leader
    return best


def _are_apart(mistakes: tuple[Mistake, ...]) -> bool:
    """Whether none of them undoes another."""
    changed = [name for mistake in mistakes for name in mistake.change]
    return len(changed) == len(set(changed))


def _try(updates: Transitions, rule: Rule, mistakes: tuple[Mistake, ...]) -> Diagnosis:
    for mistake in mistakes:
        rule = rule._replace(**mistake.change)
    fitted = [mistake.fitted for mistake in mistakes if mistake.fitted]
    for name in sorted(fitted):  # alpha first: it shows where there is no future to discount
        rule = _fit(updates, rule, name)
    return Diagnosis(rule, mistakes, updates.explained_by(rule))


def _fit(updates: Transitions, rule: Rule, name: str) -> Rule:
    """The new value is linear in each rate, so each update gives a value for it."""

    def having(value: float) -> Rule:
        change: dict[str, Any] = {name: value}
        return rule._replace(**change)

    at_zero, at_one = updates.expected(having(0.0)), updates.expected(having(1.0))
    with np.errstate(all="ignore"):
        implied = (updates.found - at_zero) / (at_one - at_zero)
        implied = implied[np.isfinite(implied) & (np.abs(at_one - at_zero) > 0.5)]
        if not len(implied):
            return rule
        rounded, counts = np.unique(implied.round(3), return_counts=True)
        commonest = np.median(implied[implied.round(3) == rounded[counts.argmax()]])
    # Truncation blurs each update's value, so round numbers near the middle are tried too.
    guesses = (round(commonest, 6), *(round(np.median(implied), digits) for digits in (2, 1)))
    return max((having(float(g)) for g in guesses), key=lambda r: updates.explained_by(r).sum())
