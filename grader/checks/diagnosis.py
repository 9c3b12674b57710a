"""Finds the rule that a student's updates follow: an accepted one, or one with known mistakes."""

import itertools
from dataclasses import dataclass

import numpy as np

from grader.checks.mistakes import MISTAKES, Mistake
from grader.checks.rules import ACCEPTED, Rule
from grader.checks.updates import Mask, Updates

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


def closest_accepted(updates: Updates) -> Diagnosis:
    return min((_try(updates, rule, ()) for rule in ACCEPTED), key=lambda d: d.unexplained)


def diagnose(updates: Updates, accepted: Diagnosis) -> Diagnosis:
    """The fewest mistakes, up to two, that explain the updates; else `accepted` itself."""
    best = accepted
    for count in (1, 2):
        leader = best
        for mistakes, rule in itertools.product(itertools.combinations(MISTAKES, count), ACCEPTED):
            if best.unexplained == 0:
                return best
            candidate = _try(updates, rule, mistakes)
            if candidate.unexplained < best.unexplained:
                best = candidate
        if best.unexplained > (1 - CONVINCING) * leader.unexplained:
            best = leader
    return best


def _try(updates: Updates, rule: Rule, mistakes: tuple[Mistake, ...]) -> Diagnosis:
    for mistake in mistakes:
        rule = rule._replace(**mistake.change)
    fitted = [mistake.fitted for mistake in mistakes if mistake.fitted]
    for name in reversed(fitted):  # alpha first: it shows where there is no future to discount
        rule = _fit(updates, rule, name)
    return Diagnosis(rule, mistakes, updates.explained_by(rule))


def _fit(updates: Updates, rule: Rule, name: str) -> Rule:
    """The new value is linear in alpha and in gamma, so each update gives a value for either."""

    def having(value: float) -> Rule:
        return rule._replace(alpha=value) if name == "alpha" else rule._replace(gamma=value)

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
