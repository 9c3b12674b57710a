"""What a statement, or a function's body, reads, writes and calls."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from .aliases import roots
from .scopes import Def, Scope, Var

# A variable and the attribute written; None for its items or any attribute; or one of these:
Write = tuple[Var, str | None]
BOUND = "="
EXTENDED = "<"  # a class gains a subclass
CALLED = "()"  # no write, but it is traced through arguments and aliases as writes are


@dataclass(eq=False)
class Facts:
    reads: set[Var] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)  # those read, on any object
    writes: set[Write] = field(default_factory=set)
    replaces: set[Var] = field(default_factory=set)  # bound for certain
    calls: list[tuple[ast.Call, Scope]] = field(default_factory=list)
    # Code that is defined here and runs later, with the method name that it needs to be called by.
    later: list[tuple[str | None, "Facts"]] = field(default_factory=list)
    loops: bool = False
    trains: bool = False  # it makes or plays an agent
    configures: bool = False  # it sets a library's state
    loads_code: bool = False  # it imports a helper or `*`, or calls `exec`: anything may follow
    stored: set[Var] = field(default_factory=set)  # whose objects it may put into what it writes

    def store(self, value: ast.expr, scope: Scope) -> None:
        self.stored |= roots(value, scope, whole=True)


@dataclass(frozen=True)
class Function:
    node: Def
    facts: Facts
    is_bound: bool  # its first parameter is the receiver


@dataclass
class Definitions:
    """What all files together define."""

    functions: dict[Var, list[Function]] = field(default_factory=lambda: defaultdict(list))
    methods: dict[str, list[Function]] = field(default_factory=lambda: defaultdict(list))
    views: dict[Var, set[Var]] = field(default_factory=lambda: defaultdict(set))


def writes_to(node: ast.expr, attribute: str | None, scope: Scope) -> set[Write]:
    """What is written when `attribute` of the value of `node` is."""
    if var := scope.named(node):
        return {(var, attribute)}
    if attribute == CALLED:
        return {(var, CALLED) for var in roots(node, scope)}
    if isinstance(node, ast.Attribute | ast.Subscript):
        return writes_to(node.value, getattr(node, "attr", None), scope)
    return {(var, None) for var in roots(node, scope)}
