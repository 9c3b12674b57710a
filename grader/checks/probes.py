"""The probes: short runs in the assignment's own world, with all else varied."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from grader.algorithms import Algorithm
from reference.experiment import Experiment
from reference.loop import Conditions
from reference.mdp import NOWHERE, Floats, World
from reference.schedules import Rates, Schedule

# Not 0 and 1 themselves, which a careful agent may refuse.
NO_FUTURE, NEARLY_UNDISCOUNTED = 1e-9, 0.99
TRIAL_LENGTH = 12  # short, so that the same few entries are met again and again
EPSILONS = (0.0, 0.04, 0.29, 0.63, 0.86, 1.0)  # no simple fractions, which a wrong coin could hit


@dataclass(frozen=True)
class Probe:
    name: str
    world: World
    conditions: Conditions
    gamma: float
    steps: int  # at most, for a function that drives
    episodes: int = 0  # that such a function is asked for
    unit: float = 1.0  # the scale of its rewards, and so of what counts as small


def rewired(graph: World, rng: np.random.Generator) -> World:
    """A graph of the same shape with cycles and choices, for one that may hide a mistake."""
    states = np.flatnonzero(~graph.terminals)
    leads_to = rng.choice(states, graph.shape)
    leads_to[states, 1] = np.roll(states, -1)  # every state can be reached
    leads_to[states[-1], -1 if graph.shape[1] > 2 else 0] = np.flatnonzero(graph.goals)[0]
    leads_to[states[1:-1:2], 0] = NOWHERE
    next_states = leads_to[:, :, None]
    return replace(graph, next_states=next_states, chances=(next_states != NOWHERE).astype(float))


@dataclass(frozen=True)
class Probes:
    """Makes the probes of one algorithm in one world."""

    world: World
    algorithm: Algorithm
    rng: np.random.Generator

    def for_update(self) -> list[Probe]:
        """The plainest comes first, since it supplies the examples in findings."""
        world, rng = self.world, self.rng
        # An update that weighs the next state's values by epsilon must meet several, and ties too.
        weighs = "epsilon" in self.algorithm.parameters
        epsilons = (0.3, 0.8, 0.6, 0.1, 0.7) if weighs else (0.5,)

        def rewards(low: float, high: float) -> World:
            return world.with_rewards(rng.uniform(low, high, world.shape).round(1))

        def alphas() -> Floats:
            return rng.uniform(0.1, 0.9, TRIAL_LENGTH).round(2)

        # Above 1 on one step a trial only: more could overflow a float32 table.
        extremes = np.array([0.5, 1.4, 0.005, *alphas()[3:]])
        ends = rewards(-5, 20)
        ends = ends.with_rewards(np.where(world.goals[world.next_states], 9999, ends.rewards))
        ends = self._with_more_terminals(ends)
        discount = self._probe("discount", rewards(1, 20), 0.6, alphas(), epsilons, 300)
        target = self._probe("target", rewards(1, 20), 0.9, 1.0, epsilons, 300)
        if weighs:  # equal rewards give equal values
            target = self._from_anywhere(self._probe("target", rewards(5, 5), 0.9, 1.0, 0.8, 900))
        return [
            discount,
            target,
            self._probe("rate", rewards(1, 20), NO_FUTURE, extremes, epsilons, 300),
            self._probe("negative", rewards(-20, -1), 0.9, alphas(), epsilons, 800),
            self._from_anywhere(
                self._probe("terminal", ends, NEARLY_UNDISCOUNTED, alphas(), epsilons, 400)
            ),
        ]

    def for_exploration(self) -> list[Probe]:
        """With no future to learn, each row soon holds its rewards, and one is clearly the best."""
        n_states, n_actions = self.world.shape
        ranks = self.rng.permuted(np.tile(np.arange(1.0, n_actions + 1), (n_states, 1)), axis=1)
        positive, negative = (self.world.with_rewards(unit * ranks) for unit in (10, -10))
        # Trials may be as short as one step, so every level must come early in some probe.
        levels = [np.roll(EPSILONS, -shift) for shift in (0, 2, 4)]
        return [
            *(self._probe("levels", positive, NO_FUTURE, 0.9, each, 2800) for each in levels),
            self._probe("edge", negative, NO_FUTURE, 0.9, (0.0, 1.0, 0.0), 600),
            self._from_anywhere(self._probe("edge", positive, 0.9, 0.9, (1.7, 0.0, 1.0), 400)),
        ]

    def warm_up(self, is_plain: bool = False) -> Conditions:
        """Where compiled code must do exactly as interpreted code does.

        `is_plain` keeps the terminal states as they are, the rates steady and rewards positive.
        """
        least = 1 if is_plain else -10
        varied = self.world.with_rewards(self.rng.uniform(least, 20, self.world.shape))
        rates = Rates(np.array([1.0, 1.3, *(1 / np.arange(1, 60) ** 0.7), 0.005]))
        if is_plain:
            rates = Rates(np.full(len(rates.values), 0.4))
        else:
            varied = self._with_more_terminals(varied)
        experiment = Experiment(varied, 0.9, Schedule(rates, rates, 400), self.algorithm.target)
        probe = Probe("warm-up", varied, experiment.conditions(0), experiment.gamma, 4000)
        return self._from_anywhere(probe).conditions

    def _probe(
        self,
        name: str,
        world: World,
        gamma: float,
        alphas: ArrayLike,
        epsilons: ArrayLike,
        steps: int,
    ) -> Probe:
        """Short trials from a state with the most moves, far from any goal, so that pairs recur."""
        distance = np.nan_to_num(world.moves_to_goal(), posinf=0)
        start = np.lexsort((distance, world.legal.sum(axis=1)))[-1]
        world = replace(world, starts=(np.arange(world.shape[0]) == start).astype(float))
        alpha, epsilon = (
            Rates(np.resize(np.asarray(rate, float), TRIAL_LENGTH)) for rate in (alphas, epsilons)
        )
        schedule = Schedule(alpha, epsilon, trials=steps)
        experiment = Experiment(world, gamma, schedule, self.algorithm.target)
        return Probe(name, world, experiment.conditions(0), gamma, steps)

    def _from_anywhere(self, probe: Probe) -> Probe:
        """Every other trial starts beside a goal, and the rest anywhere."""
        trials = len(probe.conditions.starts)
        starts = self.rng.choice(np.flatnonzero(~probe.world.terminals), trials)
        if len(beside := np.flatnonzero(probe.world.moves_to_goal() == 1)):
            starts[1::2] = self.rng.choice(beside, trials // 2)
        return replace(probe, conditions=probe.conditions._replace(starts=starts))

    def _with_more_terminals(self, world: World) -> World:
        open_states = np.flatnonzero(~world.terminals)
        terminals = world.terminals.copy()
        terminals[self.rng.choice(open_states, len(open_states) // 8, replace=False)] = True
        return replace(world, terminals=terminals)
