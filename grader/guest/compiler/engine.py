"""Compiles an agent once, checks it against CPython in a warm-up, and plays its runs."""

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..loop import START, Conditions
from ..play.student import InterpretedRun, Student
from . import entry, library  # noqa: F401  (the library registers its rules)
from .errors import CompiledCodeRaised, NotCompilable
from .native import Native
from .program import Program
from .python_floats import noting_python_floats
from .rewrite.source import Sources
from .state.heap import Heap
from .state.namespaces import Namespaces
from .state.shapes import Shapes

WARM_UP_GAMMA = 0.9
# Constants are read off an agent with another gamma, so that one made from it fails the warm-up.
OTHER_GAMMA = 0.5
WARM_UP_STEPS = 4096
STEPS_PER_CALL = 2**16  # of the machine code


def compile_agent(
    new_student: Callable[[float], Student],
    conditions: Conditions,
    student_files: Collection[str],
    alive: Callable[[], None],
) -> "CompiledAgent":
    """Compile, and check that the result plays under `conditions` exactly as CPython does."""
    sources = Sources(student_files)
    with _or_not_compilable("The agent raised {} in the warm-up."):
        other = new_student(OTHER_GAMMA)
        played = new_student(WARM_UP_GAMMA)
        modules = Namespaces(played.agent, sources).modules
        with noting_python_floats(sources.on_python_floats, modules):
            actions, table = _warm_up(InterpretedRun(played, conditions, alive))
        fresh = new_student(WARM_UP_GAMMA)
    with _or_not_compilable("The compiler failed with {}."), _no_collection():
        namespaces = [Namespaces(student.agent, sources) for student in (other, played)]
        program = Program(sources, Shapes(sources, namespaces), alive)
        samples = [_arguments(student, conditions) for student in (other, played)]
        typed = program.entry(entry.advance, samples)
        alive()
        compiled = CompiledAgent(program, typed.args, Native(typed))
    alive()
    with _or_not_compilable("The compiled warm-up raised {}."):
        try:
            new_actions, new_table = _warm_up(compiled.start(fresh, conditions))
        except CompiledCodeRaised:
            if program.left_out:
                raise program.left_out[0] from None
            raise
    same_table = np.array_equal(new_table, table, equal_nan=True)
    if not (same_table and np.array_equal(new_actions, actions)):
        raise NotCompilable("The compiled warm-up differed from the interpreted one.")
    return compiled


def _warm_up(run: "InterpretedRun | CompiledRun") -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    run.table()  # as every run begins; `q` may change the agent, such as by filling a defaultdict
    return run.advance(WARM_UP_STEPS), run.table()


class CompiledAgent:
    """Machine code for any instance of the student's class."""

    def __init__(self, program: Program, kinds: tuple[Any, ...], native: Native) -> None:
        self._sources, self._shapes = program.sources, program.shapes
        self._kinds = kinds
        self._native = native

    def start(self, student: Student, conditions: Conditions) -> "CompiledRun":
        """Take over a new agent, with its module's globals and copies of its random streams."""
        with _or_not_compilable("The agent's state could not be copied: {}."):
            arguments = _arguments(student, conditions)
            namespaces = Namespaces(student.agent, self._sources)
            heap = Heap(self._shapes, self._kinds, arguments, namespaces)
        return CompiledRun(self._native, heap, student, arguments[1], len(conditions.starts))


class CompiledRun:
    """A run like `InterpretedRun`. One thread at a time may use it. `advance` releases the GIL."""

    def __init__(
        self, native: Native, heap: Heap, student: Student, moves: entry.Moves, episodes: int
    ) -> None:
        self._native, self._heap, self._student = native, heap, student
        self._cursor, self._trace, self._episodes = moves.cursor, moves.trace, episodes

    def advance(self, steps: int) -> NDArray[np.uint8]:
        cursor, actions = self._cursor, bytearray()
        while steps and cursor[entry.EPISODE] < self._episodes:
            self._heap.collect_if_crowded()
            cursor[entry.STEPS], cursor[entry.TRACED] = min(steps, STEPS_PER_CALL), 0
            self._native(self._heap.arena, self._heap.arguments)
            steps -= cursor[entry.STEPS]
            actions += self._trace[: cursor[entry.TRACED]].data
        return np.frombuffer(actions, np.uint8)

    def table(self) -> NDArray[np.float64]:
        self._heap.read_back()
        return self._student.table()


def _arguments(student: Student, conditions: Conditions) -> tuple[Any, ...]:
    """Return the arguments of `entry.advance`."""
    cursor = np.array([*START, 0, 0], np.int64)
    trace = np.empty(2 * STEPS_PER_CALL, np.uint8)  # a step that looks ahead may choose twice
    moves = entry.moves_of(conditions, cursor, trace)
    return student.agent, moves, entry.fixed_in(student, conditions), conditions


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
    """Pause garbage collection, since the many objects that compiling makes all stay alive."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
