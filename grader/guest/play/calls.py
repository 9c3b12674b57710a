"""Carries out the calls that an instructor's test makes into the student's code.

Objects that cannot be sent as values stay here, and the test gets a number for each.
"""

import ast
import builtins
import copy
import inspect
import operator
from collections.abc import Callable, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

from ..loading.imports import SUPPORT, stem_of
from ..loading.loader import Loader
from ..wire import incidents, values
from ..wire.describe import describe
from ..wire.message import Message
from ..workspace import Workspace

_ACTIONS: dict[str, Callable[..., Any]] = {
    "call": operator.call,
    "getattr": getattr,
    "setattr": setattr,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "len": len,
    "bool": bool,
    "iter": iter,
    "next": next,
    "deepcopy": copy.deepcopy,
}


class Calls:
    """One test's fresh load of the submission, and the objects that the test has seen."""

    def __init__(
        self, workspace: Workspace, loader: Loader, seed: int, files: Mapping[str, str]
    ) -> None:
        modules = workspace.begin_run(loader, seed, make_env=None)
        self._source, self._files = workspace.source, files
        self._objects: list[object] = []
        self._numbers: dict[int, int] = {}  # by the object's id
        self._actions = _ACTIONS | {
            "file": lambda key: modules.get(stem_of(key)).module,
            "import": lambda name: modules.by_name(name, f"{SUPPORT}/tests.py"),
        }

    def answer(self, request: Message) -> Message:
        """Perform one action. Reply with its result or error, and the arguments that it changed."""
        action, sent = request.fields["action"], request.fields["arguments"]
        arguments = values.decode(sent, self._object)
        keywords = request.fields["keywords"]
        positional = arguments[: len(arguments) - len(keywords)]
        named = dict(zip(keywords, arguments[len(positional) :], strict=True))
        result, fields = None, dict[str, Any]()
        try:
            result = self._actions[action](*positional, **named)
        except MemoryError:
            raise
        except BaseException as error:
            incidents.note_error(error)
            fields["error"] = describe(error, self._files) | {"builtin": _builtin_type(error)}
        else:
            fields["is_stable"] = action == "getattr" and _is_stable(result, *arguments)
        changes = []
        for index in request.fields["mutable"]:
            if (now := values.encode(arguments[index], self._handle)) != sent[index]:
                changes.append([index, now])
        return Message(fields | {"result": values.encode(result, self._handle), "changes": changes})

    def _handle(self, value: object) -> dict[str, Any]:
        number = self._numbers.setdefault(id(value), len(self._objects))
        if number == len(self._objects):
            self._objects.append(value)
        fields: dict[str, Any] = {"number": number, "type": type(value).__name__}
        if isinstance(value, values.CONTAINERS):
            fields["contents"] = values.encode_contents(value, self._handle)
        elif isinstance(value, FunctionType | MethodType):
            code = getattr(inspect.unwrap(value), "__code__", None)
            if code and code.co_filename in self._files:
                file, line = code.co_filename, code.co_firstlineno
                fields |= {"file": file, "line": line, "is_blank": self._is_blank(file, line)}
        return fields

    def _object(self, fields: dict[str, Any]) -> object:
        """Return the object behind a handle. A container is copied, with the test's changes."""
        original = self._objects[fields["number"]]
        if not isinstance(original, dict | list | set):
            return original
        duplicate = copy.copy(original)
        duplicate.clear()
        return values.refill(duplicate, fields["contents"])

    def _is_blank(self, file: str, line: int) -> bool:
        for statement in self._source.statements.get(stem_of(file), []):
            node = statement.node
            for each in node.body if isinstance(node, ast.ClassDef) else [node]:
                if isinstance(each, ast.FunctionDef) and each.lineno == line:
                    return is_blank(each)
        return False


def is_blank(function: ast.FunctionDef) -> bool:
    """Return whether a function does nothing, or still has a `...` or `___` to fill in."""
    for node in ast.walk(function):
        match node:
            case ast.Assign(value=ast.Constant(value)) | ast.Return(ast.Constant(value)):
                if value is Ellipsis:
                    return True
            case ast.Name(name, ast.Load()) if name.startswith("___"):
                return True
    return all(map(_does_nothing, function.body))


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant(None)):
            return True
        case ast.Assign(targets=[ast.Name()], value=ast.Constant(None)):
            return True
    return False


def _builtin_type(error: BaseException) -> str:
    kinds = (kind for kind in type(error).__mro__ if vars(builtins).get(kind.__name__) is kind)
    return str(next(kinds).__name__)


def _is_stable(value: object, owner: object, name: str) -> bool:
    """Return whether an attribute is a definition, which the test need not ask for again."""
    if isinstance(owner, ModuleType):
        return isinstance(value, FunctionType | type) and value.__qualname__ == name
    return isinstance(value, MethodType) and value.__func__ is getattr(type(owner), name, None)
