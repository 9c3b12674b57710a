"""Recognises a failure that comes from a blank in the starter code, and not from a mistake."""

import re
from collections.abc import Mapping

from grader.sandbox.failures import AgentFailure

NOT_ATTEMPTED_HINT = "Fill in the blank, and save the file before you hand it in."
# Such as `action =`, `action = ...  # your code` or `return ___`.
_BLANK_LINE = re.compile(r"(?<![=!<>])= *(\.\.\. *)?(#|$)|(?<!\w)_{3,}(?!\w)")


def is_unwritten(failure: AgentFailure, source: Mapping[str, str]) -> bool:
    if failure.error_type == "NotImplementedError":
        return True
    if "expected an indented block after function definition" in failure.text:
        return True
    lines = source.get(failure.file or "", "").split("\n")
    line = lines[failure.line - 1] if failure.line and failure.line <= len(lines) else ""
    return bool(_BLANK_LINE.search(line[:1000]))
