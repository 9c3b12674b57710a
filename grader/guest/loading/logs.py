"""Finds the statements that only keep a log: messages, and attributes that play never reads.

The compiler leaves these out. So that both engines give the same mark, the interpreter ignores an
error in one of them during a task's runs. The search goes by name alone, so it errs on the side of
finding an attribute read.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

ENTRY_POINTS = {"act", "update", "q", "__call__", "__getitem__", "__setitem__", "__missing__"}
ENTRY_POINTS |= {"__array__", "__contains__", "__len__", "__bool__", "__getattr__"}
DRAWS = {"random", "rand", "uniform", "integers", "randint", "randrange", "choice", "shuffle"}
MESSAGES = {"print", "warn", "debug", "info", "warning", "error", "critical", "exception"}
IGNORED_ERRORS = "__ignored_errors__"  # a function that guarded code finds among its built-ins


def names_read(modules: Iterable[ast.Module]) -> set[str]:
    """Return the names that `act`, `update` and `q` read, directly or through definitions."""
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


def names_that_draw(modules: Iterable[ast.Module]) -> set[str]:
    """Return the functions that may draw random numbers. A message that calls one is no log."""
    nodes = [node for module in modules for node in ast.walk(module)]
    calls = [(node.name, names_called(node)) for node in nodes if isinstance(node, ast.FunctionDef)]
    drawing = set(DRAWS)
    while more := {name for name, called in calls if called & drawing} - drawing:
        drawing |= more
    return drawing


def names_called(root: ast.AST) -> set[str]:
    return {_names(node.func)[0] for node in ast.walk(root) if isinstance(node, ast.Call)}


class Logged(NamedTuple):
    log: ast.expr
    name: str
    values: list[ast.expr]


def logged(statement: ast.AST) -> Logged | None:
    """Return what is written in `x.log = v`, `x.log.append(v)` or `log[key].append(v)`."""
    match statement:
        case ast.Assign([ast.Attribute() as log], value):
            return Logged(log, log.attr, [value])
        case ast.Expr(ast.Call(ast.Attribute(holder, "append"), values)):
            while isinstance(holder, ast.Subscript):
                values = [holder.slice, *values]
                holder = holder.value
            if isinstance(holder, ast.Name | ast.Attribute):
                return Logged(holder, _names(holder)[0], values)
    return None


class GuardLogs(ast.NodeTransformer):
    """Wraps each statement that may be a log in `try: ... except __ignored_errors__(name): pass`.

    `name` is the attribute that it writes, or None for a message.
    """

    def visit_Expr(self, node: ast.Expr | ast.Assign) -> ast.stmt:
        if not (log := logged(node)) and not _is_message(node):
            return node
        name = ast.Constant(log.name if log else None)
        errors = ast.Call(ast.Name(IGNORED_ERRORS, ast.Load()), [name], [])
        guarded = ast.Try([node], [ast.ExceptHandler(errors, None, [ast.Pass()])], [], [])
        return ast.fix_missing_locations(ast.copy_location(guarded, node))

    visit_Assign = visit_Expr


def _names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for item in target.elts for name in _names(item)]
    if isinstance(target, ast.Subscript):
        return _names(target.value)
    return [getattr(target, "id", None) or getattr(target, "attr", "")]


def _is_message(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(function)):
            return _names(function)[0] in MESSAGES
    return False


def _is_print(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == "print"


def _reads(root: ast.AST) -> Iterator[str]:
    logs = {each.log for node in ast.walk(root) if (each := logged(node))}
    printed = {each for node in ast.walk(root) if _is_print(node) for each in ast.walk(node)}
    for node in ast.walk(root):
        if node in logs or node in printed:
            continue
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield node.attr
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value  # for getattr and hasattr
