"""The textbook Q-learning agent, in each of its accepted variants."""

import itertools
import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reference.jit import inlined, kernel
from reference.loop import Course, Position
from reference.run import WHOLE_ROW, Moves, Run, Tally, Target, best_value, has, watch
from reference.worlds import Table, World

ALL_MOVES, OTHER_MOVES, WORSE_MOVES = range(3)
FIRST_TIE, LAST_TIE, RANDOM_TIE = range(3)
SMALL_START = 0.01
TRIALS = 3000


class Variant(NamedTuple):
    explores: int = OTHER_MOVES
    ties: int = RANDOM_TIE
    uniform_when_untouched: bool = False
    clips_alpha: bool = False
    whole_row_max: bool = False
    random_start: bool = False


TEXTBOOK = Variant()
# How an agent explores and breaks ties decides how long it takes; the other aspects matter less.
MAIN_VARIANTS = [Variant(*choice) for choice in itertools.product(range(3), range(3))]


def main_variants(world: World) -> list[Variant]:
    """Where values can be negative, a max that sees a wall's 0 changes what is learned, too."""
    whole_row = [variant._replace(whole_row_max=True) for variant in MAIN_VARIANTS]
    return MAIN_VARIANTS + whole_row if (world.rewards < 0).any() else MAIN_VARIANTS


def with_minor_aspects(variant: Variant, index: int) -> Variant:
    """`variant` with the aspects that matter little set from the low bits of `index`."""
    return variant._replace(
        uniform_when_untouched=bool(index & 1),
        clips_alpha=bool(index & 2),
        random_start=bool(index & 4),
    )


@inlined
def _pick(rng: np.random.Generator, actions: int, n_actions: int) -> int:
    """One of a set of actions, each as likely as the others."""
    count = 0
    for action in range(n_actions):
        count += has(actions, action)
    skip = int(rng.random() * count) if count > 1 else 0
    chosen = 0
    for action in range(n_actions):
        skip -= has(actions, action)
        chosen += skip >= 0
    return chosen


class Agent(NamedTuple):
    q: Table
    gamma: float
    rng: np.random.Generator
    variant: Variant

    def act(self, state: int, actions: int, epsilon: float) -> int:
        variant, n_actions = self.variant, self.q.shape[1]
        top = best_value(self.q, state, actions)
        tied = 0
        for action in range(n_actions):
            tied |= int(has(actions, action) and self.q[state, action] == top) << action
        untouched = top == 0 and tied == actions
        if tied == 0 or (untouched and variant.uniform_when_untouched):
            return _pick(self.rng, actions, n_actions)

        if variant.ties == RANDOM_TIE:
            best = _pick(self.rng, tied, n_actions)
        else:
            best = -1
            for action in range(n_actions):
                if has(tied, action) and (best < 0 or variant.ties == LAST_TIE):
                    best = action
        if self.rng.random() >= epsilon:
            return best

        if variant.explores == OTHER_MOVES:
            others = actions & ~(1 << best)
        else:
            others = actions & ~tied if variant.explores == WORSE_MOVES else actions
        return _pick(self.rng, others or actions, n_actions)

    def update(
        self,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        next_actions: int,
        alpha: float,
    ) -> None:
        future = 0.0
        if next_actions:
            considered = WHOLE_ROW if self.variant.whole_row_max else next_actions
            future = best_value(self.q, next_state, considered)
        if self.variant.clips_alpha:
            alpha = min(alpha, 1.0)
        self.q[state, action] += alpha * (reward + self.gamma * future - self.q[state, action])


@kernel
def _watch_agent(
    agent: Agent,
    moves: Moves,
    course: Course,
    position: Position,
    trace: NDArray[np.uint8],
    tally: Tally,
    target: Target,
) -> tuple[int, Position]:
    return watch(agent, moves, course, position, trace, tally, target)


def train(
    world: World,
    gamma: float,
    alphas: Table,
    epsilons: Table,
    seed: int,
    *,
    variant: Variant = TEXTBOOK,
    trials: int = TRIALS,
    target: Target | None = None,
    step_cap: int = sys.maxsize,
    until_settled: bool = False,
) -> Run:
    """One run of a new agent. It succeeds by reaching a goal, unless `target` asks for more."""
    rng = np.random.default_rng(seed)
    table = rng.uniform(0, SMALL_START, world.shape) * variant.random_start
    agent = Agent(table, float(gamma), rng, variant)
    course = world.course(alphas, epsilons, trials)
    run = Run(_watch_agent, agent, world, course, target or Target(gamma=float(gamma)))
    trace = np.empty(1 << 20, np.uint8)
    while not run.over and run.steps < step_cap:
        run.advance(trace[: step_cap - run.steps])
        if until_settled and run.settled_at is not None:
            break
    return run
