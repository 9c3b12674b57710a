"""Says which variables a function binds and which it captures."""

import ast
from collections.abc import Iterator

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = (ast.FunctionDef, ast.Lambda, *COMPREHENSIONS)


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes in a scope, including nested scopes but not their contents."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, SCOPES):
            yield from own_nodes(child)


def stores(scope: ast.AST) -> list[ast.Name]:
    """Find each assignment to a variable in a scope."""
    names = [node for node in own_nodes(scope) if isinstance(node, ast.Name)]
    return [name for name in names if isinstance(name.ctx, ast.Store)]


def bound_names(scope: ast.AST) -> set[str]:
    names: set[str] = set()
    outer: set[str] = set()
    for node in own_nodes(scope):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            outer.update(node.names)
    return names - outer


def free_names(scope: ast.AST) -> set[str]:
    names = set()
    for node in own_nodes(scope):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, SCOPES):
            names |= free_names(node)
    names -= bound_names(scope)
    if isinstance(scope, COMPREHENSIONS):  # its first iterable belongs to the scope around it
        names |= free_names(ast.Expr(scope.generators[0].iter))
    return names
