"""What the rewrites of one function share: its names, and ways to build the new tree."""

import ast
import builtins
import itertools
import sys
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

from ..errors import NotCompilable
from ..kinds import LITERALS, Operation, Static, Struct
from . import forms
from .source import Definition, Function, Sources, is_fixed
from .variables import bound_names, free_names

ABSENT = object()


class Scope:
    def __init__(self, function: Function, sources: Sources) -> None:
        self.function = function
        self.sources = sources
        self.locals = bound_names(function.node) | set(function.captured)
        self.constants: dict[str, Struct] = {}  # the rewritten function's globals
        self.line = function.node.lineno
        self._serial = itertools.count()

    def refuse(self, what: str) -> NotCompilable:
        return self.function.blame(NotCompilable(f"{what} is not supported."), self.line)

    def temporary(self) -> str:
        """Return a variable name that no function around or inside this one uses."""
        while (name := f"_t{next(self._serial)}_") in self.locals:
            pass
        self.locals.add(name)
        return name

    def static(self, value: Any) -> ast.expr:
        kind = value if isinstance(value, Struct) else Static(value)
        self.constants[name := f"_c{len(self.constants)}_"] = kind
        return ast.Name(name, ast.Load())

    def constant(self, value: Any) -> ast.expr:
        if type(value) is int and not -(2**63) <= value < 2**63:
            raise self.refuse("An integer of more than 64 bits")
        return ast.Constant(value) if type(value) in LITERALS else self.static(value)

    def known(self, node: ast.expr) -> Any:
        """Return the value of a rewritten expression if it is static, and otherwise None."""
        kind = self.constants.get(node.id) if isinstance(node, ast.Name) else None
        return kind.value if isinstance(kind, Static) else None

    def call(
        self,
        target: Any,
        *args: ast.expr,
        keywords: Sequence[str] = (),
        starred: Sequence[int] = (),
    ) -> ast.expr:
        operation = Operation(target, self.line, tuple(keywords), tuple(starred))
        call = ast.Call(self.static(operation), list(args), [])
        call.lineno = call.end_lineno = self.line
        return call

    def origin(self) -> ast.expr:
        """Return a constant that identifies an expression that makes a container."""
        return self.static(next(self._serial))

    def private(self, name: str) -> str:
        """Return the name as Python mangles it within a class."""
        owner = self.function.class_name
        if owner and name.startswith("__") and not name.endswith("__"):
            return f"_{owner.lstrip('_')}{name}"
        return name

    def read_global(self, name: str) -> ast.expr:
        namespace = self.function.namespace
        if name in self.function.imported:
            return self.read_attribute(*self.function.imported[name])
        if name not in namespace and hasattr(builtins, name):
            return self.constant(getattr(builtins, name))
        if not self.function.is_student or (name in namespace and is_fixed(namespace[name])):
            return self.constant(namespace[name])
        return self.call(getattr, self.static(namespace), self.static(name))

    def read_attribute(self, module: ModuleType, name: str | None) -> ast.expr:
        value = module if name is None else getattr(module, name, ABSENT)
        in_library = module.__name__.partition(".")[0] in ("numpy", "math", "sys")
        is_number = type(value) in LITERALS or value is sys.float_info
        if not self.function.is_student or is_fixed(value) or (in_library and is_number):
            return self.constant(value)
        return self.call(getattr, self.static(module), self.static(name))

    def closure(self, node: Definition) -> ast.expr:
        """Lift a nested function out, to be called with the variables that it captures."""
        args = node.args
        named = zip(reversed(args.posonlyargs + args.args), reversed(args.defaults), strict=False)
        try:
            defaults = {arg.arg: ast.literal_eval(value) for arg, value in named}
        except ValueError:
            raise self.refuse("A computed default in a nested function") from None
        captured = tuple(sorted(free_names(node) & self.locals))
        lifted = replace(
            self.function, node=node, captured=captured, defaults=defaults, original=None
        )
        return self.call(forms.closure, self.static(lifted), *map(load, captured))

    def define(self, name: str, parameters: Sequence[str], body: list[ast.stmt]) -> ast.FunctionDef:
        """Make a function of these statements, located at the current line."""
        node: Any = ast.parse(f"def f({', '.join(parameters)}): pass").body[0]
        node.name, node.body = name, body
        node.lineno = node.end_lineno = self.line
        return ast.fix_missing_locations(node)  # type: ignore[no-any-return]


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def store(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


class FormCall(ast.expr):
    """Stands in source syntax for a call of one of the `forms`, whatever names are in scope."""

    _fields = ("args",)
    target: Any
    args: list[ast.expr]


def form(target: Any, *args: ast.expr) -> ast.expr:
    node = FormCall()
    node.target, node.args = target, list(args)
    return node
