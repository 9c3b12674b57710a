"""Which objects an expression may share its value with, and which calls change an object."""

import ast

from .scopes import Scope, Var

CHANGING_METHODS = {
    "append", "appendleft", "extend", "extendleft", "insert", "add", "update", "setdefault",
    "pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse", "rotate",
    "subtract", "move_to_end", "difference_update", "intersection_update", "fill", "put",
    "resize", "partition", "setflags", "register", "write", "seek", "readline", "read_string",
    "read_dict", "set", "add_argument", "set_defaults", "__setitem__", "__setattr__",
    "fromlist", "frombytes", "setstate", "set_state", "symmetric_difference_update",
}  # fmt: skip
CHANGE_FIRST_ARGUMENT = {
    "setattr", "delattr", "setitem", "next", "shuffle", "heappush", "heappop", "heapify", "insort",
    "fill_diagonal", "copyto", "put", "place", "putmask", "put_along_axis", "at", "heapreplace",
    "heappushpop", "insort_left", "insort_right", "iadd", "iconcat", "delitem", "update_wrapper",
}  # fmt: skip
# Calls that set a library's state for the whole process.
LIBRARY_SETTINGS = {
    "seed", "seterr", "seterrcall", "setrecursionlimit", "filterwarnings", "simplefilter",
}  # fmt: skip
_VIEWING_CALLS = {
    "reshape", "ravel", "view", "transpose", "squeeze", "asarray", "nditer", "items", "values",
    "get", "setdefault", "enumerate", "zip", "reversed", "iter", "getattr", "vars", "type",
}  # fmt: skip
_PLAIN_ATTRIBUTES = {"shape", "size", "ndim", "dtype", "__name__"}


def called_name(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None) or ""


def result_of(function: Var) -> Var:
    """A stand-in for whatever a function returns."""
    return function._replace(name=f"{function.name}()")


def roots(node: ast.expr, scope: Scope, whole: bool = False) -> set[Var]:
    """The variables whose objects `node` may be, hold or, unless `whole`, be a part of."""
    if scope.is_library(node):
        return set()
    if var := scope.named(node):
        return {var}
    parts: list[ast.expr] = []
    results: set[Var] = set()
    match node:
        case ast.Attribute() | ast.Subscript() | ast.Call() if whole:
            pass
        case ast.Attribute(attr=attribute) if attribute in _PLAIN_ATTRIBUTES:
            pass
        case ast.Attribute() | ast.Subscript() | ast.Starred() | ast.NamedExpr():
            parts = [node.value]
        case ast.Tuple() | ast.List() | ast.Set():
            parts = node.elts
        case ast.Dict() | ast.BoolOp():
            parts = node.values
        case ast.IfExp():
            parts = [node.body, node.orelse]
        case ast.Call():
            if function := scope.named(node.func):
                results.add(result_of(function))
            if called_name(node) in _VIEWING_CALLS:
                receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
                parts = receiver + node.args
    return results.union(*(roots(part, scope, whole) for part in parts))


def is_plain_value(node: ast.expr) -> bool:
    """Whether `node` is a number, a string or a tuple of them, written out."""
    plain = ast.Constant | ast.UnaryOp | ast.BinOp | ast.Tuple | ast.unaryop | ast.operator
    return all(isinstance(child, plain | ast.Load) for child in ast.walk(node))
