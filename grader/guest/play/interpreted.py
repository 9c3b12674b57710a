"""A run of the student's agent under CPython."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..loop import START, Conditions, play
from .student import Moves

STEPS_PER_SIGN_OF_LIFE = 128


def in_lists(conditions: Conditions) -> Conditions:
    """With lists for arrays: CPython indexes them faster, and they hold plain numbers."""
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
        trials = len(self._conditions.starts)
        while steps and self._position.trial < trials:
            some = min(steps, STEPS_PER_SIGN_OF_LIFE)
            played, _, self._position = play(
                self._student, self._moves, self._conditions, self._position, trials, some
            )
            steps -= played
            self._alive()
        return np.frombuffer(self._moves.trace, dtype=np.uint8)
