"""Plays the student's agent through the episode loop under CPython."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..loop import NO_ACTION, START, Conditions, Step, play
from ..wire.message import Misuse
from .tables import as_array

STEPS_PER_SIGN_OF_LIFE = 128


def legal_moves(conditions: Conditions) -> NDArray[np.bool_]:
    """Return whether each move is legal, by state and action."""
    first_outcomes = conditions.next_states[:: conditions.n_outcomes]
    return np.asarray(first_outcomes.reshape(-1, conditions.n_actions) >= 0)


class Moves:
    """The legal actions of each state, and a trace of those that were taken."""

    def __init__(self, conditions: Conditions) -> None:
        rows = legal_moves(conditions).tolist()
        self._lists = [[action for action, legal in enumerate(row) if legal] for row in rows]
        self.trace = bytearray()

    def legal(self, state: int) -> list[int]:
        return self._lists[state].copy()

    def take(self, state: int, action: Any) -> int:
        try:
            if (index := operator.index(action)) in self._lists[state]:
                self.trace.append(index)
                return index
        except TypeError:
            pass
        shown = action.item() if isinstance(action, np.generic) else action
        text = f"act({state}, {self._lists[state]}, ...) returned {shown!r:.60}"
        raise Misuse("illegal-action", text, "act")


class Student:
    """An agent whose `update` takes `parameters`, which are some of the fields of a Step."""

    def __init__(self, agent: Any, parameters: Sequence[str], shape: tuple[int, int]) -> None:
        self.agent, self.shape = agent, shape
        self.indices = tuple(map(Step._fields.index, parameters))
        self._arguments = operator.itemgetter(*self.indices)
        self._wants_next_action = "next_action" in parameters

    def act(self, state: int, actions: list[int], epsilon: float) -> Any:
        return self.agent.act(state, actions, epsilon)

    def update(self, step: Step) -> None:
        self.agent.update(*self.arguments(step))

    def arguments(self, step: Step) -> Any:
        if self._wants_next_action and step.next_action == NO_ACTION:
            step = step._replace(next_action=None)  # type: ignore[arg-type]
        return self._arguments(step)

    def held(self) -> Any:
        """Return the agent's table, in whatever form it has."""
        agent = self.agent
        declared = any("q" in vars(holder) for holder in type(agent).__mro__)
        if not declared and not hasattr(agent, "q"):
            raise Misuse("crash", "the agent has no attribute q", "__init__")
        return agent.q

    def table(self) -> NDArray[np.float64]:
        return as_array(self.held(), self.shape)


def in_lists(conditions: Conditions) -> Conditions:
    """Replace the arrays by lists, which CPython indexes faster and which hold plain numbers."""
    return Conditions._make(np.asarray(field).tolist() for field in conditions)


class InterpretedRun:
    """Plays a Student, or a stand-in for one. It sees only plain ints, floats and lists."""

    def __init__(self, student: Any, conditions: Conditions, alive: Callable[[], None]) -> None:
        self.table = student.table
        self._student = student
        self._alive = alive
        self._moves = Moves(conditions)
        self._conditions = in_lists(conditions)
        self._position = START

    def advance(self, steps: int) -> NDArray[np.uint8]:
        """Play `steps` more steps, or to the run's end. Returns each action that `act` chose."""
        self._moves.trace = bytearray()
        episodes = len(self._conditions.starts)
        while steps and self._position.episode < episodes:
            some = min(steps, STEPS_PER_SIGN_OF_LIFE)
            played, _, self._position = play(
                self._student, self._moves, self._conditions, self._position, episodes, some
            )
            steps -= played
            self._alive()
        return np.frombuffer(self._moves.trace, dtype=np.uint8)
