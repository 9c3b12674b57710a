"""Records which of the student's statements ran in one step of a probe, and on which values."""

import ast
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

MOST_STATEMENTS, LONGEST_CONTAINER = 5000, 64
UNKNOWN = object()  # stands for a value that is not recorded


class Line(NamedTuple):
    """A statement of the source, which need not have run in the traced step."""

    file: str
    node: ast.stmt


@dataclass(eq=False)
class Call:
    """One call of one of the student's functions."""

    function: str
    arguments: dict[str, Any]
    caller: "Executed | None"
    statements: list["Executed"] = field(default_factory=list)
    result: Any = UNKNOWN


@dataclass(eq=False)
class Executed:
    """One execution of a statement, or of the header of an `if` or a loop."""

    call: Call
    file: str
    node: ast.stmt
    index: int  # among all that were recorded
    before: dict[str, Any] = field(default_factory=dict)  # the variables that it names
    after: dict[str, Any] = field(default_factory=dict)  # those that it changes
    calls: list[Call] = field(default_factory=list)


class Tracer:
    """Watches one call of `method` in a probe, or that stretch of a student's own loop."""

    def __init__(
        self, files: Mapping[str, str], method: str, step: int, question: dict[str, Any]
    ) -> None:
        self.files, self.method, self.step, self.question = files, method, step, question
        self.executed: list[Executed] = []
        self.running: list[Line] = []  # the calls that were under way at first, innermost first
        self.store: Executed | None = None  # the first statement to change the question's `cell`
        self.stored: Any = UNKNOWN  # the value that it left there
        self.move: Any = UNKNOWN
        self.error: Exception | None = None  # that ended the step
        self.steps_played = 0  # by a student's own loop
        self._calls: dict[FrameType, Call] = {}
        self._read_cell: Callable[[], float] | None = None
        self._is_on = False

    def start(self, table: Callable[[], Any]) -> None:
        if "cell" in self.question:
            self._read_cell = lambda: float(table().flat[self.question["cell"]])
            self._first_value = self._read_cell()
        self._is_on = True
        running = [frame for frame, _ in walk_stack(sys._getframe()) if self._is_students(frame)]
        for frame in running:  # a student's own loop
            frame.f_trace, file = self._on_event, frame.f_code.co_filename
            self.running.append(Line(file, statements_by_line(self.files[file])[frame.f_lineno]))
        if running:  # record its call of `env.step`, which is about to return
            self._on_event(running[0], "line", None)
        sys.settrace(self._on_event)

    def stop(self, move: object = UNKNOWN, error: Exception | None = None) -> None:
        """`move` is what a student's own loop gave to the environment."""
        if not self._is_on:
            return
        sys.settrace(None)
        self._is_on, self.move, self.error = False, snapshot(move), error
        if self.executed:
            self._note_change(self.executed[-1])

    def _is_students(self, frame: FrameType) -> bool:
        """Comprehensions and lambdas count as part of the statement that holds them."""
        return frame.f_code.co_filename in self.files and frame.f_code.co_name[0] != "<"

    def _on_event(self, frame: FrameType, event: str, value: object) -> Any:
        if not (self._is_on and self._is_students(frame)) or len(self.executed) > MOST_STATEMENTS:
            return None
        call = self._calls.get(frame) or self._enter(frame)
        last = call.statements[-1] if call.statements else None
        file = frame.f_code.co_filename
        node = statements_by_line(self.files[file]).get(frame.f_lineno)
        is_next = event == "line" and not (last and last.node is node)
        if last and (is_next or event == "return"):
            last.after = {name: _look_up(frame, name) for name in changed_names(last.node)}
            self._note_change(last)
        if event == "return":
            call.result = snapshot(value)
            del self._calls[frame]
        elif is_next and node:
            before = {name: _look_up(frame, name) for name in all_names(node)}
            call.statements.append(Executed(call, file, node, len(self.executed), before))
            self.executed.append(call.statements[-1])
        return self._on_event

    def _enter(self, frame: FrameType) -> Call:
        outer = frame.f_back
        while outer and outer not in self._calls:
            outer = outer.f_back
        running = self._calls[outer].statements if outer else []
        code, caller = frame.f_code, running[-1] if running else None
        arguments = {name: _look_up(frame, name) for name in code.co_varnames[: code.co_argcount]}
        call = self._calls[frame] = Call(code.co_name, arguments, caller)
        if call.caller:
            call.caller.calls.append(call)
        return call

    def _note_change(self, finished: Executed) -> None:
        if self._read_cell and not self.store:
            with suppress(Exception):  # the table may be unreadable in the middle of a step
                if not np.array_equal(self._read_cell(), self._first_value, equal_nan=True):
                    self.store, self.stored = finished, self._read_cell()


@cache
def statements_by_line(source: str) -> dict[int, ast.stmt]:
    """Map each line to the statement that has it in its header."""
    lines: dict[int, ast.stmt] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.stmt):
            last = max((part.end_lineno or 0 for part in header(node)), default=node.lineno)
            for line in range(node.lineno, last + 1):
                lines.setdefault(line, node)
    return lines


def header(node: ast.stmt) -> list[ast.expr]:
    """Return a statement's own expressions, with those of a body that is on the same line."""
    own = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    return own + [part for inner in inline_body(node) for part in header(inner)]


def inline_body(node: ast.stmt) -> list[ast.stmt]:
    body = getattr(node, "body", [])
    return [inner for inner in body if inner.lineno == node.lineno]


def name_of(node: ast.AST) -> str | None:
    """Return the text of a variable such as `best` or `self.gamma`."""
    if isinstance(node, ast.Attribute) and (owner := name_of(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def parts(node: ast.stmt) -> Iterator[ast.AST]:
    return (part for expression in header(node) for part in ast.walk(expression))


@cache
def all_names(node: ast.stmt) -> set[str]:
    return set(filter(None, map(name_of, parts(node))))


@cache
def changed_names(node: ast.stmt) -> set[str]:
    """Return the variables that a statement assigns, stores into or calls a method of."""
    targets = [part for part in parts(node) if isinstance(getattr(part, "ctx", None), ast.Store)]
    for statement in (node, *inline_body(node)):
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(owner))):
                targets.append(owner)
    return set(filter(None, (name_of(container_of(target)) for target in targets)))


def container_of(node: ast.AST) -> ast.AST:
    """Return `q` for `q[state][action]`."""
    return container_of(node.value) if isinstance(node, ast.Subscript) else node


def _look_up(frame: FrameType, name: str) -> Any:
    """Read a variable without running any of the student's code, such as a property."""
    first, *attributes = name.split(".")
    value = frame.f_locals.get(first, frame.f_globals.get(first, UNKNOWN))
    for attribute in attributes:
        value = inspect.getattr_static(value, attribute, UNKNOWN)
    return snapshot(value)


def snapshot(value: Any, depth: int = 2) -> Any:
    """Copy a number, a string or a small container. Any container but a tuple becomes a list."""
    if isinstance(value, np.generic | np.ndarray) and value.size <= LONGEST_CONTAINER:
        value = value.tolist()
    if value is None or isinstance(value, int | float | str):
        return value
    if depth and isinstance(value, list | tuple | set | dict) and len(value) <= LONGEST_CONTAINER:
        members = dict.values(value) if isinstance(value, dict) else value
        items = [snapshot(item, depth - 1) for item in members]
        return tuple(items) if isinstance(value, tuple) else items
    return UNKNOWN
