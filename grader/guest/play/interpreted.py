"""A run of the student's agent under CPython."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..loop import Course, Position, play
from ..wire.message import Misuse

STEPS_PER_SIGN_OF_LIFE = 128


class Moves:
    """The legal actions of each state, as the trial loop asks for them."""

    def __init__(self, course: Course) -> None:
        legal = course.next_state.reshape(-1, course.n_actions) >= 0
        legal[course.terminal] = False
        self._lists = [[a for a, allowed in enumerate(row) if allowed] for row in legal.tolist()]

    def legal(self, state: int) -> list[int]:
        return self._lists[state].copy()

    def checked(self, state: int, action: Any) -> int:
        try:
            if (index := operator.index(action)) in self._lists[state]:
                return index
        except TypeError:
            pass
        shown = action.item() if isinstance(action, np.generic) else action
        text = f"act({state}, {self._lists[state]}, ...) returned {shown!r:.60}"
        raise Misuse("illegal-action", text, "act")


def read_table(agent: Any, shape: tuple[int, int]) -> NDArray[np.float64]:
    """A copy of the agent's table."""
    if not any("q" in vars(holder) for holder in type(agent).__mro__) and not hasattr(agent, "q"):
        raise Misuse("crash", "the agent has no attribute q", "__init__")
    held = agent.q
    try:
        table = np.array(held, dtype=np.float64)
    except (TypeError, ValueError):
        text = f"q is a {type(held).__name__} that np.asarray cannot turn into a table of numbers"
        raise Misuse("crash", text, "__init__") from None
    if table.shape != shape:
        raise Misuse("crash", f"q has shape {table.shape}, not {shape}", "__init__")
    return table


def in_lists(course: Course) -> Course:
    """A course of arrays as lists, which CPython indexes faster and which hold plain numbers."""
    return Course(course.n_actions, *(table.tolist() for table in course[1:]))


class InterpretedRun:
    """Plays `agent` on a course of arrays. The agent sees only plain ints, floats and lists."""

    def __init__(self, agent: Any, course: Course, alive: Callable[[], None]) -> None:
        self._agent = agent
        self._alive = alive
        self._shape = (len(course.terminal), course.n_actions)
        self._moves = Moves(course)
        self._course = in_lists(course)
        self._position = Position(0, 0, 0)

    def advance(self, steps: int) -> NDArray[np.uint8]:
        """Play up to `steps` more steps and return their actions: fewer once the run is over."""
        actions = bytearray()
        trials = len(self._course.starts)
        while len(actions) < steps and self._position.trial < trials:
            trace = bytearray(min(STEPS_PER_SIGN_OF_LIFE, steps - len(actions)))
            played, self._position = play(
                self._agent, self._moves, self._course, self._position, trials, trace
            )
            actions += trace[:played]
            self._alive()
        return np.frombuffer(actions, dtype=np.uint8)

    def table(self) -> NDArray[np.float64]:
        return read_table(self._agent, self._shape)
