"""Turns an exception into the fields of a failure."""

from collections.abc import Container
from traceback import walk_tb
from typing import Any

from .message import Misuse

MAX_TEXT = 1000


def describe(error: BaseException, files: Container[str]) -> dict[str, Any]:
    """Return what went wrong, and where in the student's `files`."""
    frames = [
        (frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in walk_tb(error.__traceback__)
        if frame.f_code.co_filename in files
    ]
    file, line = frames[-1][:2] if frames else (None, None)
    function = frames[0][2] if frames else None
    code, error_type, text = "crash", type(error).__name__, _text(error)
    if isinstance(error, Misuse):
        return _fields(error.code, text, None, file, line, error.function or function)
    if isinstance(error, MemoryError):
        code, error_type = "out-of-memory", "MemoryError"
    elif isinstance(error, SyntaxError) and error.filename in files:
        code, text, file, line = "syntax-error", str(error.msg), error.filename, error.lineno
    text = f"{error_type}: {text}" if text else error_type
    return _fields(code, text, error_type, file, line, function)


def _fields(
    code: str, text: str, kind: str | None, file: str | None, line: int | None, function: str | None
) -> dict[str, Any]:
    location = {"file": file, "line": line, "function": function}
    return {"code": code, "text": text[:MAX_TEXT], "error_type": kind, **location}


def _text(error: BaseException) -> str:
    try:
        return str(error).replace("agent.<support>.", "")
    except BaseException:  # its __str__ is the student's too
        return ""
