"""Rates as functions of k, the step of a trial, or of the episode. Both count from 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reference.mdp import Floats

THRESHOLD = 0.005
LONGEST_TRIAL = 20_000
TRIALS = 3000


class Rates(NamedTuple):
    """Alpha or epsilon at each step of a trial, or else in each trial."""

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
        """A trial also ends where a rate by step runs out."""
        by_step = [
            len(rates.values) for rates in (self.alpha, self.epsilon) if not rates.by_episode
        ]
        return min([self.most_steps, *by_step])


def tabulate(
    rate: Callable[[int], float], threshold: float = THRESHOLD, longest: int = LONGEST_TRIAL
) -> Rates:
    """The rate at each step k of the longest trial, which ends before one below `threshold`."""
    values = []
    for k in range(1, longest + 1):
        if (value := rate(k)) < threshold:
            break
        values.append(value)
    return Rates(np.array(values, np.float64))


def by_episode(rate: Callable[[int], float], trials: int = TRIALS) -> Rates:
    """The rate in each trial."""
    return Rates(np.array([rate(episode) for episode in range(1, trials + 1)], np.float64), True)
