"""Builds Gradescope's results.json from the student's report, which holds nothing hidden."""

from collections.abc import Mapping
from typing import Any

from grader.report.models import StudentReport
from grader.report.wording import (
    check_title,
    code_alone,
    finding_details,
    finding_heading,
    student_text,
)


def results(
    report: StudentReport, seconds: float, manual: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """Return the file's content. Gradescope adds the `manual` parts' points itself."""
    if report.score is None:
        raise ValueError("a report without a mark has no results")
    if note := code_alone(manual or {}):
        report = report.model_copy(update={"notes": [note, *report.notes]})
    tests = [
        {
            "name": check_title(check.id, check.part, check.title),
            "score": check.score,
            "max_score": check.max_score,
            "output": "\n\n".join(
                "\n".join([finding_heading(finding), *finding_details(finding, report)])
                for finding in report.findings
                if finding.check in (check.id, "any") and finding.part in (check.part, None)
            ),
        }
        for check in report.checks
    ]
    return {
        "score": report.score,
        "execution_time": round(seconds),
        "output": student_text(report),
        "output_format": "text",  # the default is HTML, and findings quote the student's code
        "test_output_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests,
        "extra_data": {
            "needs_review": report.needs_review,
            "findings": [finding.code for finding in report.findings],
            "engine": report.engine,
            "plan": report.plan,
        },
    }
