"""The probes: short runs with made-up rewards and rates, in which the table is recorded."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from grader.algorithms import Algorithm
from grader.checks.capabilities import Capabilities
from reference.experiment import Experiment
from reference.loop import Conditions
from reference.mdp import NOWHERE, Floats, World
from reference.schedules import Rates, Schedule

NEARLY_UNDISCOUNTED = 0.99  # not 1 itself, which a careful agent may refuse
EPISODE_LENGTH = 12  # short, so that the same few entries are met again and again
EPSILONS = (0.0, 0.04, 0.29, 0.63, 0.86, 1.0)  # no simple fractions, which a wrong rate could hit

# Of the probes with steady rates:
STATES = 5
CHANCES = (0.4, 0.4, 0.2)  # of two next states, and of the end
EPISODES, STEPS = 100, 400  # some code needs 100 episodes, for the averages that it plots
LONGEST_EPISODE = 200  # which luck passes 1 time in 10^19
ENDLESS = 12  # steps per episode at which a training loop is taken never to stop; the mean is 6
# Alpha and gamma, in enough pairs to tell any formula from another.
RATES = (
    (0.5, 0.6), (0.7, 0.9), (0.3, 0.2), (0.9, 0.4), (0.6, 0.99), (0.8, 0.1),
    (0.4, 0.8), (0.9, 0.7), (0.2, 0.5), (0.7, 0.3), (0.5, 0.95), (0.35, 0.45),
)  # fmt: skip
REWARDS = {"mixed": (-10, 20), "negative": (-20, -1)}
LARGEST_VALUE = 250  # that those rewards add up to
# At an epsilon of 1, code that takes its policy's likeliest action for the best would find none.
STEADY_EPSILONS = (EPSILONS[3], *EPSILONS[:3], EPSILONS[4], 0.97)


@dataclass(frozen=True)
class Probe:
    name: str
    world: World
    conditions: Conditions
    gamma: float
    steps: int  # at most, for a student's own training loop
    episodes: int = 0  # that such a loop is asked for
    unit: float = 1.0  # the scale of its rewards, and so of what counts as small


def for_a_training_loop(conditions: Conditions) -> Conditions:
    """Remove the time limit and the looking ahead, which a student's own loop decides."""
    episodes = len(conditions.starts)
    return conditions._replace(
        longest_trial=1 << 62,
        looks_ahead=False,
        alpha_by_episode=True,
        epsilon_by_episode=True,
        alphas=np.full(episodes, conditions.alphas[0]),
        epsilons=np.full(episodes, conditions.epsilons[0]),
    )


