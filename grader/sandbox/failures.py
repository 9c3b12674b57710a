"""The ways in which work in a sandbox fails, and whether the agent or the grader is at fault."""

import re
import signal
from collections.abc import Container, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

from grader.guest.supervisor.folder import MOST_ENTRIES

FailureCode = Literal[
    "crash", "timeout", "out-of-memory", "syntax-error", "illegal-action", "missing-agent"
]
MAX_TEXT = 300
MAX_FILE = 255
MAX_NAME = 80
MAX_LINE = 10_000_000
# Student code cannot send signals, and no fault of its own raises these.
FROM_OUTSIDE = {1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 9: "SIGKILL", 15: "SIGTERM"}
MEMORY_ADDRESS = re.compile(" at 0x[0-9A-Fa-f]+")  # it would differ in every grading
THREAD = re.compile(r"^(Current thread|Thread) 0x([0-9a-f]+).*\n((?:  .*\n)*)", re.MULTILINE)
# Only the student's files have relative names.
STUDENT_FRAME = re.compile(r'^  File "(?![/<]|\w:\\)(.+)", line (\d{1,7}) in (.+)$', re.MULTILINE)
ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})")


class SandboxError(Exception):
    """The grader's own failure, such as a lost engine or a killed container. Never a zero."""


class Unavailable(Exception):
    """A sandbox cannot be used on this machine. The message says why, and how to fix it."""


class SourceLine(NamedTuple):
    """A line in the student's files."""

    file: str
    line: int

    @classmethod
    def from_claim(cls, fields: Mapping[str, Any], source: Container[str]) -> "SourceLine | None":
        """Return the line that the sandbox named, or None if it is not in `source`."""
        file, line = fields.get("file"), _line_number(fields.get("line"))
        return cls(file, line) if isinstance(file, str) and file in source and line else None


class AgentFailure(Exception):
    """A failure of the agent. Its texts are short and printable, but the student chose them."""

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
        """Build a failure from the fields that the sandbox sent, dropping any that are invalid."""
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
    """Return the text as one short line without control characters, or None if it is empty."""
    if not isinstance(text, str):
        return None
    spaced = (" " if c.isspace() else c for c in MEMORY_ADDRESS.sub("", text[: 4 * limit]))
    line = "".join(filter(str.isprintable, spaced)).strip()
    return (line if len(line) <= limit else line[: limit - 3] + "...") or None


def blame(ending: Mapping[str, Any]) -> AgentFailure | SandboxError:
    """Return the failure that the warden's last frame describes."""
    match ending:
        case {"reason": "closed"}:
            return SandboxError("The sandbox was closed.")
        case {"reason": "exit", "status": int(status)} if -status in FROM_OUTSIDE:
            return SandboxError(f"The sandbox was killed from outside ({FROM_OUTSIDE[-status]}).")
        case {"ready": False}:
            said = last_line(ending.get("dump") or ending.get("text", ""))
            return SandboxError(f"The sandbox did not start: {said}")
        case {"reason": "timeout", "patience": patience, "dump": dump, "thread": thread}:
            text = f"no progress for {patience:g} seconds"
            return AgentFailure.from_claim(
                {"code": "timeout", "text": text, **location_in(dump, thread)}
            )
        case {"reason": "folder-full", "megabytes": megabytes}:
            text = f"it wrote more than {megabytes} MB or {MOST_ENTRIES:,} files"
            return AgentFailure("crash", text)
        case {"reason": "bad-frame", "text": text}:
            return garbled(text)
        case {"reason": "exit", "status": status, "dump": dump}:
            return AgentFailure.from_claim({"text": _death(status), **location_in(dump)})
    return SandboxError(f"The sandbox failed: {last_line(ending.get('text', ''))}")


def garbled(reason: str) -> AgentFailure:
    return AgentFailure.from_claim({"text": f"the agent wrote into the grader's stream: {reason}"})


def last_line(text: str) -> str:
    return printable(text.strip().rpartition("\n")[2], 300) or "it gave no reason"


def location_in(dump: str, thread: int | None = None) -> dict[str, Any]:
    """Return the student's file, line and function in a faulthandler dump, preferring `thread`."""
    stacks = sorted(
        THREAD.findall(dump), key=lambda s: s[0] != "Current thread" and int(s[1], 16) != thread
    )
    for _, _, stack in stacks:
        if frames := STUDENT_FRAME.findall(stack):  # the deepest comes first
            file, line, function = _unescape(frames[0][0]), frames[0][1], _unescape(frames[-1][2])
            return {"file": file, "line": int(line), "function": function}
    return {}


def _unescape(name: str) -> str:
    return ESCAPE.sub(lambda match: chr(int(match[1][1:], 16)), name)


def _death(status: int | None) -> str:
    if status is None:
        return "the agent closed the grader's stream"
    if status >= 0:
        return f"the agent ended its process, with exit status {status}"
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    return f"the agent's process died of {name}"
