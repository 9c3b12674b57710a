"""One-step algorithms, which differ only in how they value the next state."""

from typing import NamedTuple, Protocol

from reference.actions import WHOLE_ROW, best_value, mean_value, nth, with_value
from reference.jit import inlined
from reference.loop import Step
from reference.mdp import Table

ALL_MOVES, OTHER_MOVES, WORSE_MOVES = range(3)
FIRST_TIE, LAST_TIE, RANDOM_TIE = range(3)


class Variant(NamedTuple):
    """The ways in which correct agents differ."""

    explores: int = OTHER_MOVES
    ties: int = RANDOM_TIE
    uniform_when_untouched: bool = False
    clips_alpha: bool = False
    whole_row_max: bool = False
    random_start: bool = False


TEXTBOOK = Variant()


class Future(Protocol):
    """A way to value a next state. A named tuple, so that Numba compiles and caches it."""

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        """Return the value of a next state that is not terminal."""


class Target(Future, Protocol):
    """An algorithm's way of computing the target of its update."""

    @property
    def looks_ahead(self) -> bool:
        """Return whether it needs `step.next_action`."""

    @property
    def on_policy(self) -> bool:
        """Return whether it values the exploring policy, and so need not find the optimum."""


class QLearning(NamedTuple):
    looks_ahead: bool = False
    on_policy: bool = False

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        actions = WHOLE_ROW if variant.whole_row_max else step.next_actions
        return best_value(q, step.next_state, actions)


class Sarsa(NamedTuple):
    looks_ahead: bool = True
    on_policy: bool = True

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        return float(q[step.next_state, step.next_action])


class ExpectedSarsa(NamedTuple):
    looks_ahead: bool = False
    on_policy: bool = True

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        state, actions = step.next_state, step.next_actions
        best = best_value(q, state, actions)
        tied = with_value(q, state, actions, best)
        explored = explored_moves(variant, actions, tied, nth(tied or actions, 0))
        return (1 - step.epsilon) * best + step.epsilon * mean_value(q, state, explored)


Q_LEARNING, SARSA, EXPECTED_SARSA = QLearning(), Sarsa(), ExpectedSarsa()


@inlined
def explored_moves(variant: Variant, actions: int, tied: int, best: int) -> int:
    """Return the actions among which an agent explores.

    `tied` are the actions with the highest value, and `best` is the one of them that it chose.
    """
    if variant.explores == OTHER_MOVES:
        return actions & ~(1 << best) or actions
    if variant.explores == WORSE_MOVES:
        return actions & ~tied or actions
    return actions
