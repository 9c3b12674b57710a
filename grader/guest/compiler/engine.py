"""Compiles an agent once, proves it on a warm-up, and plays its runs."""

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..loop import Course
from ..play.interpreted import InterpretedRun, read_table
from . import entry, library  # noqa: F401  (the library registers its rules)
from .errors import CompiledCodeRaised, NotCompilable
from .native import Native
from .program import Program
from .rewrite.source import Sources
from .state.heap import Heap
from .state.namespaces import Namespaces
from .state.shapes import Shapes

WARM_UP_GAMMA = 0.9
WARM_UP_STEPS = 4096
TRACE_STEPS = 2**16  # the most that one call of the machine code plays


def compile_agent(
    new_agent: Callable[[float], Any],
    course: Course,
    student_files: Collection[str],
    alive: Callable[[], None],
) -> "CompiledAgent":
    """Compile, and check that the result plays `course` exactly as CPython does."""
    sources = Sources(student_files)
    with _or_not_compilable("The agent raised {} in the warm-up."):
        played = new_agent(WARM_UP_GAMMA)
        namespaces = [Namespaces(played, sources)]
        interpreted = InterpretedRun(played, course, alive)
        actions, table = interpreted.advance(WARM_UP_STEPS), interpreted.table()
        fresh = new_agent(WARM_UP_GAMMA)
    with _or_not_compilable("The compiler failed with {}."), _no_collection():
        namespaces.append(Namespaces(fresh, sources))
        program = Program(sources, Shapes(sources, namespaces), alive)
        samples = [_arguments(agent, course) for agent in (played, fresh)]
        typed = program.entry(entry.advance, samples)
        alive()
        compiled = CompiledAgent(program, typed.args, Native(typed))
    alive()
    with _or_not_compilable("The compiled warm-up raised {}."):
        run = compiled.start(fresh, course)
        try:
            same = np.array_equal(run.advance(WARM_UP_STEPS), actions)
        except CompiledCodeRaised:
            if program.left_out:
                raise program.left_out[0] from None
            raise
        if not (same and np.array_equal(run.table(), table, equal_nan=True)):
            raise NotCompilable("The compiled warm-up differed from the interpreted one.")
    return compiled


class CompiledAgent:
    """Machine code for any instance of the student's class."""

    def __init__(self, program: Program, kinds: tuple[Any, ...], native: Native) -> None:
        self._sources, self._shapes = program.sources, program.shapes
        self._kinds = kinds
        self._native = native

    def start(self, agent: Any, course: Course) -> "CompiledRun":
        """Take over a new agent, with its module's globals and copies of its random streams."""
        with _or_not_compilable("The agent's state could not be copied: {}."):
            arguments = _arguments(agent, course)
            heap = Heap(self._shapes, self._kinds, arguments, Namespaces(agent, self._sources))
        return CompiledRun(self._native, heap, arguments)


class CompiledRun:
    """As `InterpretedRun`. One thread at a time may use it, and `advance` releases the GIL."""

    def __init__(self, native: Native, heap: Heap, arguments: tuple[Any, ...]) -> None:
        self._native, self._heap = native, heap
        self._agent, _, course, self._cursor, self._trace = arguments
        self._trials = len(course.starts)
        self._shape = (len(course.terminal), course.n_actions)

    def advance(self, steps: int) -> NDArray[np.uint8]:
        """Play up to `steps` more steps and return their actions: fewer once the run is over."""
        actions, done = np.empty(steps, dtype=np.uint8), 0
        while done < steps and self._cursor[entry.TRIAL] < self._trials:
            self._heap.collect_if_crowded()
            self._cursor[entry.WANTED] = min(steps - done, TRACE_STEPS)
            self._native(self._heap.arena, self._heap.arguments)
            played = self._cursor[entry.PLAYED]
            actions[done : done + played] = self._trace[:played]
            done += played
        return actions[:done]

    def table(self) -> NDArray[np.float64]:
        self._heap.read_back()
        return read_table(self._agent, self._shape)


def _arguments(agent: Any, course: Course) -> tuple[Any, ...]:
    course = Course(int(course.n_actions), *map(np.ascontiguousarray, course[1:]))
    cursor, trace = np.zeros(entry.PLAYED + 1, np.int64), np.empty(TRACE_STEPS, np.uint8)
    return agent, entry.moves_of(course), course, cursor, trace


@contextmanager
def _or_not_compilable(reason: str) -> Iterator[None]:
    try:
        yield
    except NotCompilable:
        raise
    except Exception as error:
        name = "an error" if isinstance(error, CompiledCodeRaised) else type(error).__name__
        raise NotCompilable(reason.format(name)) from error


@contextmanager
def _no_collection() -> Iterator[None]:
    """Compiling makes many objects that all stay alive, so looking for cycles is wasted time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
