"""An experiment: an algorithm, with its settings, in a world."""

from dataclasses import dataclass

from reference.algorithms import Q_LEARNING, Target
from reference.loop import Conditions
from reference.mdp import World
from reference.schedules import Schedule


def settles(world: World, target: Target) -> bool:
    """Return whether a correct agent's policy converges to the optimum and stays there."""
    return not (world.is_random or target.on_policy)


@dataclass(frozen=True)
class Experiment:
    world: World
    gamma: float
    schedule: Schedule
    target: Target = Q_LEARNING

    @property
    def settles(self) -> bool:
        return settles(self.world, self.target)

    def conditions(self, seed: int) -> Conditions:
        """Return the inputs of the episode loop for one run. `seed` decides the world's chance."""
        return self.schedule.conditions(self.world, self.target.looks_ahead, seed)
