"""Reports as self-contained HTML pages."""

from collections.abc import Iterable, Sequence
from html import escape

from grader.report.cohort import Cohort, Entry
from grader.report.escaping import one_line
from grader.report.models import Report
from grader.report.student import StudentReport, for_student
from grader.report.text import student_text
from grader.report.wording import mark

_HEAD = '<!doctype html><meta charset="utf-8"><title>qgrade</title>'


def report_page(report: Report, class_link: str = "") -> str:
    """The instructor's page. `class_link` is the URL of the class page, if there is one."""
    back = f'<a href="{escape(class_link)}">Class</a>' if class_link else ""
    return student_page(for_student(report)) + back


def student_page(report: StudentReport) -> str:
    """The page to hand to the student."""
    name = escape(one_line(report.submission))
    return f"{_HEAD}<h1>{name}</h1><pre>{escape(student_text(report))}</pre>"


def class_page(entries: Iterable[Entry], skipped: Sequence[str] = ()) -> str:
    """The class at a glance, with a table to sort and filter.

    The caller says where each student's page is, as a percent-encoded URL:

        class_page(Entry.of(report, link=f"{quote(name)}.html") for name, report in reports)

    `Entry` is in `grader.report.cohort`. `skipped` has a message for each file that was left out.
    """
    items = [
        f'<a href="{escape(e.link)}">{escape(one_line(e.name))}</a> {mark(e.score, e.max_score)}'
        for e in Cohort(entries).entries
    ] + [escape(one_line(message)) for message in skipped]
    return f"{_HEAD}<ul><li>{'<li>'.join(items)}</ul>"
