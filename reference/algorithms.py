"""One-step algorithms. They differ only in their future: what a next state is taken to be worth."""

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
        """The worth of a next state that is not terminal."""


class Target(Future, Protocol):
    """What an algorithm learns toward."""

    @property
    def looks_ahead(self) -> bool:
        """Whether it needs `step.next_action`."""

    @property
    def on_policy(self) -> bool:
        """Whether it values the policy that explores, and so need not find the optimum."""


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
    """What an agent explores among, having chosen `best` from the actions `tied` for the best."""
    if variant.explores == OTHER_MOVES:
        return actions & ~(1 << best) or actions
    if variant.explores == WORSE_MOVES:
        return actions & ~tied or actions
    return actions
