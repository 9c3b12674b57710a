"""Whose fault an exception is, where an adapter stands between qgrade and the student's code."""

import re
import sys
from traceback import walk_tb
from types import ModuleType, TracebackType

from ..loading.imports import ADAPTER, is_given
from ..wire.message import Misuse


def with_blame(error: Exception, files: dict[str, str]) -> Exception:
    """Return the error to report. One from the adapter is its own, unless a student caused it."""
    if misread := _misread_reset(error, files):
        return misread
    frames = [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)]
    given = [(code, line) for code, line in frames if is_given(code.co_filename)]
    if not given or any(code.co_filename in files for code, _ in frames):
        return error
    if isinstance(error, Misuse | MemoryError | NotImplementedError):
        return error
    if getattr(error, "filename", None) in files:
        return error
    if isinstance(error, AssertionError):
        is_move = given[0][0].co_name == "act"
        return Misuse("illegal-action" if is_move else "crash", str(error))
    if _misfits_the_call(error, files) or _lacks_an_attribute(error, files):
        return Misuse("crash", f"{type(error).__name__}: {error}")
    code, line = given[-1]
    name = code.co_filename.replace("<", "").replace(">", "")
    return Misuse("crash", f"{name}, line {line}: {type(error).__name__}: {error}", ADAPTER)


def _misread_reset(error: Exception, files: dict[str, str]) -> Misuse | None:
    """If the failing line took the pair from `reset` for a state, blame the line that stored it."""
    for frame, failing in walk_tb(error.__traceback__):
        lines = files.get(frame.f_code.co_filename, "").split("\n")
        for number, text in reversed(list(enumerate(lines[:failing], 1))):
            if not (stored := re.match(r"\s*(\w+)\s*=\s*[\w.]+\.reset\([^()]*\)\s*(#|$)", text)):
                continue
            match frame.f_locals.get(stored[1]):
                case (_, dict()) if re.search(rf"\b{stored[1]}\b", lines[failing - 1]):
                    text = f"env.reset() returns (state, info), and `{stored[1]}` holds that pair"
                    at_reset = TracebackType(None, frame, frame.f_lasti, number)
                    return Misuse("crash", text).with_traceback(at_reset)
    return None


def _misfits_the_call(error: Exception, files: dict[str, str]) -> bool:
    """Such a TypeError begins with the name of the function, as in `Robot.learn() takes`."""
    function, brackets, _ = str(error).partition("() ")
    headings = [f"def {function.rpartition('.')[2]}", f"class {function}"]
    is_students = any(heading in text for heading in headings for text in files.values())
    return isinstance(error, TypeError) and bool(brackets) and is_students


def _lacks_an_attribute(error: Exception, files: dict[str, str]) -> bool:
    if not isinstance(error, AttributeError):
        return False
    owner = error.obj if isinstance(error.obj, type) else type(error.obj)
    module = error.obj if owner is ModuleType else sys.modules.get(owner.__module__)
    return getattr(module, "__source__", None) in files
