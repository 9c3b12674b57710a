"""The shapes of top-level statements."""

import ast
import copy

Loop = ast.For | ast.While
Compound = ast.For | ast.While | ast.If | ast.With | ast.Try


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The blocks of a statement that can be kept in part."""
    if not isinstance(statement, Compound):
        return []
    handlers = [handler.body for handler in getattr(statement, "handlers", [])]
    last = [getattr(statement, name, []) for name in ("orelse", "finalbody")]
    return [statement.body, *handlers, *last]


def simplified(block: list[ast.stmt]) -> list[ast.stmt]:
    """`block` with one name to an import, and without what only runs under `__main__`."""
    result: list[ast.stmt] = []
    for statement in block:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                result.append(single := copy.copy(statement))
                single.names = [alias]
        elif isinstance(statement, ast.If) and _is_main_test(statement.test):
            result += simplified(statement.orelse)
        else:
            for inner in blocks(statement):
                inner[:] = simplified(inner)
            result.append(statement)
    return result


def is_endless(statement: ast.stmt) -> bool:
    return (
        isinstance(statement, ast.While)
        and isinstance(statement.test, ast.Constant)
        and not any(isinstance(node, ast.Break | ast.Raise) for node in ast.walk(statement))
    )


def gives_up(statement: ast.stmt) -> bool:
    """Whether this is `raise` or a call such as `sys.exit()`."""
    match statement:
        case ast.Expr(ast.Call(ast.Name(id=name) | ast.Attribute(attr=name))):
            return name in ("exit", "quit", "_exit")
    return isinstance(statement, ast.Raise)


def _is_main_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False
