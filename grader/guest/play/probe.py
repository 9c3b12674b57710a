"""A probe: a short interpreted run with the table recorded after each step.

A method that raises or returns nonsense is noted and stood in for, so that a fault in one of the
two methods leaves the other to be examined.
"""

import random
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..loop import Conditions, Step
from ..wire.message import Message, Misuse
from .interpreted import InterpretedRun
from .student import Moves, Student

MOST_CHANGES_PER_STEP = 48  # the rest are reported with later steps


class Recorder:
    """Stands between the trial loop and the agent."""

    def __init__(
        self, student: Student, conditions: Conditions, seed: int, skip: list[str]
    ) -> None:
        self.errors: dict[str, Exception] = {}  # each method's first
        self.table = student.table
        self._student, self._skip = student, skip
        self._conditions, self._moves = conditions, Moves(conditions)
        self._stand_in = random.Random(seed)
        self._first = student.table()
        self._reported = self._first.flatten()
        self._seconds = {"act": 0.0, "update": 0.0}
        self._acted: list[bool] = []
        self._updated: list[bool] = []
        self._change_counts: list[int] = []
        self._cells: list[int] = []
        self._values: list[float] = []

    def act(self, state: int, actions: list[int], epsilon: float) -> int:
        def checked() -> int:
            return self._moves.take(state, self._student.act(state, actions, epsilon))

        done, action = self._attempt("act", checked)
        self._acted.append(done)
        return int(action if done else self._stand_in.choice(self._moves.legal(state)))

    def update(self, step: Step) -> None:
        done, _ = self._attempt("update", lambda: self._student.update(step))
        self._updated.append(done)
        try:
            now = self.table().ravel()
        except Misuse as misuse:  # the table was in order until this step
            misuse.function = "act" if "update" in self._skip else "update"
            raise
        cells = (now.view(np.int64) != self._reported.view(np.int64)).nonzero()[0]
        if len(cells) > MOST_CHANGES_PER_STEP:
            elsewhere = ~np.isin(cells // self._conditions.n_actions, (step.state, step.next_state))
            cells = np.sort(cells[np.argsort(elsewhere, kind="stable")[:MOST_CHANGES_PER_STEP]])
        self._change_counts.append(len(cells))
        for cell in cells.tolist():
            self._reported[cell] = value = now[cell]
            self._cells.append(cell)
            self._values.append(value)

    def _attempt(self, method: str, call: Callable[[], Any]) -> tuple[bool, Any]:
        if method in self._skip:
            return False, None
        began = perf_counter()
        try:
            return True, call()
        except MemoryError:
            raise
        except Exception as error:
            self.errors.setdefault(method, error)
            return False, None
        finally:
            self._seconds[method] += perf_counter() - began

    def play(self, steps: int, alive: Callable[[], None]) -> Message:
        began = perf_counter()
        actions = InterpretedRun(self, self._conditions, alive).advance(steps)
        elapsed = perf_counter() - began
        return Message(
            {f"{method}_share": seconds / elapsed for method, seconds in self._seconds.items()},
            {
                "table": self._first,
                "actions": actions,
                "acted": np.array(self._acted, np.bool_),
                "updated": np.array(self._updated, np.bool_),
                "change_counts": np.array(self._change_counts, np.uint8),
                "cells": np.array(self._cells, np.int64),
                "values": np.array(self._values, np.float64),
            },
        )


def fill_table(agent: Any, values: NDArray[np.float64]) -> None:
    """Give `act` something to go by, when `update` has been seen to store nothing."""
    with suppress(Exception):  # a table that cannot be written stays as it is
        table = agent.q
        for (state, action), value in np.ndenumerate(values):
            table[state][action] = float(value)
