"""What a mark depends on: the assignment, the submission and the grading rules."""

import functools
import hashlib
from pathlib import Path

from grader.assignment.model import Assignment
from grader.intake.submission import Submission
from grader.report.models import Fingerprint

_ROOT = Path(__file__).parent.parent.parent
_RULES = ("reference", "grader/checks", "grader/grading", "grader/guest", "grader/assignment")


def fingerprint(submission: Submission, assignment: Assignment) -> Fingerprint:
    return Fingerprint(
        assignment=assignment.fingerprint, submission=submission.digest, rules=_rules_digest()
    )


@functools.cache
def _rules_digest() -> str:
    """Taken from the source, so that no change of rules can be forgotten."""
    digest = hashlib.sha256()
    for folder in _RULES:
        for path in sorted((_ROOT / folder).glob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]
