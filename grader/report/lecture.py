"""The mistakes of a class as a lecture can show them, with nothing that names a student."""

import builtins
import re
from typing import NamedTuple

from grader.findings import Example, Finding
from grader.report import wording
from grader.report.listing import PYTHON_STRING
from grader.report.models import Report

# The messages of these findings quote the student's files, so a fixed sentence is shown instead.
_FAILURES = {
    "crash": "The code stops with {error}.",
    "timeout": "The code runs out of time.",
    "out-of-memory": "The code runs out of memory.",
    "syntax-error": "The file is not valid Python.",
    "missing-agent": "The file, class or function to be graded is missing.",
    "not-attempted": "The exercise is not attempted.",
    "illegal-action": "The code chooses an action that is not legal.",
    "bad-schedule": "The settings for Task 2 cannot be used.",
}
_COMMENT_OR_STRING = re.compile(rf"(?P<comment>#.*)|{PYTHON_STRING}")


class Lesson(NamedTuple):
    """One student's mistake. Those of the same `kind` are counted together."""

    kind: tuple[str, ...]
    code: str
    title: str
    sentence: str
    line: str  # without its comments and strings
    example: Example | None
    hint: str

    @classmethod
    def of(cls, finding: Finding, report: Report) -> "Lesson":
        sentence = detail = finding.message.partition("\n")[0]  # a test's description comes first
        if finding.code in _FAILURES:
            names = re.findall(r"\b[A-Z]\w*Error\b", finding.message)
            error = next((name for name in names if hasattr(builtins, name)), "an error")
            sentence = detail = _FAILURES[finding.code].format(error=error)
        elif finding.code != "test-failed":
            detail = finding.formula or ""
        line = _COMMENT_OR_STRING.sub(
            lambda found: "" if found["comment"] else '"..."',
            wording.line_at_fault(finding, report),
        )
        return cls(
            (finding.code, finding.check, detail, finding.hint),
            finding.code,
            wording.check_title(finding.check, title=finding.title),
            wording.shortened(sentence, 400),
            line.strip(),
            finding.example,
            finding.hint,
        )
