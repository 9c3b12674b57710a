"""The textbook agent, for any one-step algorithm and in each accepted variation."""

from typing import NamedTuple

import numpy as np

from reference.actions import best_value, nth, size, with_value
from reference.algorithms import (
    LAST_TIE,
    Q_LEARNING,
    RANDOM_TIE,
    TEXTBOOK,
    Target,
    Variant,
    explored_moves,
)
from reference.experiment import Experiment
from reference.jit import inlined, kernel
from reference.loop import Conditions, Step
from reference.mdp import Mask, Table, World
from reference.policy import Threshold
from reference.run import Moves, Run, RunState, Watch, watch
from reference.schedules import LONGEST_TRIAL, TRIALS, Rates, Schedule

SMALL_START = 0.01


class Agent(NamedTuple):
    """An epsilon-greedy agent with a table. It is a named tuple so that Numba can compile it."""

    q: Table
    gamma: float
    rng: np.random.Generator
    target: Target
    variant: Variant
    broke_tie: Mask  # one flag, which is set once `variant.ties` has decided a choice

    def update(self, step: Step) -> None:
        q, gamma, state, action, reward = self.q, self.gamma, step.state, step.action, step.reward
        alpha = min(step.alpha, 1.0) if self.variant.clips_alpha else step.alpha
        future = self.target.future(q, step, self.variant) if step.next_actions else 0.0
        q[state, action] += alpha * (reward + gamma * future - q[state, action])

    def act(self, state: int, actions: int, epsilon: float) -> int:
        variant, n_actions = self.variant, self.q.shape[1]
        top = best_value(self.q, state, actions)
        tied = with_value(self.q, state, actions, top)
        untouched = top == 0 and tied == actions
        if tied == 0 or (untouched and variant.uniform_when_untouched):
            return _pick(self.rng, actions, n_actions)

        best = nth(tied, 0)
        if tied != 1 << best:
            self.broke_tie[0] = True
            if variant.ties == LAST_TIE:
                best = nth(tied, size(tied, n_actions) - 1)
            elif variant.ties == RANDOM_TIE:
                best = _pick(self.rng, tied, n_actions)
        if self.rng.random() >= epsilon:
            return best
        return _pick(self.rng, explored_moves(variant, actions, tied, best), n_actions)


@inlined
def _pick(rng: np.random.Generator, actions: int, n_actions: int) -> int:
    """Return one of a set of actions, each with the same probability."""
    count = size(actions, n_actions)
    return nth(actions, int(rng.random() * count) if count > 1 else 0)


@kernel
def _watch_agent(
    agent: Agent, moves: Moves, conditions: Conditions, so_far: RunState, order: Watch
) -> RunState:
    return watch(agent, moves, conditions, so_far, order)


def new_run(experiment: Experiment, seed: int, variant: Variant, threshold: Threshold) -> Run:
    """Return the run of a new reference agent, before its first step."""
    rng = np.random.default_rng(seed)
    small = rng.uniform(0, SMALL_START, experiment.world.shape)
    table = small if variant.random_start else np.zeros_like(small)
    gamma, target = float(experiment.gamma), experiment.target
    agent = Agent(table, gamma, rng, target, variant, np.zeros(1, bool))
    watcher = _watch_agent(type(target))
    return Run(watcher, agent, experiment, experiment.conditions(seed), threshold)


def train(
    world: World,
    gamma: float,
    alphas: Rates,
    epsilons: Rates,
    seed: int,
    *,
    target: Target = Q_LEARNING,
    variant: Variant = TEXTBOOK,
    trials: int = TRIALS,
    longest_trial: int = LONGEST_TRIAL,
) -> Run:
    """Train a new reference agent for a whole run. The package's docstring has an example."""
    schedule = Schedule(alphas, epsilons, trials, longest_trial)
    experiment = Experiment(world, gamma, schedule, target)
    return new_run(experiment, seed, variant, Threshold(gamma=float(gamma))).to_the_end()
