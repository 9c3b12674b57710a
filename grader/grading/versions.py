"""The reason to hold a mark when the versions of the graded code in a file earn different marks."""

from collections.abc import Sequence

from grader.intake.names import shown
from grader.intake.submission import Submission
from grader.sandbox.failures import SourceLine


def disagreement(
    submission: Submission, versions: Sequence[Sequence[SourceLine]], scores: Sequence[float]
) -> list[str]:
    """Return that reason, if there is one. The first version is the one whose mark is shown."""
    if len(set(scores)) < 2:
        return []
    earnings = ", and ".join(
        f"that of {_described(submission, lines)} earns {score:g}"
        for lines, score in zip(versions, scores, strict=True)
    )
    return [f"it has several versions of the graded code: {earnings}. The first of these is shown."]


def _described(submission: Submission, lines: Sequence[SourceLine]) -> str:
    places = []
    for file, line in lines:
        in_notebook = submission.locate(file, line)
        places.append(f"code cell {in_notebook[1]}" if in_notebook else f"{shown(file)}:{line}")
    return " with ".join(dict.fromkeys(places)) or "an unknown place"
