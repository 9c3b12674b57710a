"""The function that is compiled: the trial loop, with the `moves` that it needs."""

import operator
from typing import Any, NamedTuple

import numpy as np

from ..loop import Course, Position, play
from .kinds import Static
from .library.memory import at, has_room, list_from_row, start_step
from .library.memory import position as row_index
from .library.values import value_of

STEPS_BETWEEN_CHECKS = 256  # of the arena's room
ILLEGAL = -(2**63)
TRIAL, STEP, STATE, WANTED, PLAYED = range(5)  # the words of a run's cursor


class Moves(NamedTuple):
    """As `interpreted.Moves`. A row holds a state's count of legal actions, then the actions."""

    rows: Any
    actions: Any  # by move: its action, or ILLEGAL
    n_actions: Any

    def legal(self, state: int) -> Any:
        start_step()  # the loop holds no temporary value when it asks for a list
        return list_from_row(self.rows, row_index(self.rows, state), self.n_actions)

    def checked(self, state: int, action: Any) -> int:
        """A search, so that the processor predicts the action and need not wait for the table."""
        index, first = operator.index(action), state * value_of(self.n_actions)
        for move in range(first, first + value_of(self.n_actions)):
            if at(self.actions, move) == index:  # `legal` has checked the state
                return int(move - first)
        raise RuntimeError


def moves_of(course: Course) -> Moves:
    allowed = course.next_state.reshape(-1, course.n_actions) >= 0
    allowed[course.terminal] = False
    legal_first = np.argsort(~allowed, axis=1, kind="stable")
    rows = np.column_stack([allowed.sum(axis=1), legal_first]).astype(np.int64, order="C")
    actions = np.where(allowed, np.arange(course.n_actions), ILLEGAL).ravel()
    return Moves(rows, actions, Static(int(course.n_actions)))


def advance(agent: Any, moves: Any, course: Any, cursor: Any, trace: Any) -> None:
    """Play until the cursor's wanted steps are in `trace`, the run ends or the arena is crowded."""
    position = Position(cursor[TRIAL], cursor[STEP], cursor[STATE])
    trials, wanted, done = len(course.starts), cursor[WANTED], 0
    while done < wanted and position.trial < trials and has_room():
        end = done + STEPS_BETWEEN_CHECKS
        room = trace[done : end if end < wanted else wanted]
        played, position = play(agent, moves, course, position, trials, room)
        done += played
    cursor[TRIAL], cursor[STEP], cursor[STATE] = position
    cursor[PLAYED] = done
