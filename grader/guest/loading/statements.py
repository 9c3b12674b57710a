"""A file's top-level statements, each compiled by itself, with the names that it touches."""

import __future__

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType

# An annotation such as `ax: plt.Axes` must not make a class depend on a plotting library.
_FLAGS = __future__.annotations.compiler_flag
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


@dataclass(eq=False)
class Statement:
    node: ast.stmt
    code: CodeType
    binds: set[str]
    changes: set[str]  # by storing an item or an attribute, or by calling a method for its effect
    mentions: set[str]  # the globals that it, or a function in it, may read
    attributes: set[str]  # which may be globals of another module

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _SCOPES)

    @cached_property
    def is_script(self) -> bool:
        """Whether it does something, where a definition or a constant only declares."""
        acts = (ast.Call, ast.While, ast.For, ast.Raise, ast.comprehension)
        return not self.is_definition and any(isinstance(n, acts) for n in ast.walk(self.node))

    @property
    def imported(self) -> tuple[str, int] | None:
        """The module and its level, if this is an import."""
        match self.node:
            case ast.Import(names=[alias]):
                return alias.name, 0
            case ast.ImportFrom(module=module, level=level):
                return module or "", level
        return None

    @property
    def loop_variables(self) -> set[str]:
        loops = (node for node in _outside_functions(self.node) if isinstance(node, ast.For))
        return {name for loop in loops for name in _bound(loop.target)}


def statements_of(text: str, key: str) -> list[Statement]:
    """Raises what `compile` does."""
    compile(text, key, "exec", dont_inherit=True)
    return [_statement(node, key) for node in _one_by_one(ast.parse(text, key).body)]


def _one_by_one(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """With one name to an import, so that a missing library takes no other with it."""
    for node in block:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield single
        else:
            yield node


def _statement(node: ast.stmt, key: str) -> Statement:
    code = compile(ast.Module([node], []), key, "exec", _FLAGS, dont_inherit=True)
    used = set(_names_in(code))
    variables = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    changes = {name for each in _outside_functions(node) if (name := _changed(each))}
    return Statement(node, code, _bound(node), changes, used & variables, used - variables)


def _names_in(code: CodeType) -> Iterator[str]:
    """Globals and attributes, but no local variables."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _outside_functions(top: ast.AST) -> Iterator[ast.AST]:
    nodes = [top]
    for node in nodes:
        yield node
        if not isinstance(node, _SCOPES):
            nodes += ast.iter_child_nodes(node)


def _bound(top: ast.AST) -> set[str]:
    names = set()
    for node in _outside_functions(top):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.MatchAs(name=str(name)):
                names.add(name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.alias(name=name, asname=given):
                names.add(given or name.partition(".")[0])
    return names


def _changed(node: ast.AST) -> str | None:
    """`table` for `table[1].x = 2`, and for `table.append(3)` as a statement."""
    target: ast.AST
    match node:
        case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            target = node
        case ast.Expr(ast.Call(ast.Attribute() as method)):
            target = method
        case _:
            return None
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None
