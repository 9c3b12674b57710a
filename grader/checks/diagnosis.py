"""Finds the rule that a student's updates follow: an accepted one, or one with known mistakes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.algorithms import Mistake
from grader.checks.rules import Rule
from grader.checks.transitions import Transitions
from reference.mdp import Mask

# Mistakes are named if they account for this share of the updates that no right rule explains.
CONVINCING = 0.8
SAMPLE = 200


@dataclass(frozen=True)
class Diagnosis:
    rule: Rule
    mistakes: tuple[Mistake, ...]
    explained: Mask

    @property
    def unexplained(self) -> int:
        return int((~self.explained).sum())


def closest(updates: Transitions, rules: Sequence[Rule]) -> Diagnosis:
    tried = []
    for rule in rules:
        tried.append(_try(updates, rule, ()))
        if not tried[-1].unexplained:
            break
    return min(tried, key=lambda diagnosis: diagnosis.unexplained)


def diagnose(
    updates: Transitions, rules: Sequence[Rule], known: Sequence[Mistake], accepted: Diagnosis
) -> Diagnosis:
    """The fewest mistakes, up to two, that explain the updates; else `accepted` itself."""
    best = accepted
    # Most rules explain too little even of a sample, which is far quicker to see.
    spaced = np.arange(len(updates.found)) % (len(updates.found) // SAMPLE + 1) == 0
    sample = updates.where(spaced)
    for count in (1, 2) if accepted.unexplained else ():
        leader = best
        sample_to_beat = (~leader.explained[spaced]).sum() // 2
        groups = filter(_are_apart, itertools.combinations(known, count))
        for mistakes, rule in itertools.product(groups, rules):
            if best.unexplained == 0:
                return best
            if _try(sample, rule, mistakes).unexplained > sample_to_beat:
                continue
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
