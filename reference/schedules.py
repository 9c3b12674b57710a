"""Learning and exploration rates, as functions of the step k or of the episode.

Both count from 1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reference.loop import LUCK_RANGE, Conditions
from reference.mdp import NOWHERE, Floats, World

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

    def conditions(self, world: World, looks_ahead: bool, seed: int) -> Conditions:
        """Return the inputs of the episode loop for one run in a world."""
        starts, seeds = np.full(self.trials, world.start), np.zeros(0, np.int64)
        if world.is_random:
            rng = np.random.default_rng([seed, 1])  # apart from the agent's, which has `seed` alone
            starts = rng.choice(len(world.starts), self.trials, p=world.starts)
            seeds = rng.integers(LUCK_RANGE, size=self.trials)
        return Conditions(
            n_actions=world.shape[1],
            n_outcomes=world.n_outcomes,
            longest_trial=self.longest_trial,
            looks_ahead=looks_ahead,
            alpha_by_episode=self.alpha.by_episode,
            epsilon_by_episode=self.epsilon.by_episode,
            next_states=np.where(world.possible, world.next_states, NOWHERE).ravel(),
            rewards=world.rewards.flatten(),
            # Chances add up to 1 within rounding, so a move's last limit is the whole range.
            limits=(world.chances.cumsum(axis=2) * LUCK_RANGE).round().astype(np.int64).ravel(),
            terminal=world.terminals.copy(),
            starts=starts,
            seeds=seeds,
            alphas=np.array(self.alpha.values, np.float64),
            epsilons=np.array(self.epsilon.values, np.float64),
        )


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
