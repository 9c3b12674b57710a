"""Learning and exploration rates, as functions of the step k or of the episode.

Both count from 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reference.mdp import Floats

THRESHOLD = 0.005
LONGEST_TRIAL = 20_000
TRIALS = 3000


class Rates(NamedTuple):
    """Alpha or epsilon at each step of an episode, or else in each episode."""

    values: Floats
    by_episode: bool = False


class Schedule(NamedTuple):
    """Both rates, and how long a run lasts."""

    alpha: Rates
    epsilon: Rates
    trials: int
    most_steps: int = LONGEST_TRIAL

    @property
    def longest_trial(self) -> int:
        """Return the most steps of an episode, which also ends where a rate by step runs out."""
        by_step = [
            len(rates.values) for rates in (self.alpha, self.epsilon) if not rates.by_episode
        ]
        return min([self.most_steps, *by_step])


def tabulate(
    rate: Callable[[int], float], threshold: float = THRESHOLD, longest: int = LONGEST_TRIAL
) -> Rates:
    """Evaluate a rate at each step k of an episode, which ends when it falls below `threshold`.

    >>> tabulate(lambda k: 1 / k, threshold=0.3).values.round(2).tolist()
    [1.0, 0.5, 0.33]
    """
    values = []
    for k in range(1, longest + 1):
        if (value := rate(k)) < threshold:
            break
        values.append(value)
    return Rates(np.array(values, np.float64))


def by_episode(rate: Callable[[int], float], trials: int = TRIALS) -> Rates:
    """Evaluate a rate for each episode."""
    return Rates(np.array([rate(episode) for episode in range(1, trials + 1)], np.float64), True)
