"""What a function that drives is free to do: choose its own rates, and leave an episode early."""

from collections.abc import Callable, Sequence

import numpy as np

from grader.algorithms import Algorithm
from grader.checks.diagnosis import closest
from grader.checks.rules import Rule
from grader.checks.transitions import MOSTLY, OWN, Transitions
from reference.algorithms import Q_LEARNING
from reference.mdp import Mask

Follows = Callable[[Transitions], Mask]  # which updates are as an agent's probes say they will be

# The share of moves that miss the best one, at which a function is neither greedy nor random.
EXPLORES_SOME = (0.002, 0.6)


def uncut(updates: Transitions) -> Transitions:
    """Without the last steps of episodes that were left early, where several updates are right."""
    return updates if updates.is_cut.all() else updates.where(~updates.is_cut)


def own_epsilon(updates: Transitions, rule: Rule) -> float:
    """OWN, unless that would excuse the max (an epsilon of 0) or the mean (an epsilon of 1)."""
    taken = updates.rows[np.arange(len(updates.found)), 0, updates.action]
    missed = float((taken < updates.rows[:, 0].max(axis=1)).mean())
    is_extreme = any(updates.having(epsilon=e).explained_by(rule).all() for e in (0.0, 1.0))
    return round(missed, 3) if is_extreme and EXPLORES_SOME[0] < missed < EXPLORES_SOME[1] else OWN


def has_a_falling_alpha(updates: Transitions, rules: Sequence[Rule]) -> bool:
    """One that has fallen to 0 does not count, since it would excuse storing nothing."""
    keeps_learning = (updates.found != updates.old).mean() > MOSTLY
    return bool(keeps_learning) and not closest(updates.having(alpha=OWN), rules).unexplained


def allowing_liberties(follows: Follows, rates: dict[str, float], right: Rule | None) -> Follows:
    """For a scored run. `right` is the accepted rule, if the agent follows one."""

    def with_liberties(run: Transitions) -> Mask:
        run = run.having(**rates)
        fits, cut = follows(run), run.where(run.is_cut)
        if right is None:
            return fits | run.is_cut
        if len(cut.found):  # such a step may take any next action, none, or no update at all
            ends = follows(cut.having(next_actions=0))
            fits[run.is_cut] |= cut.fits_some_next_action(right) | ends | (cut.found == cut.old)
        return fits

    return with_liberties


def notes_on_a_tiny_epsilon(updates: Transitions, algorithm: Algorithm, right: Rule) -> list[str]:
    as_q_learning = right._replace(target=Q_LEARNING)
    if algorithm.target.on_policy and updates.explained_by(as_q_learning).all():
        return [
            f"It explored so little that {algorithm.title} could not be told from Q-learning. "
            "Its updates count as right."
        ]
    return []
