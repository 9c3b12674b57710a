"""Finds the attributes that play can read. Any other is a log, kept only for a student's plots.

The search goes by name alone, so it errs on the side of finding an attribute read.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

ENTRY_POINTS = {"act", "update", "q", "__call__", "__getitem__", "__setitem__", "__missing__"}
ENTRY_POINTS |= {"__array__", "__contains__", "__len__", "__getattr__"}


def names_read(modules: Iterable[ast.Module]) -> set[str]:
    """The names read by `act`, `update`, `q`, and by whatever is defined under a name they read."""
    definitions: defaultdict[str, list[ast.AST]] = defaultdict(list)
    for node in (node for module in modules for node in ast.walk(module)):
        if isinstance(node, ast.FunctionDef):
            definitions[node.name] += [node]
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in _names(target):
                    definitions[name] += [node.value]
    read: set[str] = set()
    waiting = list(ENTRY_POINTS)
    while waiting:
        if (name := waiting.pop()) not in read:
            read.add(name)
            waiting += [each for node in definitions[name] for each in _reads(node)]
    return read


def logged_to(statement: ast.AST) -> ast.Attribute | None:
    """`x.log`, if the statement is `x.log.append(value)` or `x.log = value`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Attribute() as log, "append"), [_])):
            return log
        case ast.Assign([ast.Attribute() as log]):
            return log
    return None


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for item in target.elts for name in _names(item)]
    if isinstance(target, ast.Subscript):
        return _names(target.value)
    return [getattr(target, "id", None) or getattr(target, "attr", "")]


def _reads(root: ast.AST) -> Iterator[str]:
    logs = {logged_to(node) for node in ast.walk(root)}
    for node in ast.walk(root):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute) and node not in logs:
            yield node.attr
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value  # for getattr and hasattr
