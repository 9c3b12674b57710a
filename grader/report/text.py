"""The student's feedback as plain text, for the comment field of an LMS."""

from grader.findings import Check, Example, Finding
from grader.report import wording
from grader.report.escaping import one_line, visible
from grader.report.student import StudentReport, Viewable


def student_text(report: StudentReport) -> str:
    """Return the feedback, neither aligned nor wrapped, since each LMS has its own font."""
    heading = f"{one_line(report.title)}: {wording.mark(report.score, report.max_score)}"
    by_hand = (
        f"{wording.manual_title(part)}: {wording.mark(part.score, part.max_score)}"
        for part in report.manual
    )
    blocks = [[heading, *status_lines(report)], [*map(_check_line, report.checks), *by_hand]]
    if report.comment:
        blocks.append(["From your instructor:", _indented(visible(report.comment))])
    for position, finding in enumerate(report.findings, 1):
        details = finding_details(finding, report)
        blocks.append([f"{position}. {finding_heading(finding)}", *map(_indented, details)])
    if report.notes:
        blocks.append(["Notes:", *(f"- {_indented(visible(n)).lstrip()}" for n in report.notes)])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def status_lines(report: Viewable) -> list[str]:
    """Return what must be said beside the mark: what it covers, and why it may change."""
    if report.status == "grader-error":
        return [wording.NOT_GRADED]
    return [*([wording.REVIEW] if report.needs_review else []), *wording.coverage(report.covers)]


def finding_heading(finding: Finding) -> str:
    about = [
        wording.check_title(finding.check, finding.part, finding.title),
        wording.location(finding),
        cause(finding),
    ]
    return f"{finding.code} ({'; '.join(filter(None, about))})"


def finding_details(finding: Finding, report: Viewable) -> list[str]:
    details = finding_text(finding, report)
    if example := finding.example:
        details.append(f"{one_line(example.caption)}:")
        for label, value, working in example_rows(example):
            details.append(f"- {label}: {value}{f' ({working})' if working else ''}")
    return details + hint_text(finding)


def finding_text(finding: Finding, report: Viewable) -> list[str]:
    """Return the message, and the line at fault if there is one."""
    line = wording.line_at_fault(finding, report)
    quoted = [f"{finding.cell_line or finding.line} | {one_line(line)}"] if line else []
    return [visible(finding.message), *quoted]


def hint_text(finding: Finding) -> list[str]:
    return [f"Hint: {visible(finding.hint)}"] if finding.hint else []


def example_rows(example: Example) -> list[list[str]]:
    return [
        [one_line(row.label), wording.example_value(row.value), one_line(row.working)]
        for row in example.rows
    ]


def cause(result: Check | Finding) -> str:
    return f"caused by {result.caused_by}" if result.caused_by else ""


def _check_line(check: Check) -> str:
    title = wording.check_title(check.id, check.part, check.title)
    line = f"{title}: {wording.mark(check.score, check.max_score)}"
    return f"{line} ({cause(check)})" if check.caused_by else line


def _indented(text: str) -> str:
    """Indent every line, so that an exception's text cannot pass for the grader's own."""
    return "   " + text.replace("\n", "\n   ")
