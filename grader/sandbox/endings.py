"""Whose fault it is that the worker is gone, from the warden's last frame."""

import re
import signal
from collections.abc import Mapping
from typing import Any

from grader.guest.supervisor.folder import MOST_ENTRIES
from grader.sandbox.failures import AgentFailure, SandboxError, printable

# Student code cannot send signals, and no fault of its own raises these.
FROM_OUTSIDE = {1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 9: "SIGKILL", 15: "SIGTERM"}
THREAD = re.compile(r"^(Current thread|Thread) 0x([0-9a-f]+).*\n((?:  .*\n)*)", re.MULTILINE)
# Only the student's files have relative names.
STUDENT_FRAME = re.compile(r'^  File "(?![/<]|\w:\\)(.+)", line (\d{1,7}) in (.+)$', re.MULTILINE)
ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})")


def blame(ending: Mapping[str, Any]) -> AgentFailure | SandboxError:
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
            return AgentFailure.from_claim({"code": "timeout", "text": text, **place(dump, thread)})
        case {"reason": "folder-full", "megabytes": megabytes}:
            text = f"it wrote more than {megabytes} MB or {MOST_ENTRIES:,} files"
            return AgentFailure("crash", text)
        case {"reason": "bad-frame", "text": text}:
            return garbled(text)
        case {"reason": "exit", "status": status, "dump": dump}:
            return AgentFailure.from_claim({"text": _death(status), **place(dump)})
    return SandboxError(f"The sandbox failed: {last_line(ending.get('text', ''))}")


def garbled(reason: str) -> AgentFailure:
    return AgentFailure.from_claim({"text": f"the agent wrote into the grader's stream: {reason}"})


def last_line(text: str) -> str:
    return printable(text.strip().rpartition("\n")[2], 300) or "it gave no reason"


def place(dump: str, thread: int | None = None) -> dict[str, Any]:
    """The student's file, line and function in a faulthandler dump, on `thread` if they are."""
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
