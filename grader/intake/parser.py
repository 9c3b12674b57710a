"""Parses a submission's files in a child process, where time and memory can be limited."""

import marshal
import math
import signal
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

from grader.errors import UserError
from grader.intake import limits, outline
from grader.intake.limits import TRIM, CannotRead
from grader.intake.names import shown
from grader.intake.outline import Error, Import

_PATIENCE_SECONDS = 120  # on the clock: to pass it is the machine's fault, not the student's
_OVERRUN = {-signal.SIGSEGV, -getattr(signal, "SIGXCPU", signal.SIGSEGV)}


@dataclass(frozen=True)
class Outline:
    error: Error | None
    defined: set[str]  # at the top level
    imported: set[str]
    imports: list[Import]
    shape: str  # equal for files that differ only in comments and layout


class Parser:
    """Parses one submission's files, which share one time limit."""

    def __init__(self) -> None:
        self._seconds = float(limits.PARSER_SECONDS)

    def outline(self, path: str, text: str) -> Outline:
        return Outline(*self._ask(path, "outline", text))

    def read(self, path: str, content: bytes) -> tuple[str, Outline]:
        text, parts = self._ask(path, "read", content)
        return text, Outline(*parts)

    def errors(self, path: str, texts: list[str]) -> list[Error | None]:
        return list(self._ask(path, "errors", texts))

    def without_outputs(self, path: str, notebook: bytes) -> str | None:
        text: str | None = self._ask(path, "without_outputs", notebook)
        return text

    def _ask(self, path: str, job: str, *arguments: Any) -> Any:
        allowed = [str(math.ceil(self._seconds)), str(limits.PARSER_BYTES)]
        try:
            child = subprocess.run(
                [sys.executable, "-I", "-S", "-B", outline.__file__, *allowed],
                input=marshal.dumps((job, arguments)),
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
            )
            if child.returncode not in _OVERRUN:
                child.check_returncode()
        except (OSError, subprocess.SubprocessError) as error:
            message = f"The process that reads {shown(path)} failed on this machine. Try again."
            raise UserError(message) from error
        if child.returncode == 0:
            answer, seconds = marshal.loads(child.stdout)
            self._seconds -= seconds
            if self._seconds > 0:
                return answer
        message = f"{shown(path)} is too large or too deeply nested to be read."
        raise CannotRead(message, TRIM, final=True)
