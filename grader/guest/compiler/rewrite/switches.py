"""Finds the lines that a setting or a type switches on or off, such as those under `if DEBUG:`.

Such a line runs either from the first steps or never. If it cannot be compiled, it is made to end
the run instead, and the warm-up shows which of the two it is.
"""

import ast
from collections.abc import Collection, Sequence


def switched_lines(function: ast.AST, variables: Collection[str]) -> set[int]:
    switched: list[ast.AST] = []
    for node in ast.walk(function):
        if isinstance(node, ast.IfExp) and _is_switch(node.test, variables):
            switched += [node.body, node.orelse]
        if isinstance(body := getattr(node, "body", None), list):
            for i, statement in enumerate(body):
                switched += _under(statement, body[i + 1 :], variables)
    return {getattr(node, "lineno", 0) for root in switched for node in ast.walk(root)}


def _under(node: ast.stmt, later: Sequence[ast.stmt], variables: Collection[str]) -> list[ast.stmt]:
    if not isinstance(node, ast.If):
        return []
    if not _is_switch(node.test, variables):
        return [each for other in node.orelse for each in _under(other, [], variables)]
    leaves_early = isinstance(node.body[-1], ast.Return)
    return [*node.body, *node.orelse, *(later if leaves_early else [])]


def _is_switch(test: ast.expr, variables: Collection[str]) -> bool:
    match test:
        case ast.BoolOp(op, values):
            combine = any if isinstance(op, ast.And) else all
            return combine(_is_switch(value, variables) for value in values)
        case ast.UnaryOp(ast.Not(), operand):
            return _is_switch(operand, variables)
        case ast.Compare(left, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq()], [right]):
            named = isinstance(right, ast.Constant) and isinstance(right.value, str | bool | None)
            return named and _is_switch(left, variables)
        case ast.Name(name):
            return name not in variables
        case ast.Attribute() | ast.Subscript(_, ast.Constant(str())):
            return True
        case ast.Call(ast.Name("isinstance" | "hasattr") | ast.Attribute(attr="isEnabledFor")):
            return True
    return False
