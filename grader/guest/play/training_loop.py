"""Records what a student's own training loop does to the environment."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..loop import START, Conditions, Step, play
from ..tracing.tracer import Tracer
from ..wire.message import Message, Misuse
from .changes import Changes
from .student import STEPS_PER_SIGN_OF_LIFE, Moves, in_lists
from .table_location import Callers, TableLocation, callers
from .tables import Shape, as_array

MOST_IDLE_CALLS = 2000  # of `step` after an episode's end, or of `reset` without a step


class OutOfSteps(BaseException):
    """Ends a run. It is not an Exception, so the student's own handlers let it pass."""


class Recording:
    """The episodes behind an Env. It is the episode loop's agent too, for one step at a time.

    A step's update is whatever changes the table before the environment is next called.
    """

    def __init__(
        self,
        conditions: Conditions,
        most_steps: int,
        table_location: TableLocation | None,
        kind: type[Changes],
        tracer: Tracer | None,
        alive: Callable[[], None],
    ) -> None:
        """Without `table_location`, no table is recorded, and `last_callers` helps to find it."""
        self.last_callers: Callers = {}
        self.changes: Changes | None = None
        self.shape: Shape = len(conditions.terminal), conditions.n_actions
        self._conditions, self._moves = in_lists(conditions), Moves(conditions)
        self._most_steps, self._location, self._kind = most_steps, table_location, kind
        self._tracer, self._alive = tracer, alive
        self._position = START
        self._lengths: list[int] = []  # of each episode that has had a step
        self._action: Any = None
        self._last: Step | None = None
        self._awaits_update = self._is_over = self._was_reset = False
        self._idle = self._steps_past_the_end = 0
        self._table: Any = None

    def reset(self) -> int:
        self._note_update()
        self._count_idle_call("resets the environment again and again, with no step")
        self._is_over, self._was_reset = False, True
        if len(self._lengths) == len(self._conditions.starts):
            raise OutOfSteps
        self._position = START._replace(episode=len(self._lengths))
        return int(self._conditions.starts[self._position.episode])

    def step(self, action: Any) -> tuple[int, float, bool]:
        self._note_update()
        if not self._was_reset:
            raise Misuse("crash", "it calls env.step before env.reset")
        if self._is_over and self._last:  # as Gymnasium's own tables do
            self._count_idle_call("goes on calling env.step after the episode has ended")
            self._steps_past_the_end += 1
            self._end_trace(action)
            return self._last.next_state, 0.0, True
        steps, self._idle = len(self._moves.trace), 0
        if steps == self._most_steps:
            raise OutOfSteps
        if steps % STEPS_PER_SIGN_OF_LIFE == 0:
            self._alive()
        if self._position.step == 0:
            self._lengths.append(0)
        self._end_trace(action)
        self._action, episodes = self._checked(action), len(self._lengths)
        _, _, self._position = play(
            self, self._moves, self._conditions, self._position, episodes, 1
        )
        assert self._last
        self._lengths[-1] += 1
        self._is_over = not self._last.next_actions
        self._watch_table(self._last)
        self._trace(steps)
        return self._last.next_state, self._last.reward, self._is_over

    def act(self, state: int, actions: list[int], epsilon: float) -> Any:
        return self._action

    def update(self, step: Step) -> None:
        self._last = step

    def table_from(self, train: Callable[[], Any], episodes: int, may_be_cut: bool) -> Any:
        """Return what `train` returns, or None if a scored run is cut off."""
        self._trace(-1)
        try:
            table = train()
        except OutOfSteps as cut:
            if may_be_cut:
                return None
            text = f"it was asked for {episodes} episodes, and goes on far past them"
            raise Misuse("timeout", text).with_traceback(cut.__traceback__) from None
        try:
            as_array(table, self.shape)
        except Misuse:
            size = "{} states and {} actions".format(*self.shape)
            raise Misuse("crash", f"it returns {table!r:.60}, not a table of {size}") from None
        return table

    def finish(self, returned: Any) -> Message:
        self._table = self._table if returned is None else returned
        self._location = None
        self._note_update()
        steps = len(self._moves.trace)
        return Message(
            {"steps_past_the_end": self._steps_past_the_end, "table_seen": bool(self.changes)},
            {
                **(self.changes.arrays() if self.changes else {}),
                "actions": np.frombuffer(self._moves.trace, np.uint8),
                "lengths": np.array(self._lengths, np.int64),
                "acted": np.ones(steps, np.bool_),
                "updated": np.ones(steps, np.bool_),
            },
        )

    def _checked(self, action: Any) -> int:
        try:
            if 0 <= (index := operator.index(action)) < self.shape[1]:
                return index
        except TypeError:
            if np.size(action) == 1 and np.ravel(action)[0] in range(self.shape[1]):
                return int(np.ravel(action)[0])  # as choice(..., size=1) gives
        shown = action.item() if isinstance(action, np.generic) else action
        text = f"Your code chose the action {shown!r:.60}. Actions go from 0 to {self.shape[1] - 1}"
        raise Misuse("illegal-action", text)

    def _count_idle_call(self, what: str) -> None:
        self._idle += 1
        if self._idle > MOST_IDLE_CALLS:
            raise Misuse("timeout", f"it {what}")

    def _held(self) -> Any:
        if self._location and (found := self._location.read()) is not None:
            self._table = found
        return self._table

    def _watch_table(self, step: Step) -> None:
        if self._location is None:
            self.last_callers = callers() if self._lengths[-1] == 1 else self.last_callers
            return
        self.changes = self.changes or self._kind(self._held, self.shape)
        self.changes.before(step.state, step.action)
        self._awaits_update = True

    def _note_update(self) -> None:
        if self._awaits_update and self.changes and (step := self._last):
            self._awaits_update = False
            self.changes.after(step.state, step.action, step.next_state)
            tracer, step_number = self._tracer, len(self._moves.trace) - 1
            if tracer and tracer.method == "update" and tracer.step == step_number:
                tracer.stop()

    def _end_trace(self, action: Any) -> None:
        tracer = self._tracer
        if tracer and (tracer.method, tracer.step) == ("act", len(self._moves.trace)):
            tracer.stop(action)

    def _trace(self, step: int) -> None:
        """Start the tracer after `step`: a move is chosen before its step, and learned after it."""
        if tracer := self._tracer:
            tracer.steps_played = step + 1
            if 0 <= tracer.step == step + (tracer.method == "act"):
                tracer.start(lambda: as_array(self._held(), self.shape))
