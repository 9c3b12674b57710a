"""What a mark depends on: the assignment, the submission and the grading rules."""

import functools
import hashlib
import re
from pathlib import Path

from grader.assignment.model import Assignment
from grader.intake.submission import Submission
from grader.report.models import Fingerprint

_ROOT = Path(__file__).parent.parent.parent
# All other code counts as a rule, so that a new package cannot be forgotten.
_DECIDES_NO_MARK = ("batch", "cli", "gradescope", "kit", "lms", "report", "service")
_STRING = r'''"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+\''''
_DOCSTRING = r'(?:\A|(?<=:\n)) *+"""(?s:.*?)"""'
_PROSE_OR_STRING = re.compile(rf"{_DOCSTRING}|#[^\n]*+|({_STRING})", re.DOTALL)


def fingerprint(submission: Submission, assignment: Assignment) -> Fingerprint:
    digest = hashlib.sha256(submission.digest.encode())
    for path, content in sorted(submission.data.items()):
        digest.update(ascii((path, len(content))).encode() + content)
    work = digest.hexdigest() if submission.data else submission.digest
    return Fingerprint(assignment=assignment.fingerprint, submission=work, rules=_rules_digest())


def rule_files() -> list[Path]:
    paths = [*(_ROOT / "reference").rglob("*.py"), *(_ROOT / "grader").rglob("*.py")]
    return sorted(p for p in paths if p.relative_to(_ROOT).parts[1] not in _DECIDES_NO_MARK)


def without_prose(source: str) -> str:
    """Our own source, less its comments, docstrings and blank lines.

    Parsing it would add a tenth to the cost of a grading. A test holds this to the parser's result.
    """
    code = _PROSE_OR_STRING.sub(lambda match: match[1] or "", source)
    return "\n".join(filter(None, map(str.rstrip, code.split("\n"))))


@functools.cache
def _rules_digest() -> str:
    code = "\n".join(without_prose(path.read_text(encoding="utf-8")) for path in rule_files())
    return hashlib.sha256(code.encode()).hexdigest()[:16]
