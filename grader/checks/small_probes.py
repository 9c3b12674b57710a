"""Probes for another course's interface, whose rates are steady, or whose code drives.

Each is a few states of the assignment's world, joined at random. Any move may end the episode, so
none needs a time limit, which such code cannot tell from a goal. All serve both checks.
"""

from dataclasses import dataclass, replace

import numpy as np

from grader.algorithms import Algorithm
from grader.checks.probes import EPSILONS, Probe
from grader.settings.interface import Interface
from reference.experiment import Experiment
from reference.loop import Conditions
from reference.mdp import NOWHERE, World
from reference.schedules import Rates, Schedule

STATES = 5
CHANCES = (0.4, 0.4, 0.2)  # of two next states, and of the end
EPISODES, STEPS = 100, 400  # some code needs 100 episodes, for the averages that it plots
LONGEST_EPISODE = 200  # which luck passes 1 time in 10^19
ROOM = 12  # steps to an episode at which a function is taken never to stop; their mean is 6
# Alpha and gamma, in enough pairs to tell any formula from another.
RATES = (
    (0.5, 0.6), (0.7, 0.9), (0.3, 0.2), (0.9, 0.4), (0.6, 0.99), (0.8, 0.1),
    (0.4, 0.8), (0.9, 0.7), (0.2, 0.5), (0.7, 0.3), (0.5, 0.95), (0.35, 0.45),
)  # fmt: skip
REWARDS = {"mixed": (-10, 20), "negative": (-20, -1)}
LARGEST_VALUE = 250  # that those rewards add up to
# The first supplies most examples. At 1 itself, code that finds the best action as its policy's
# likeliest would have none.
LEVELS = (EPSILONS[3], *EPSILONS[:3], EPSILONS[4], 0.97)


def for_a_driver(conditions: Conditions) -> Conditions:
    """With no time limit, and no looking ahead: those are the function's own business."""
    trials = len(conditions.starts)
    return conditions._replace(
        longest_trial=1 << 62,
        looks_ahead=False,
        alpha_by_trial=True,
        epsilon_by_trial=True,
        alphas=np.full(trials, conditions.alphas[0]),
        epsilons=np.full(trials, conditions.epsilons[0]),
    )


@dataclass(frozen=True)
class SmallProbes:
    world: World
    algorithm: Algorithm
    interface: Interface
    drives: bool
    rng: np.random.Generator

    @property
    def _unit(self) -> float:
        return min(1.0, (self.interface.largest_value or LARGEST_VALUE) / LARGEST_VALUE)

    def all(self) -> list[Probe]:
        kinds = [(name, epsilon) for name in REWARDS for epsilon in LEVELS]
        # Where epsilon is the student's own, its levels need no probes of theirs.
        pairs = list(zip(kinds, RATES, strict=True))[:: 2 if self.interface.own_epsilon else 1]
        return [self.probe(name, *rates, epsilon, EPISODES) for (name, epsilon), rates in pairs]

    def probe(self, name: str, alpha: float, gamma: float, epsilon: float, episodes: int) -> Probe:
        world = self._small_world(*REWARDS[name])
        gamma = gamma if self.interface.discounts else 1.0
        alphas, epsilons = (Rates(np.full(LONGEST_EPISODE, rate)) for rate in (alpha, epsilon))
        # A function that plays some episodes more than it was asked to does no harm.
        schedule = Schedule(alphas, epsilons, 2 * episodes if self.drives else STEPS)
        experiment = Experiment(world, gamma, schedule, self.algorithm.target)
        conditions = experiment.conditions(int(self.rng.integers(1 << 32)))
        if self.drives:
            steps = 2 * ROOM * episodes
            return Probe(name, world, for_a_driver(conditions), gamma, steps, episodes, self._unit)
        return Probe(name, world, conditions, gamma, STEPS, unit=self._unit)

    def _small_world(self, low: float, high: float) -> World:
        """Moves keep their legality, since the student's code may work that out for itself."""
        world, rng = self.world, self.rng
        options = world.legal.sum(axis=1)
        states = rng.permutation(np.flatnonzero(options > 1))
        # With about four moves, each is soon tried often enough. Two have the most and fewest.
        usual = states[np.argsort(np.abs(options[states] - 4), kind="stable")]
        extremes = states[[options[states].argmax(), options[states].argmin()]]
        chosen = np.array(list(dict.fromkeys([*extremes, *usual])))
        states = chosen[:STATES]
        # Some code that drives relies on an episode being longer than one move.
        starts = chosen[STATES : STATES + 2] if self.drives and len(chosen) > STATES else states
        shape = (*world.shape, len(CHANCES))
        next_states = rng.choice(states, shape)
        next_states[states, :, -1] = np.flatnonzero(world.goals)[0]
        legal = world.legal[:, :, None]
        small = replace(
            world,
            chances=np.where(legal, CHANCES, 0.0),
            next_states=np.where(legal, next_states, NOWHERE),
            starts=np.isin(np.arange(world.shape[0]), starts) / len(starts),
        )
        # Each outcome pays its own, so the best move keeps changing. None pays 0, which some
        # code takes for a sign.
        return small.with_rewards((rng.uniform(low, high, shape).round() + 0.5) * self._unit)
