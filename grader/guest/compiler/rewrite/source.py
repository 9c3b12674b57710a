"""Finds the syntax tree of a live function, with its defaults and captured values."""

import ast
import inspect
import linecache
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from numbers import Number
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...loading.logs import names_read, names_that_draw
from ...loop import luck, play
from ..errors import NotCompilable
from ..python_floats import Call
from .switches import switched_lines
from .variables import bound_names

Definition = ast.FunctionDef | ast.Lambda
CACHED = type(cache(len))  # `functools` keeps the name of this class private
LIBRARIES = ("numpy", "builtins")
PACKAGE = __name__.rsplit(".", 2)[0]


@dataclass(eq=False)
class Function:
    """A function to compile. The variables that it captures become its first parameters."""

    node: Definition
    captured: tuple[str, ...]
    file: str
    namespace: dict[str, Any]
    is_student: bool
    class_name: str | None  # of the class around it, for private names and `super()`
    defaults: dict[str, Any]
    original: FunctionType | None = None
    imported: dict[str, Any] = field(default_factory=dict)  # by `import` in its own body

    @property
    def __name__(self) -> str:
        return getattr(self.node, "name", "lambda")

    @cached_property
    def signature(self) -> inspect.Signature:
        args, kinds = self.node.args, inspect.Parameter
        groups: list[tuple[Any, list[Any]]] = [
            (kinds.POSITIONAL_OR_KEYWORD, [*args.posonlyargs, *args.args]),
            (kinds.VAR_POSITIONAL, [args.vararg]),
            (kinds.KEYWORD_ONLY, [*args.kwonlyargs]),
            (kinds.VAR_KEYWORD, [args.kwarg]),
        ]
        captured = [kinds(name, kinds.POSITIONAL_ONLY) for name in self.captured]
        own = [
            kinds(arg.arg, kind, default=self.defaults.get(arg.arg, kinds.empty))
            for kind, group in groups
            for arg in filter(None, group)
        ]
        return inspect.Signature(captured + own)

    @cached_property
    def switched_lines(self) -> set[int]:
        variables = bound_names(self.node) | set(self.captured)
        return switched_lines(self.node, variables) if self.is_student else set()

    def blame(self, error: NotCompilable, line: int | None) -> NotCompilable:
        """Locate an error at the innermost of the student's lines that led to it."""
        if error.line is None and self.is_student:
            error.file, error.line = self.file, line or self.node.lineno
        return error


class Sources:
    """The student's functions, the same for each load of the module, and the compiler's own."""

    def __init__(self, student_files: Collection[str]) -> None:
        self.student_files = frozenset(student_files)
        self.on_python_floats: set[Call] = set()  # the warm-up fills it
        self._functions: dict[tuple[str, CodeType], Function] = {}

    @cached_property
    def _trees(self) -> list[ast.Module]:
        files = ["".join(linecache.getlines(file)) for file in self.student_files]
        return [tree for text in files if (tree := _parse(text))]

    @cached_property
    def names_read(self) -> set[str]:
        return names_read(self._trees)

    @cached_property
    def names_that_draw(self) -> set[str]:
        return names_that_draw(self._trees)

    def is_student(self, value: Any) -> bool:
        return isinstance(value, FunctionType) and value.__code__.co_filename in self.student_files

    def has(self, value: Any) -> bool:
        own = isinstance(value, FunctionType) and (value.__module__ or "").startswith(PACKAGE)
        return own or value is play or value is luck or self.is_student(value)

    def function(self, live: Any) -> Function:
        code, defaults = live.__code__, _defaults(live)
        if (key := (code.co_filename, code)) not in self._functions:
            node, class_name = _find(live)
            self._functions[key] = Function(
                node=node,
                captured=tuple(cells(live)),
                file=code.co_filename,
                namespace=live.__globals__,
                is_student=self.is_student(live),
                class_name=class_name,
                defaults=defaults,
                original=live,
            )
        function = self._functions[key]
        # A default is a constant in the machine code, but `lambda r, g=gamma:` differs by run.
        for name, value in defaults.items():
            if isinstance(value, Number) and repr(value) != repr(function.defaults[name]):
                error = NotCompilable("A default that varies between agents is not supported.")
                raise function.blame(error, None)
        return function


def is_fixed(value: Any) -> bool:
    """Return whether a global is code, which is the same in every run, and not a run's state."""
    if isinstance(value := uncached(value), FunctionType):
        return not cells(value)
    if isinstance(value, type | ModuleType):
        return True
    bound = not isinstance(getattr(value, "__self__", None), ModuleType | None)
    return callable(value) and not bound and type(value).__module__.startswith(LIBRARIES)


def uncached(function: Any) -> Any:
    """Return the function behind `functools.lru_cache`. Computing its result again is harmless."""
    return function.__wrapped__ if isinstance(function, CACHED) else function


def cells(function: FunctionType) -> dict[str, Any]:
    """Return the variables that a live function has captured."""
    pairs = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in pairs if name != "__class__"}


def _defaults(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    last_first = reversed(code.co_varnames[: code.co_argcount])
    positional = zip(last_first, reversed(function.__defaults__ or ()), strict=False)
    return dict(positional) | (function.__kwdefaults__ or {})


@cache
def _parse(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except SyntaxError:
        return None


def _find(live: FunctionType) -> tuple[Definition, str | None]:
    code = live.__code__
    tree = _parse("".join(linecache.getlines(code.co_filename, live.__globals__)))
    found = list(_starting_at(tree, code.co_firstlineno, None)) if tree else []
    found = [each for each in found if getattr(each[0], "name", "<lambda>") == code.co_name]
    if len(found) > 1:  # several lambdas on a line: take the one whose body is this code's
        spans = set(code.co_positions())
        found = [each for each in found if _span(each[0].body) in spans]
    if not found:
        raise NotCompilable(f"The source of {code.co_name} cannot be found.")
    return found[0]


def _span(node: Any) -> tuple[int, ...]:
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def _starting_at(node: Any, line: int, owner: str | None) -> Iterator[tuple[Any, str | None]]:
    for child in ast.iter_child_nodes(node):
        starts = [getattr(child, "lineno", 0)]
        starts += [decorator.lineno for decorator in getattr(child, "decorator_list", ())]
        if min(starts) <= line <= (getattr(child, "end_lineno", None) or line):
            if isinstance(child, Definition) and min(starts) == line:
                yield child, owner
            inner = child.name if isinstance(child, ast.ClassDef) else owner
            yield from _starting_at(child, line, inner)
