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
from ..tracing.tracer import Tracer
from ..wire.message import Message, Misuse
from .changes import Changes
from .student import InterpretedRun, Moves, Student


class Recorder:
    """Stands between the episode loop and the agent."""

    def __init__(
        self,
        student: Student,
        conditions: Conditions,
        changes: Changes,
        seed: int,
        skip: list[str],
        tracer: Tracer | None,
    ) -> None:
        self.errors: dict[str, Exception] = {}  # each method's first
        self.calls: dict[str, str] = {}  # and the call that raised it
        self.table = student.table
        self._student, self._changes, self._skip, self._tracer = student, changes, skip, tracer
        self._conditions, self._moves = conditions, Moves(conditions)
        self._stand_in = random.Random(seed)
        self._seconds = {"act": 0.0, "update": 0.0}
        self._worked: dict[str, list[bool]] = {"act": [], "update": []}

    def act(self, state: int, actions: list[int], epsilon: float) -> int:
        action = self._attempt("act", self._checked_act, state, actions, epsilon)
        if action is None:
            self.calls.setdefault("act", f"act({state}, {self._moves.legal(state)}, {epsilon})")
            return self._stand_in.choice(self._moves.legal(state))
        return int(action)

    def _checked_act(self, state: int, actions: list[int], epsilon: float) -> int:
        self._moves.trace.clear()
        return self._moves.take(state, self._student.act(state, actions, epsilon))

    def update(self, step: Step) -> None:
        self._changes.before(step.state, step.action)
        self._attempt("update", self._student.update, step)
        if "update" in self.errors and "update" not in self.calls:
            told = step._replace(next_actions=self._moves.legal(step.next_state))
            self.calls["update"] = f"update{self._student.arguments(told)}"
        try:
            self._changes.after(step.state, step.action, step.next_state)
        except Misuse as misuse:  # the table was in order until this step
            misuse.function = "act" if "update" in self._skip else "update"
            raise

    def _attempt(self, method: str, call: Callable[..., Any], *arguments: Any) -> Any:
        """Return the call's result, or None if it fails or is to be skipped."""
        worked, tracer, result = self._worked[method], self._tracer, None
        worked.append(False)
        if method in self._skip:
            return None
        is_traced = tracer and tracer.step == len(worked) - 1 and tracer.method == method
        if tracer and is_traced:
            tracer.start(self.table)
        began, raised = perf_counter(), None
        try:
            result = call(*arguments)
            worked[-1] = True
        except MemoryError:
            raise
        except Exception as error:
            self.errors.setdefault(method, raised := error)
        self._seconds[method] += perf_counter() - began
        if tracer and is_traced:
            tracer.stop(error=raised)
        return result

    def play(self, steps: int, alive: Callable[[], None]) -> Message:
        began = perf_counter()
        actions = InterpretedRun(self, self._conditions, alive).advance(steps)
        elapsed = perf_counter() - began
        return Message(
            {f"{method}_share": seconds / elapsed for method, seconds in self._seconds.items()},
            {
                "actions": actions,
                "acted": np.array(self._worked["act"], np.bool_),
                "updated": np.array(self._worked["update"], np.bool_),
                **self._changes.arrays(),
            },
        )


def fill_table(agent: Any, values: NDArray[np.float64]) -> None:
    """Give `act` something to go by, when `update` has been seen to store nothing."""
    with suppress(Exception):  # a table that cannot be written stays as it is
        table = agent.q
        for (state, action), value in np.ndenumerate(values):
            table[state][action] = float(value)
