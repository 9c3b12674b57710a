"""One test's connection to the sandbox: it sends the test's calls, and checks each reply."""

import builtins
import math
import reprlib
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from typing import Any, NoReturn

import numpy as np
import pytest

from grader.grading.suites.handles import Handle, Reference, Remote, remote
from grader.guest.wire import values
from grader.guest.wire.message import Message
from grader.sandbox.failures import (
    MAX_NAME,
    AgentFailure,
    SandboxError,
    SourceLine,
    printable,
)

MOST_CALLS = 100_000
MOST_REPLY_BYTES = 100 << 20
CALLS_OF_TIME = 6  # a whole test may take this many times the limit of one call
_MUTABLE = (*values.CONTAINERS, np.ndarray, np.random.Generator)
# StopIteration is left out because it would end a test's own loop in silence.
_ERRORS = {
    name: kind
    for name, kind in vars(builtins).items()
    if isinstance(kind, type)
    and issubclass(kind, Exception)
    and not issubclass(kind, StopIteration | ExceptionGroup)
}
_SHORT = reprlib.Repr()
_SHORT.maxother = 100


class TestEnded(pytest.fail.Exception):  # type: ignore[name-defined, misc]
    """The test cannot go on. This is no Exception, so that the test's own handlers let it pass."""


class Connection:
    def __init__(
        self,
        ask: Callable[[Message, float], Message],
        begin: Message,
        files: Container[str],
        seconds: float,
    ) -> None:
        """`begin` starts the test in the sandbox, and `seconds` is the limit of one call."""
        self.ended_by: AgentFailure | SandboxError | None = None
        self.last_function: SourceLine | None = None  # of the student's, that the test called
        self.subject: SourceLine | None = None  # the last one that it called or passed on
        self.blank_function: Reference | None = None  # the first unwritten one that it called
        self._send, self._files, self._seconds = ask, files, seconds
        self._begin: Message | None = begin
        self._is_closed = False
        self._last_call: tuple[list[Any], list[str]] | None = None  # encoded, with its keywords
        self._handles: dict[int, Remote] = {}
        self._calls, self._bytes, self._used_seconds = 0, 0, 0.0

    def perform(
        self,
        action: str,
        arguments: list[Any],
        keywords: Mapping[str, Any] | None = None,
        seconds: float = 0,
    ) -> Any:
        """Do one thing in the sandbox, copy changed arguments back, and return the result."""
        if self.ended_by:
            raise TestEnded
        if self._is_closed:
            raise SandboxError("it uses an object from an earlier test")
        names, arguments = list(keywords or ()), [*arguments, *(keywords or {}).values()]
        mutable = [index for index, each in enumerate(arguments) if isinstance(each, _MUTABLE)]
        try:
            sent = values.encode(arguments, self._as_handle)
        except TypeError as error:
            self.end(SandboxError(f"it passes what cannot enter the sandbox: {error}"))
        if action == "call":
            self._note_call(arguments[0]._qgrade, sent, names)
            passed = (each._qgrade.definition for each in arguments if isinstance(each, Remote))
            self.subject = next(filter(None, passed), self.subject)
        request = Message(
            {
                "op": "call",
                "action": action,
                "arguments": sent,
                "keywords": names,
                "mutable": mutable,
            }
        )
        try:
            reply = self._ask(request, max(seconds, self._seconds))
            result = self._result(reply, arguments, mutable)
        except values.Malformed as error:
            self.end(AgentFailure("crash", f"its reply to the test is malformed: {error}"))
        except (AgentFailure, SandboxError) as failure:
            self.end(failure)
        if isinstance(claim := reply.fields.get("error"), dict):
            raise _as_builtin(claim, action)
        if action == "getattr" and isinstance(result, Handle):
            owner, name = arguments[0]._qgrade, arguments[1]
            result._qgrade.label = f"{owner.label}.{name}"
            if reply.fields.get("is_stable"):
                owner.stable[name] = result
        return result

    def load(self, action: str, argument: str, label: str, seconds: float) -> Any:
        """Return a handle on a module."""
        module = self.perform(action, [argument], seconds=seconds)
        if not isinstance(module, Handle):
            self.end(AgentFailure("crash", "loading it gave no module"))
        module._qgrade.label = label
        return module

    def close(self) -> AgentFailure | SandboxError | None:
        """Refuse further calls, and return the failure that ended the test, if any."""
        self._is_closed = True
        return self.ended_by

    def end(self, cause: AgentFailure | SandboxError) -> NoReturn:
        self.ended_by = self.ended_by or cause
        raise TestEnded

    def last_call(self) -> str:
        """Return the test's last call as Python, with the arguments as they were before it."""
        if self._last_call is None:
            return ""
        sent, names = self._last_call
        function, *arguments = values.decode(sent, self._as_shown, most_depth=math.inf)
        prefixes = [""] * (len(arguments) - len(names)) + [f"{name}=" for name in names]
        shown = (prefix + _shown(each) for prefix, each in zip(prefixes, arguments, strict=True))
        return f"{function!r}({', '.join(shown)})"

    def _note_call(self, function: Reference, sent: list[Any], names: list[str]) -> None:
        self._last_call = sent, names
        self.last_function = function.definition or self.last_function
        if function.is_blank and self.blank_function is None:
            self.blank_function = function

    def _ask(self, request: Message, seconds: float) -> Message:
        if self._begin:
            self._send(self._begin, seconds)
            self._begin = None
        reply = self._send(request, seconds)
        self._calls += 1
        self._bytes += reply.fields["bytes"]
        self._used_seconds += reply.fields["seconds"]
        if self._calls > MOST_CALLS:
            raise AgentFailure("timeout", f"the test had not ended after {MOST_CALLS:,} calls")
        if self._used_seconds > (most := CALLS_OF_TIME * max(seconds, self._seconds)):
            raise AgentFailure("timeout", f"the test had not ended after {most:g} seconds")
        if self._bytes > MOST_REPLY_BYTES:
            raise AgentFailure("crash", f"it returned more than {MOST_REPLY_BYTES >> 20} MB")
        return reply

    def _result(self, reply: Message, arguments: list[Any], mutable: list[int]) -> Any:
        changes = values.decode(reply.fields.get("changes"), self._from_handle)
        if not isinstance(changes, list):
            raise values.Malformed("it holds no result")
        for change in changes[: len(mutable)]:
            match change:
                case [int(index), value] if index in mutable:
                    values.refill(arguments[index], value)
        return values.decode(reply.fields.get("result"), self._from_handle)

    def _as_handle(self, value: object) -> dict[str, Any] | None:
        is_container = isinstance(value, values.CONTAINERS)
        contents = values.encode_contents(value, self._as_handle) if is_container else None
        if isinstance(value, Remote):
            if value._qgrade.perform != self.perform:
                raise TypeError(f"{value._qgrade.label} belongs to an earlier test")
            return {"number": value._qgrade.number, "contents": contents}
        if isinstance(value, defaultdict) and value.default_factory:
            default = values.encode(value.default_factory(), self._as_handle)
            return {"default": default, "contents": contents}
        if not is_container:
            raise TypeError(f"a {type(value).__name__}. Define it in support/ and `load` it")
        return None

    def _from_handle(self, fields: dict[str, Any]) -> Remote:
        number, contents = fields["number"], fields["contents"]
        if type(number) is not int or not 0 <= number < values.MOST_ITEMS:
            raise values.Malformed("an object has no number")
        if contents is None and number in self._handles:
            return self._handles[number]
        label = f"<{printable(fields.get('type'), MAX_NAME)}>"
        definition = SourceLine.from_claim(fields, self._files)
        is_blank = bool(definition and fields.get("is_blank"))
        made = remote(Reference(number, label, self.perform, definition, is_blank), contents)
        if contents is None:
            self._handles[number] = made
        return made

    def _as_shown(self, fields: dict[str, Any]) -> object:
        return self._handles.get(fields["number"], fields["contents"])


def _shown(value: object) -> str:
    return _SHORT.repr(value.tolist() if isinstance(value, np.ndarray) else value)


def _as_builtin(claim: dict[str, Any], action: str) -> Exception:
    """Make the exception for a test to see. Its cause is the student's own, with its line."""
    failure, name = AgentFailure.from_claim(claim), str(claim.get("builtin"))
    if (name, action) == ("StopIteration", "next"):
        return StopIteration()
    kind = _ERRORS.get(name, RuntimeError)
    error: Exception = kind.__new__(kind)
    error.args = (failure.text.partition(": ")[2],)
    error.__cause__ = failure
    return error
