"""A world: any finite Markov decision process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Table = Floats  # of Q values: a row for each state, a column for each action
Outcome = tuple[float, int, float]  # a chance, the next state and the reward

NOWHERE = -1


@dataclass(frozen=True, eq=False)
class World:
    """A move has outcomes, each with a chance, a next state and a reward.

    Those arrays are by state, action and outcome. A move's outcomes come first, and any indices
    left over have no chance and lead NOWHERE. So does every index of an illegal move.
    """

    chances: Floats
    next_states: Ints
    rewards: Floats
    starts: Floats  # the chance that an episode begins in each state
    terminals: Mask
    goals: Mask  # the terminal states that are a success

    @classmethod
    def of(
        cls,
        moves: Sequence[Sequence[Sequence[Outcome]]],
        starts: ArrayLike,
        terminals: ArrayLike,
        goals: ArrayLike,
    ) -> "World":
        """Build a world from each state's list of actions, and each action's list of outcomes."""
        n_outcomes = max(len(outcomes) for actions in moves for outcomes in actions)
        shape = (len(moves), max(map(len, moves)), n_outcomes)
        chances, next_states, rewards = np.zeros(shape), np.full(shape, NOWHERE), np.zeros(shape)
        for state, actions in enumerate(moves):
            for action, outcomes in enumerate(actions):
                for index, outcome in enumerate(outcomes):
                    at = state, action, index
                    chances[at], next_states[at], rewards[at] = outcome
        masks = np.array(terminals, bool), np.array(goals, bool)
        world = cls(chances, next_states, rewards, np.array(starts, float), *masks)
        return world.with_rewards(rewards)

    @property
    def shape(self) -> tuple[int, int]:
        return self.chances.shape[0], self.chances.shape[1]

    @property
    def n_outcomes(self) -> int:
        return int(self.chances.shape[2])

    @cached_property
    def is_random(self) -> bool:
        return self.n_outcomes > 1 or int(np.count_nonzero(self.starts)) > 1

    @property
    def start(self) -> int:
        """Return the likeliest start state."""
        return int(self.starts.argmax())

    @cached_property
    def possible(self) -> Mask:
        """Return a mask of the outcomes that can happen. A terminal state has none."""
        return np.asarray((self.chances > 0) & ~self.terminals[:, None, None])

    @cached_property
    def legal(self) -> Mask:
        """Return a mask of the legal moves, by state and action."""
        return np.asarray(self.possible.any(axis=2))

    @cached_property
    def move_rewards(self) -> Floats:
        """Return the expected reward of each move."""
        return self.expected(self.rewards)

    def expected(self, by_outcome: Floats) -> Floats:
        """Return each move's expected value of a quantity that is given by outcome."""
        return np.asarray(np.einsum("sao,sao->sa", self.chances, by_outcome))

    def with_rewards(self, rewards: ArrayLike) -> "World":
        """Return a copy with other rewards, which are given by outcome or by move."""
        by_outcome = np.asarray(rewards, np.float64).reshape(*self.shape, -1)
        return replace(self, rewards=np.where(self.possible, by_outcome, 0.0))

    def moves_to_goal(self) -> Floats:
        """Return the fewest moves from each state to a goal, or infinity if none leads there."""
        distance = np.where(self.goals, 0.0, np.inf)
        while True:
            through = np.where(self.possible, distance[self.next_states] + 1, np.inf)
            shortest = np.minimum(distance, through.min(axis=(1, 2)))
            if np.array_equal(shortest, distance):
                return distance
            distance = shortest

    def reachable(self) -> Mask:
        """Return a mask of the states that some episode can visit."""
        reached = frontier = self.starts > 0
        while frontier.any():
            entered = np.zeros_like(reached)
            entered[self.next_states[frontier][self.possible[frontier]]] = True
            reached, frontier = reached | entered, entered & ~reached
        return reached


def merged(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return a move's outcomes, with equal ones combined and impossible ones left out."""
    chances: dict[tuple[int, float], float] = {}
    for chance, next_state, reward in outcomes:
        chances[next_state, reward] = chances.get((next_state, reward), 0.0) + chance
    total = sum(chances.values())
    return [(chance / total, *result) for result, chance in chances.items() if chance > 0]
