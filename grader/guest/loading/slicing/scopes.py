"""What the names in a file refer to."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..imports import Places, place_of

Def = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
EVERYTHING = "*"
SETTINGS = ("GAMMA", "alpha", "epsilon")


class Var(NamedTuple):
    place: str
    name: str
    owner: ast.AST | None = None  # the function, class or comprehension that it is local to


class Imports:
    """The names that a file imports, wherever it does so."""

    def __init__(self, key: str, tree: ast.Module, places: Places) -> None:
        self.key = key
        self.place = place_of(key)
        self.places = places
        self.modules: dict[str, str] = {}  # name -> a helper's place
        self.libraries: set[str] = set()
        self.stars: list[str] = []
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    module = alias.name if alias.asname else bound_name(alias)
                    self._add(bound_name(alias), places.find(module, 0, key))
            elif isinstance(node, ast.ImportFrom):
                source = self.source(node)
                for alias in node.names:
                    if source is None:
                        self._add(bound_name(alias), None)
                    elif alias.name == "*":
                        self.stars.append(source)
                    elif child := places.child(source, alias.name):
                        self._add(bound_name(alias), child)

    def source(self, node: ast.ImportFrom) -> str | None:
        return self.places.find(node.module or "", node.level, self.key)

    def _add(self, name: str, place: str | None) -> None:
        if place is None:
            self.libraries.add(name)
        else:
            self.modules[name] = place


@dataclass(frozen=True)
class Scope:
    imports: Imports
    local: dict[str, Var]

    def inside(self, owner: ast.AST, names: Iterable[str]) -> "Scope":
        local = {name: Var(self.imports.place, name, owner) for name in names}
        return Scope(self.imports, self.local | local)

    def var(self, name: str) -> Var:
        return self.local.get(name) or Var(self.imports.place, name)

    def module(self, node: ast.expr) -> str | None:
        """The helper module that `node` names, if it names one."""
        if isinstance(node, ast.Name):
            return self.imports.modules.get(node.id)
        if isinstance(node, ast.Attribute) and (parent := self.module(node.value)) is not None:
            return self.imports.places.child(parent, node.attr)
        return None

    def named(self, node: ast.expr) -> Var | None:
        """The variable that `node` is: `x`, or `helper.x`."""
        if isinstance(node, ast.Name):
            return self.var(node.id)
        if isinstance(node, ast.Attribute) and (place := self.module(node.value)) is not None:
            return Var(place, node.attr)
        return None

    def is_library(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self.imports.libraries


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def parameters(node: Def | ast.Lambda) -> list[str]:
    given = node.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [argument.arg for argument in every if argument]


def local_names(node: Def) -> set[str]:
    names = set(parameters(node)).union(*map(bound_names, node.body))
    for child in _same_scope(node.body):
        if isinstance(child, ast.Global | ast.Nonlocal):
            names -= set(child.names)
    return names


def bound_names(node: ast.AST) -> set[str]:
    """The names that `node` binds in the scope where it stands."""
    names = set()
    for child in _same_scope([node]):
        match child:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                names.add(name)
            case ast.alias():
                names.add(bound_name(child))
            case ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.stmt() | ast.ExceptHandler() | ast.pattern():
                if isinstance(own := getattr(child, "name", None), str):
                    names.add(own)
    return names


def _same_scope(start: Iterable[ast.AST]) -> Iterator[ast.AST]:
    nodes = list(start)
    while nodes:
        yield (node := nodes.pop())
        if isinstance(node, ast.comprehension):
            nodes += [node.iter, *node.ifs]
        elif not isinstance(node, Def | ast.ClassDef | ast.Lambda):
            nodes += ast.iter_child_nodes(node)