def rewired(graph: World, rng: np.random.Generator) -> World:
    """Return a graph of the same shape with cycles, since a simple one may hide a mistake."""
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
    can: Capabilities = field(default_factory=Capabilities)

    def for_update(self) -> list[Probe]:
        """Return probes in the assignment's own world, each with other rewards and rates."""
        world, rng = self.world, self.rng
        # An update that weighs the next state's values by epsilon must meet several, and ties too.
        weighs = "epsilon" in self.algorithm.parameters
        epsilons = (0.3, 0.8, 0.6, 0.1, 0.7) if weighs else (0.5,)

        def rewards(low: float, high: float) -> World:
            return self._paying(world, rng.uniform(low, high, world.shape).round(1))

        def alphas() -> Floats:
            return rng.uniform(0.1, 0.9, EPISODE_LENGTH).round(2)

        # Above 1 on one step of an episode only: more could overflow a float32 table.
        extremes = np.array([0.5, 1.4, 0.005, *alphas()[3:]])
        ends = rewards(-5, 20)
        ends = self._paying(ends, np.where(world.goals[world.next_states], 9999, ends.rewards))
        ends = self._with_more_terminals(ends)
        discount = self._probe("discount", rewards(1, 20), 0.6, alphas(), epsilons, 300)
        target = self._probe("target", rewards(1, 20), 0.9, 1.0, epsilons, 300)
        if weighs:  # equal rewards give equal values
            target = self._from_anywhere(self._probe("target", rewards(5, 5), 0.9, 1.0, 0.8, 900))
        return [
            discount,
            target,
            self._probe("rate", rewards(1, 20), self.can.least_gamma, extremes, epsilons, 300),
            self._probe("negative", rewards(-20, -1), 0.9, alphas(), epsilons, 800),
            self._from_anywhere(
                self._probe("terminal", ends, NEARLY_UNDISCOUNTED, alphas(), epsilons, 400)
            ),
        ]

    def for_exploration(self) -> list[Probe]:
        """Return probes with almost no discount, so that each row soon has a clear best action."""
        n_states, n_actions = self.world.shape
        ranks = self.rng.permuted(np.tile(np.arange(1.0, n_actions + 1), (n_states, 1)), axis=1)
        positive, negative = (self.world.with_rewards(unit * ranks) for unit in (10, -10))
        gamma = self.can.least_gamma
        # Episodes may be as short as one step, so every epsilon must come early in some probe.
        orders = [np.roll(EPSILONS, -shift) for shift in (0, 2, 4)]
        return [
            *(self._probe("epsilons", positive, gamma, 0.9, each, 2800) for each in orders),
            self._probe("edge", negative, gamma, 0.9, (0.0, 1.0, 0.0), 600),
            self._from_anywhere(self._probe("edge", positive, 0.9, 0.9, (1.7, 0.0, 1.0), 400)),
        ]

    def steady(self) -> list[Probe]:
        """Return probes that serve both checks, for code whose rates cannot vary within a run."""
        kinds = [(name, epsilon) for name in REWARDS for epsilon in STEADY_EPSILONS]
        pairs = list(zip(kinds, RATES, strict=True))
        if self.can.chooses_epsilon:  # then half as many probes will do
            pairs = pairs[::2]
        elif not self.can.scores_exploration:  # likewise, but with each epsilon once
            pairs = pairs[:6:2] + pairs[7::2]
        return [self.small(name, *rates, epsilon, EPISODES) for (name, epsilon), rates in pairs]

    def small(self, name: str, alpha: float, gamma: float, epsilon: float, episodes: int) -> Probe:
        """Return a probe with steady rates, in a few of the world's states."""
        unit = min(1.0, (self.can.declared.largest_value or LARGEST_VALUE) / LARGEST_VALUE)
        world = self._small_world()
        # Each outcome pays its own reward, so the best move keeps changing. None pays 0, which
        # some code takes for a signal.
        drawn = self.rng.uniform(*REWARDS[name], world.rewards.shape).round() + 0.5
        world = self._paying(world, drawn * unit)
        probe = self._steady(name, world, (alpha, gamma, epsilon), LONGEST_EPISODE, episodes)
        return replace(probe, unit=unit)

    def cancelling(self) -> Probe:
        """Return a greedy probe of single moves, in which a state's values often add up to 0."""
        probe = self.small("mixed", 0.5, 0.5, 0.0, EPISODES)
        world, signs = probe.world, (-1) ** probe.world.legal.cumsum(axis=1)
        world = replace(world, next_states=world.next_states[:, :, [-1] * len(CHANCES)])
        world = self._paying(world, 9 * probe.unit * signs)
        steady = self._steady("edge", world, (0.5, 0.5, 0.0), 1, 1)
        return replace(steady, unit=probe.unit, steps=STEPS // 10)

    def for_examples(self) -> list[Probe]:
        """Return unscored runs with the world's real moves and round numbers, to show a mistake."""
        world, unit = self.world, (self.can.declared.largest_value or 100) / 50
        gains, losses = (
            self._paying(world, sign * unit * self.rng.integers(1, 6, world.shape))
            for sign in (1, -1)
        )

        def probe(world: World, rates: tuple[float, float, float]) -> Probe:
            steady = self._steady("example", world, rates, EPISODE_LENGTH, EPISODES)
            return replace(steady, steps=STEPS)

        # The first reaches goals. The second stays near the start, and so fills whole rows.
        return [self._from_anywhere(probe(gains, (0.5, 0.9, 0.5))), probe(losses, (0.2, 0.5, 0.8))]

    def warm_up(self, is_plain: bool = False) -> Conditions:
        """Return a run in which compiled code must do exactly as interpreted code does.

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
        """Start short episodes far from any goal, with the most moves, so that entries recur."""
        distance = np.nan_to_num(world.moves_to_goal(), posinf=0)
        start = np.lexsort((distance, world.legal.sum(axis=1)))[-1]
        world = replace(world, starts=(np.arange(world.shape[0]) == start).astype(float))
        alpha, epsilon = (
            Rates(np.resize(np.asarray(rate, float), EPISODE_LENGTH)) for rate in (alphas, epsilons)
        )
        schedule = Schedule(alpha, epsilon, trials=steps)
        experiment = Experiment(world, gamma, schedule, self.algorithm.target)
        return Probe(name, world, experiment.conditions(0), gamma, steps)

    def _steady(
        self, name: str, world: World, rates: tuple[float, float, float], length: int, episodes: int
    ) -> Probe:
        alpha, gamma, epsilon = rates
        gamma = gamma if self.can.fixed_gamma is None else self.can.fixed_gamma
        alphas, epsilons = (Rates(np.full(length, rate)) for rate in (alpha, epsilon))
        # A loop that plays a few more episodes than it was asked to does no harm.
        schedule = Schedule(alphas, epsilons, 2 * episodes if self.can.owns_loop else STEPS)
        experiment = Experiment(world, gamma, schedule, self.algorithm.target)
        conditions = experiment.conditions(int(self.rng.integers(1 << 32)))
        if self.can.owns_loop:
            steps = 2 * ENDLESS * episodes
            return Probe(name, world, for_a_training_loop(conditions), gamma, steps, episodes)
        return Probe(name, world, conditions, gamma, STEPS)

    def _small_world(self) -> World:
        """Join a few states at random.

        Any move may end the episode, so none needs a time limit, which some code cannot tell from
        a goal. Moves keep their legality, since the student's code may work that out for itself.
        """
        world, rng = self.world, self.rng
        options = world.legal.sum(axis=1)
        states = rng.permutation(np.flatnonzero(options > 1))
        # With about four moves, each is soon tried often enough. Two have the most and fewest.
        usual = states[np.argsort(np.abs(options[states] - 4), kind="stable")]
        extremes = states[[options[states].argmax(), options[states].argmin()]]
        chosen = np.array(list(dict.fromkeys([*extremes, *usual])))
        states = chosen[:STATES]
        # Some training loops rely on an episode being longer than one move.
        has_own_starts = self.can.owns_loop and len(chosen) > STATES
        starts = chosen[STATES : STATES + 2] if has_own_starts else states
        shape = (*world.shape, len(CHANCES))
        next_states = rng.choice(states, shape)
        ends = np.flatnonzero(world.goals)[:1]
        if self.can.declared.final_reward:  # such code treats a goal and a pit differently
            ends = np.append(ends, np.flatnonzero(world.terminals & ~world.goals)[:1])
        next_states[states, :, -1] = np.resize(ends, (world.shape[1], len(states))).T
        legal = world.legal[:, :, None]
        return replace(
            world,
            chances=np.where(legal, CHANCES, 0.0),
            next_states=np.where(legal, next_states, NOWHERE),
            rewards=np.zeros(shape),
            starts=np.isin(np.arange(world.shape[0]), starts) / len(starts),
        )

    def _paying(self, world: World, rewards: ArrayLike) -> World:
        """Give `world` these rewards, except on final steps whose reward the code relies on."""
        world = world.with_rewards(rewards)
        if self.can.declared.final_reward is None:
            return world
        real, by_end = self.world, np.zeros(world.shape[0])
        by_end[real.next_states[real.possible]] = real.rewards[real.possible]
        is_final = real.terminals[world.next_states]
        return world.with_rewards(np.where(is_final, by_end[world.next_states], world.rewards))

    def _from_anywhere(self, probe: Probe) -> Probe:
        """Start every other episode beside a goal, and the rest anywhere."""
        episodes = len(probe.conditions.starts)
        starts = self.rng.choice(np.flatnonzero(~probe.world.terminals), episodes)
        if len(beside := np.flatnonzero(probe.world.moves_to_goal() == 1)):
            starts[1::2] = self.rng.choice(beside, episodes // 2)
        return replace(probe, conditions=probe.conditions._replace(starts=starts))

    def _with_more_terminals(self, world: World) -> World:
        open_states = np.flatnonzero(~world.terminals)
        terminals = world.terminals.copy()
        terminals[self.rng.choice(open_states, len(open_states) // 8, replace=False)] = True
        return replace(world, terminals=terminals)
