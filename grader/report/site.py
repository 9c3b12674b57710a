"""Writing pages to a folder."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from grader.files import write_atomically
from grader.report.cohort import ReportSummary
from grader.report.models import Report
from grader.report.pages import class_page, report_page, student_page
from grader.report.student import AnyReport, StudentReport

CLASS_PAGE = "index.html"
# The two versions never share a folder, so the one that is handed out holds nothing hidden,
# and no student's name can take the class page's.
INSTRUCTOR_FOLDER = "instructor"
STUDENT_FOLDER = "student"


def write_page(report: AnyReport, source: Path, out: Path, in_class: bool = False) -> Path:
    """The page is named after `source`, the report's file, never after anything in the report."""
    if isinstance(report, Report):
        class_link = f"../{CLASS_PAGE}" if in_class or (out / CLASS_PAGE).exists() else ""
        folder, page = INSTRUCTOR_FOLDER, report_page(report, class_link)
    else:
        folder, page = STUDENT_FOLDER, student_page(report)
    path = _page_path(source, out / folder)
    write_atomically(path, page)
    return path


def write_class(
    reports: Iterable[tuple[Path, Report, ReportSummary]],
    absent: Iterable[ReportSummary],
    skipped: Sequence[str],
    out: Path,
) -> Path:
    """Each student's page for the instructor, then the class page, whose path is returned."""
    entries = list(absent)
    for source, report, entry in reports:
        page = write_page(report, source, out, in_class=True)
        entries.append(replace(entry, link=quote(os.fsencode(page.relative_to(out).as_posix()))))
    write_atomically(out / CLASS_PAGE, class_page(entries, skipped))
    return out / CLASS_PAGE


def write_students(reports: Iterable[tuple[Path, StudentReport | None]], out: Path) -> Path:
    """Each student's own page. None withdraws the one that an earlier view wrote."""
    for source, report in reports:
        if report:
            write_page(report, source, out)
        else:
            _page_path(source, out / STUDENT_FOLDER).unlink(missing_ok=True)
    return out / STUDENT_FOLDER


def _page_path(source: Path, folder: Path) -> Path:
    return folder / f"{source.name.removesuffix('.json')}.html"
