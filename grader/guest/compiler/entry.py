"""The function that is compiled: the episode loop, with the `moves` that it needs."""

import operator
from typing import Any, NamedTuple

import numpy as np

from ..loop import NO_ACTION, Conditions, Position, Step, play
from ..play.student import Student, legal_moves
from .kinds import Static
from .library.memory import at, has_space, list_from_row, put, start_step
from .library.memory import position as row_index
from .library.values import picked, value_of

STEPS_BETWEEN_CHECKS = 256  # of the arena's free space
ILLEGAL = -(2**63)
# The fields of Conditions that `advance` passes on as they are.
OTHER_FIELDS = Static(tuple(range(4, len(Conditions._fields))))
# A run's cursor: its Position, the steps wanted and then played, and the actions traced.
EPISODE, STEP, STATE, ACTION, STEPS, TRACED = range(6)


class Moves(NamedTuple):
    """The compiled `student.Moves`. A row holds a state's count of legal actions, then those."""

    rows: Any
    actions: Any  # by move: its action, or ILLEGAL
    n_actions: Any
    cursor: Any
    trace: Any

    def legal(self, state: int) -> Any:
        start_step()  # the loop holds no temporary value when it asks for a list
        return list_from_row(self.rows, row_index(self.rows, state), self.n_actions)

    def take(self, state: int, action: Any) -> int:
        """Find the action by a search, so that the processor can predict it without waiting."""
        index, first = operator.index(action), state * value_of(self.n_actions)
        for move in range(first, first + value_of(self.n_actions)):
            if at(self.actions, move) == index:  # `legal` has checked the state
                traced = at(self.cursor, TRACED)
                put(self.trace, traced, move - first)
                put(self.cursor, TRACED, traced + 1)
                return int(move - first)
        raise RuntimeError


class Learner(NamedTuple):
    """The compiled `student.Student`."""

    agent: Any
    indices: Any

    def act(self, state: int, actions: Any, epsilon: float) -> Any:
        return self.agent.act(state, actions, epsilon)

    def update(self, step: Step) -> None:
        state, action, reward, next_state, next_actions, next_action, alpha, epsilon = step
        chosen = None if next_action == NO_ACTION else next_action
        offered = state, action, reward, next_state, next_actions, chosen, alpha, epsilon
        self.agent.update(*picked(offered, self.indices))


def moves_of(conditions: Conditions, cursor: Any, trace: Any) -> Moves:
    legal = legal_moves(conditions)
    legal_first = np.argsort(~legal, axis=1, kind="stable")
    rows = np.column_stack([legal.sum(axis=1), legal_first]).astype(np.int64, order="C")
    actions = np.where(legal, np.arange(conditions.n_actions), ILLEGAL).ravel()
    return Moves(rows, actions, Static(conditions.n_actions), cursor, trace)


def fixed_in(student: Student, conditions: Conditions) -> tuple[Any, ...]:
    """Return the facts that the machine code is specialised for."""
    return Static(student.indices), Static(conditions.n_outcomes), Static(conditions.looks_ahead)


def advance(agent: Any, moves: Any, fixed: Any, given: Any) -> None:
    """Play until the cursor's steps are played, the run ends or the arena is crowded."""
    cursor, (indices, n_outcomes, looks_ahead) = moves.cursor, fixed
    conditions = Conditions(
        value_of(moves.n_actions),
        value_of(n_outcomes),
        given.longest_trial,
        value_of(looks_ahead),
        *picked(given, OTHER_FIELDS),
    )
    position = Position(cursor[EPISODE], cursor[STEP], cursor[STATE], cursor[ACTION])
    episodes, wanted, done = len(conditions.starts), cursor[STEPS], 0
    while done < wanted and position.episode < episodes and has_space():
        steps = wanted - done if wanted - done < STEPS_BETWEEN_CHECKS else STEPS_BETWEEN_CHECKS
        played, _, position = play(
            Learner(agent, indices), moves, conditions, position, episodes, steps
        )
        done += played
    cursor[EPISODE], cursor[STEP], cursor[STATE], cursor[ACTION] = position
    cursor[STEPS] = done
