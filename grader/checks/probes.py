"""The probes: short runs in the assignment's own world, with all else varied."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from reference.loop import Course
from reference.worlds import ILLEGAL, Table, World

# Not 0 and 1 themselves, which a careful agent may refuse.
NO_FUTURE, NEARLY_UNDISCOUNTED = 1e-9, 0.99
TRIAL_LENGTH = 12
EPSILONS = (0.0, 0.04, 0.29, 0.63, 0.86, 1.0)


@dataclass(frozen=True)
class Probe:
    name: str
    world: World
    course: Course
    gamma: float
    steps: int


def rewired(graph: World, rng: np.random.Generator) -> World:
    """A graph of the same shape with cycles and choices, for one that may hide a mistake."""
    states = np.flatnonzero(~graph.terminals)
    next_state = rng.choice(states, graph.shape)
    next_state[states, 1] = np.roll(states, -1)  # every state can be reached
    next_state[states[-1], -1 if graph.shape[1] > 2 else 0] = np.flatnonzero(graph.goals)[0]
    next_state[states[1:-1:2], 0] = ILLEGAL
    return replace(graph, next_state=next_state)


def update_probes(world: World, rng: np.random.Generator) -> list[Probe]:
    """The plainest comes first, since it supplies the examples in findings."""

    def rewards(low: float, high: float) -> World:
        return world.with_rewards(rng.uniform(low, high, world.shape).round(1))

    def alphas() -> Table:
        return rng.uniform(0.1, 0.9, TRIAL_LENGTH).round(2)

    # Above 1 on one step a trial only: more could overflow a float32 table.
    extremes = np.array([0.5, 1.4, 0.005, *alphas()[3:]])
    ends = rewards(-5, 20)
    ends = ends.with_rewards(np.where(world.goals[world.next_state], 9999, ends.rewards))
    ends = _with_more_terminals(ends, rng)
    return [
        _probe("discount", rewards(1, 20), 0.6, alphas(), 0.5, 300),
        _probe("target", rewards(1, 20), 0.9, 1.0, 0.5, 300),
        _probe("rate", rewards(1, 20), NO_FUTURE, extremes, 0.5, 300),
        _probe("negative", rewards(-20, -1), 0.9, alphas(), 0.5, 800),
        _from_anywhere(_probe("terminal", ends, NEARLY_UNDISCOUNTED, alphas(), 0.5, 400), rng),
    ]


def exploration_probes(world: World, rng: np.random.Generator) -> list[Probe]:
    """With no future to learn, each row soon holds its rewards, and one is clearly the best."""
    n_states, n_actions = world.shape
    ranks = rng.permuted(np.tile(np.arange(1.0, n_actions + 1), (n_states, 1)), axis=1)
    positive, negative = world.with_rewards(10 * ranks), world.with_rewards(-10 * ranks)
    # Trials may be as short as one step, so every level must come early in some probe.
    levels = [np.resize(np.roll(EPSILONS, -shift), TRIAL_LENGTH) for shift in (0, 2, 4)]
    return [
        *(_probe("levels", positive, NO_FUTURE, 0.9, epsilons, 2800) for epsilons in levels),
        _probe("negative", negative, NO_FUTURE, 0.9, (0.0, 1.0, 0.0), 600),
        _from_anywhere(_probe("above-one", positive, 0.9, 0.9, (1.7, 0.0, 1.0), 400), rng),
    ]


def warm_up(world: World, rng: np.random.Generator) -> Course:
    """Where compiled code must do exactly as interpreted code does."""
    varied = _with_more_terminals(world.with_rewards(rng.uniform(-10, 20, world.shape)), rng)
    rates = np.array([1.0, 1.3, *(1 / np.arange(1, 60) ** 0.7), 0.005])
    probe = Probe("warm-up", varied, varied.course(rates, rates, 400), 0.9, 4000)
    return _from_anywhere(probe, rng).course


def _probe(
    name: str, world: World, gamma: float, alphas: ArrayLike, epsilons: ArrayLike, steps: int
) -> Probe:
    """Short trials from a state with the most moves, far from any goal, so that pairs recur."""
    distance = np.nan_to_num(world.moves_to_goal(), posinf=0)
    start = np.lexsort((distance, world.legal.sum(axis=1)))[-1]
    world = replace(world, start=int(start))
    rates = (np.resize(np.asarray(rate, float), TRIAL_LENGTH) for rate in (alphas, epsilons))
    return Probe(name, world, world.course(next(rates), next(rates), steps), gamma, steps)


def _from_anywhere(probe: Probe, rng: np.random.Generator) -> Probe:
    """Every other trial starts beside a goal, and the rest anywhere."""
    trials = len(probe.course.starts)
    starts = rng.choice(np.flatnonzero(~probe.world.terminals), trials)
    if len(beside := np.flatnonzero(probe.world.moves_to_goal() == 1)):
        starts[1::2] = rng.choice(beside, trials // 2)
    return replace(probe, course=probe.course._replace(starts=starts))


def _with_more_terminals(world: World, rng: np.random.Generator) -> World:
    open_states = np.flatnonzero(~world.terminals)
    terminals = world.terminals.copy()
    terminals[rng.choice(open_states, len(open_states) // 8, replace=False)] = True
    return replace(world, terminals=terminals)
