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

from ..loop import Course
from ..wire.message import Message, Misuse
from .interpreted import InterpretedRun, Moves, read_table

ACT_FAILED, UPDATE_FAILED = 1, 2
MOST_CHANGES_PER_STEP = 48  # the rest are reported with later steps


class Recorder:
    """Stands between the trial loop and the agent."""

    def __init__(self, agent: Any, course: Course, seed: int, skip: list[str]) -> None:
        self.errors: dict[str, Exception] = {}  # each method's first
        self._agent, self._skip = agent, skip
        self._moves = Moves(course)
        self._stand_in = random.Random(seed)
        self._shape = (len(course.terminal), course.n_actions)
        self._first = read_table(agent, self._shape)
        self._reported = self._first.flatten()
        self._seconds = {"act": 0.0, "update": 0.0}
        self._failures = bytearray()
        self._change_counts: list[int] = []
        self._cells: list[int] = []
        self._values: list[float] = []

    def act(self, state: int, actions: list[int], epsilon: float) -> int:
        def checked() -> int:
            return self._moves.checked(state, self._agent.act(state, actions, epsilon))

        done, action = self._attempt("act", checked)
        self._failures.append(0 if done else ACT_FAILED)
        return int(action if done else self._stand_in.choice(self._moves.legal(state)))

    def update(self, *arguments: Any) -> None:
        if not self._attempt("update", lambda: self._agent.update(*arguments))[0]:
            self._failures[-1] |= UPDATE_FAILED
        try:
            now = read_table(self._agent, self._shape).ravel()
        except Misuse as misuse:  # the table was in order until this step
            misuse.function = "act" if "update" in self._skip else "update"
            raise
        cells = (now.view(np.int64) != self._reported.view(np.int64)).nonzero()[0]
        if len(cells) > MOST_CHANGES_PER_STEP:
            elsewhere = ~np.isin(cells // self._shape[1], (arguments[0], arguments[3]))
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

    def play(self, course: Course, steps: int, alive: Callable[[], None]) -> Message:
        began = perf_counter()
        actions = InterpretedRun(self, course, alive).advance(steps)
        elapsed = perf_counter() - began
        return Message(
            {f"{method}_share": seconds / elapsed for method, seconds in self._seconds.items()},
            {
                "table": self._first,
                "actions": actions,
                "failures": np.frombuffer(self._failures, np.uint8),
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
