"""Reads a trace: which statement made each value, and under which conditions a statement ran."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from .tracer import (
    UNKNOWN,
    Executed,
    Line,
    Tracer,
    all_names,
    changed_names,
    container_of,
    header,
    inline_body,
    name_of,
    parts,
    statements_by_line,
)

_CONVERSIONS = ("int", "float", "tuple", "list", "item", "get", "array")
_LIBRARIES = ("np", "numpy", "random", "math")


class Input(NamedTuple):
    """A value that a statement read, and the statement that made it if that was recorded."""

    value: Any
    maker: Executed | None
    name: str = ""  # empty for the result of a call
    role: str = "value"  # or "index", or "container" for one that is indexed


class DataFlow:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer, self.executed = tracer, tracer.executed

    def inputs(self, statement: Executed) -> list[Input]:
        calls = [call for call in statement.calls if call.statements]
        inputs = [Input(call.result, call.statements[-1]) for call in calls]
        for name, role in dict.fromkeys(variables_read(statement.node)):
            value = statement.before[name]
            inputs.append(Input(value, self._maker(statement, name, value), name, role))
        return inputs

    def _maker(self, reader: Executed, name: str, value: Any) -> Executed | None:
        """Return the statement that last changed a variable, following a parameter to its call."""
        scope = self.executed if "." in name else reader.call.statements
        makers = [each for each in scope if each.index < reader.index and name in each.after]
        for each in reversed(makers):
            # `best = max(best, value)` and `if value > best: best = value` may set nothing.
            may_keep = inline_body(each.node) or (name, "value") in variables_read(each.node)
            if not may_keep or each.before[name] != each.after[name]:
                return each
        if "." in name or value is UNKNOWN or not (caller := reader.call.caller):
            return None
        earlier = caller.calls[: caller.calls.index(reader.call)]
        for call in earlier:
            if call.statements and call.result == value:
                return call.statements[-1]
        argument = _variable_holding(caller, value)
        return self._maker(caller, argument, value) if argument else caller

    def copies(self, read: Input) -> list[Executed]:
        """List the statements that passed a value on, back to the one that made it."""
        trail, maker = list[Executed](), read.maker
        while maker and maker not in trail:
            trail.append(maker)
            same = (each.maker for each in self.inputs(maker) if each.value == read.value)
            maker = next(same, None) if is_plain(maker) else None
        return trail

    def ancestors(self, statement: Executed) -> list[Executed]:
        """List a statement and all those that its inputs came from, the nearest first."""
        found = [statement]
        for each in found:
            makers = (read.maker for read in self.inputs(each) if read.maker)
            found += [maker for maker in dict.fromkeys(makers) if maker not in found]
        return found

    def passer(self, reader: Executed, name: str) -> Executed:
        """Return the call that passed a parameter, or `reader` if the name is no parameter."""
        is_parameter = name in reader.call.arguments
        return reader.call.caller if is_parameter and reader.call.caller else reader

    def blocks_around(self, statement: Executed | Line) -> list[ast.stmt]:
        """Find in the source the blocks that hold a statement, outermost first."""
        nodes = set(statements_by_line(self.tracer.files[statement.file]).values())
        around = [node for node in nodes if statement.node in nested_statements(node)]
        return sorted(around, key=lambda node: node.lineno)

    def is_in_a_loop(self, statement: Executed) -> bool:
        return any(isinstance(each.node, ast.For) for each in self.enclosing(statement))

    def enclosing(self, statement: Executed) -> Iterator[Executed]:
        """Yield the last execution of each `if` or loop around a statement, innermost first."""
        headers = {e.node: e for e in statement.call.statements if e.index < statement.index}
        around = [e for node, e in headers.items() if statement.node in nested_statements(node)]
        around = [each for each in around if isinstance(each.node, ast.If | ast.For | ast.While)]
        return iter(sorted(around, key=lambda each: -each.node.lineno))

    def conditions(self, statement: Executed, name: str) -> list[Executed]:
        """Return the conditions on which it depended that this statement supplied the move.

        They would have set `name` again, or enclose the statement, or would have returned earlier.
        """
        tests = [e for e in reversed(statement.call.statements) if isinstance(e.node, ast.If)]
        around = [e for e in self.enclosing(statement) if isinstance(e.node, ast.If)]
        later = [
            test
            for test in tests
            if test.index > statement.index and statement.node not in nested_statements(test.node)
            if any(name in changed_names(node) for node in nested_statements(test.node))
        ]
        earlier = [
            test
            for test in tests
            if test.index < statement.index
            if any(isinstance(node, ast.Return) for node in nested_statements(test.node))
        ]
        return [*later, *([statement] if inline_body(statement.node) else []), *around, *earlier]

    def test_that_skipped(self, is_wanted: Callable[[ast.stmt], Any]) -> Executed | None:
        """Return the last `if` that has such a statement in a branch that did not run."""
        ran = {each.node for each in self.executed}
        tests = (each for each in reversed(self.executed) if isinstance(each.node, ast.If))
        return next(
            (t for t in tests if any(map(is_wanted, set(nested_statements(t.node)) - ran))), None
        )

    def assignments(self, reader: Executed, name: str) -> list[Line]:
        """Find in the source where a variable is set, for one that was set before the step."""
        statements = statements_by_line(self.tracer.files[reader.file]).values()
        nodes = sorted(set(statements), key=lambda node: node.lineno)
        setters = [n for n in nodes if any(name_of(p) == name and is_store(p) for p in parts(n))]
        if "." not in name:
            functions = [n for n in self.blocks_around(reader) if isinstance(n, ast.FunctionDef)]
            body = nested_statements(functions[0]) if functions else []
            local, caller = [node for node in setters if node in body], reader.call.caller
            if not local and caller and (passed := _variable_holding(caller, reader.before[name])):
                return self.assignments(caller, passed)
            setters = local or setters
        return [Line(reader.file, node) for node in setters]

    def setting(self, reader: Executed, name: str) -> Line | None:
        """Return the one line that can have given a variable its value before the step."""
        constants, formulas, decays = [], [], []
        for line in self.assignments(reader, name):
            value = getattr(line.node, "value", line.node)
            if changed_names(line.node) & set(dict(variables_read(line.node))):
                decays.append(line)
            elif isinstance(value, ast.Constant):
                constants += [line] if value.value == reader.before[name] else []
            elif not name_of(value) or ("." in name and name != f"self.{name_of(value)}"):
                formulas.append(line)  # and not a parameter that is merely kept
        lines = constants or formulas or decays
        return lines[0] if len(lines) == 1 else None


def is_plain(statement: Executed) -> bool:
    """Whether a statement only passes a value on, without computing it."""
    called = {call.function for call in statement.calls}

    def passes_on(node: ast.AST | None) -> bool:
        match node:
            case ast.IfExp(body=body, orelse=otherwise):
                return passes_on(body) or passes_on(otherwise)
            case ast.BoolOp(values=values):
                return passes_on(values[0])
            case ast.Call(func=function, args=arguments):
                owner, _, name = ast.unparse(function).rpartition(".")
                is_library = name in ("max", "min", "sum") or owner.partition(".")[0] in _LIBRARIES
                is_converted = name in _CONVERSIONS and all(map(passes_on, arguments[:1]))
                return bool(called and not is_library) or is_converted
        return isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Tuple)

    node = (inline_body(statement.node) or [statement.node])[-1]
    is_copy = not isinstance(node, ast.AugAssign) and passes_on(getattr(node, "value", None))
    return is_copy or isinstance(node, ast.For)


def is_a_starting_value(read: Input) -> bool:
    """Whether a variable still holds a constant that it was given once, before a loop."""
    assert read.maker
    node, statements = read.maker.node, read.maker.call.statements
    loops = [each.node for each in statements if isinstance(each.node, ast.For)]
    values = getattr(value := getattr(node, "value", None), "elts", [value])
    is_constant = any(isinstance(v, ast.Constant) and v.value == read.value for v in values)
    return is_constant and not any(node in nested_statements(loop) for loop in loops)


def lookup_tried(statement: Executed) -> Executed | Line:
    """Return the first line of the `try` that a statement is in, or else the statement."""
    tries = (each.node for each in statement.call.statements if isinstance(each.node, ast.Try))
    around = (node for node in tries if statement.node in nested_statements(node))
    return next((Line(statement.file, node.body[0]) for node in around), statement)


def stored_items(node: ast.stmt) -> set[str]:
    """Return the text of each item that a statement assigns, such as `q[state][action]`."""
    return {ast.unparse(p) for p in parts(node) if isinstance(p, ast.Subscript) and is_store(p)}


def swaps_arguments(statement: Executed) -> bool:
    """Return whether a call passes a variable that has the name of another of its parameters."""
    for node in (part for part in parts(statement.node) if isinstance(part, ast.Call)):
        for call in statement.calls:
            names = [name for name in call.arguments if name != "self"]
            given = [(name_of(argument) or "").removeprefix("self.") for argument in node.args]
            moved = [a for a, name in zip(given, names, strict=False) if a in names and a != name]
            if moved and ast.unparse(node.func).endswith(call.function):
                return True
    return False


def is_constant(node: ast.AST | None) -> bool:
    """Return whether an expression is a number or an infinity, or a list of just that."""
    number = r"-?([\d.e+]+|\w+\.inf|float\([-'\d.infity]+\))"
    return bool(node and re.fullmatch(number, ast.unparse(node).strip("[]")))


def lowest(statements: list[Executed]) -> Executed | None:
    return max(statements, key=lambda each: each.node.lineno, default=None)


def _variable_holding(reader: Executed, value: Any) -> str:
    names = (name for name, _ in variables_read(reader.node) if reader.before[name] == value)
    return next(names, "") if value is not UNKNOWN else ""


def variables_read(node: ast.stmt) -> Iterator[tuple[str, str]]:
    """Yield each variable that a statement reads, with its role."""

    def visit(part: ast.AST, role: str) -> Iterator[tuple[str, str]]:
        if name := name_of(part):
            if not is_store(part) or isinstance(node, ast.AugAssign):
                yield name, role
        elif isinstance(part, ast.Subscript):
            yield from visit(part.value, "container" if name_of(container_of(part)) else role)
            yield from visit(part.slice, "stored index" if part in targets else "index")
        elif isinstance(part, ast.Call) and isinstance(part.func, ast.Attribute):
            for child in (part.func.value, *part.args, *part.keywords):
                yield from visit(child, role)
        else:
            for child in ast.iter_child_nodes(part):
                yield from visit(child, role)

    stores = (part for part in parts(node) if isinstance(part, ast.Subscript) and is_store(part))
    targets = [part for store in stores for part in (store, store.value)]  # as in q[state][action]
    loops = [part.target for part in parts(node) if isinstance(part, ast.comprehension)]
    own = {name_of(part) for target in loops for part in ast.walk(target)}
    found = (read for expression in header(node) for read in visit(expression, "value"))
    return (read for read in found if read[0] in all_names(node) - own)


@cache
def nested_statements(node: ast.stmt) -> list[ast.stmt]:
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.stmt) and inner is not node]


def is_store(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)
