"""An experiment: an algorithm, with its settings, in a world."""

from dataclasses import dataclass

import numpy as np

from reference.algorithms import Q_LEARNING, Target
from reference.loop import LUCK_RANGE, Conditions
from reference.mdp import NOWHERE, World
from reference.schedules import Schedule


@dataclass(frozen=True)
class Experiment:
    world: World
    gamma: float
    schedule: Schedule
    target: Target = Q_LEARNING

    @property
    def settles(self) -> bool:
        """Return whether a correct agent's policy converges to the optimum and stays there."""
        return not (self.world.is_random or self.target.on_policy)

    def conditions(self, seed: int) -> Conditions:
        """Return the inputs of the episode loop for one run. `seed` decides the world's chance."""
        world, schedule = self.world, self.schedule
        starts, seeds = np.full(schedule.trials, world.start), np.zeros(0, np.int64)
        if world.is_random:
            rng = np.random.default_rng([seed, 1])  # apart from the agent's, which has `seed` alone
            starts = rng.choice(len(world.starts), schedule.trials, p=world.starts)
            seeds = rng.integers(LUCK_RANGE, size=schedule.trials)
        return Conditions(
            n_actions=world.shape[1],
            n_outcomes=world.n_outcomes,
            longest_trial=schedule.longest_trial,
            looks_ahead=self.target.looks_ahead,
            alpha_by_episode=schedule.alpha.by_episode,
            epsilon_by_episode=schedule.epsilon.by_episode,
            next_states=np.where(world.possible, world.next_states, NOWHERE).ravel(),
            rewards=world.rewards.flatten(),
            # Chances add up to 1 within rounding, so a move's last limit is the whole range.
            limits=(world.chances.cumsum(axis=2) * LUCK_RANGE).round().astype(np.int64).ravel(),
            terminal=world.terminals.copy(),
            starts=starts,
            seeds=seeds,
            alphas=np.array(schedule.alpha.values, np.float64),
            epsilons=np.array(schedule.epsilon.values, np.float64),
        )
