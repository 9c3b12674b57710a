"""Failures, by whose they are: the grader's, the machine's or the agent's."""

from collections.abc import Container, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

FailureCode = Literal[
    "crash", "timeout", "out-of-memory", "syntax-error", "illegal-action", "missing-agent"
]
MAX_TEXT = 300
MAX_FILE = 255
MAX_NAME = 80
MAX_LINE = 10_000_000


class SandboxError(Exception):
    """The grader's own failure, such as a lost engine or a killed container. Never a zero."""


class Unavailable(Exception):
    """A sandbox cannot be had on this machine. The message says why, and how to mend it."""


class SourceLine(NamedTuple):
    """A place in the student's files."""

    file: str
    line: int

    @classmethod
    def from_claim(cls, fields: Mapping[str, Any], source: Container[str]) -> "SourceLine | None":
        """None unless the place that the sandbox named can be so."""
        file, line = fields.get("file"), _line_number(fields.get("line"))
        return cls(file, line) if isinstance(file, str) and file in source and line else None


class AgentFailure(Exception):
    """The agent's failure. Its parts are printable and short, but the student chose them."""

    def __init__(
        self,
        code: FailureCode,
        text: str,
        *,
        error_type: str | None = None,
        file: str | None = None,
        line: int | None = None,
        function: str | None = None,
        call: str | None = None,
    ) -> None:
        super().__init__(text)
        self.code = code
        self.text = text
        self.error_type = error_type
        self.file = file  # with `line`, the deepest frame in the student's files
        self.line = line
        self.function = function  # the outermost of the student's frames
        self.call = call  # with its arguments, as Python

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(AgentFailure, **vars(self)), ()

    @classmethod
    def from_claim(cls, fields: Mapping[str, Any]) -> "AgentFailure":
        """What can be believed of a failure that the sandbox described."""
        code, line, error_type = (fields.get(key) for key in ("code", "line", "error_type"))
        is_name = isinstance(error_type, str) and error_type.isidentifier()
        return cls(
            code if code is not None and code in get_args(FailureCode) else "crash",
            printable(fields.get("text"), MAX_TEXT) or "the agent failed",
            error_type=printable(error_type, MAX_NAME) if is_name else None,
            file=printable(fields.get("file"), MAX_FILE),
            line=_line_number(line),
            function=printable(fields.get("function"), MAX_NAME),
        )


def _line_number(claimed: object) -> int | None:
    return claimed if type(claimed) is int and 0 < claimed < MAX_LINE else None


def printable(text: object, limit: int) -> str | None:
    """One short line without control characters, or None if there is no text."""
    if not isinstance(text, str):
        return None
    spaced = (" " if c.isspace() else c for c in text[: 4 * limit])
    line = "".join(filter(str.isprintable, spaced)).strip()
    return (line if len(line) <= limit else line[: limit - 3] + "...") or None
