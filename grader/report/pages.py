"""Reports as HTML pages, and the folder that holds them. Each is one file that works offline."""

import base64
import hashlib
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from grader.files import write_atomically
from grader.findings import Finding
from grader.report import saving, svg, wording
from grader.report.cohort import Cohort, ReportSummary
from grader.report.escaping import one_line, visible
from grader.report.models import AnyReport, PracticeReport, Report, StudentReport
from grader.report.wording import PYTHON_STRING, source_lines

CLASS_PAGE, LECTURE_PAGE = "index.html", "mistakes.html"
# The two versions never share a folder, so the one that is handed out holds nothing hidden,
# and no student's name can take the class page's.
INSTRUCTOR_FOLDER = "instructor"
STUDENT_FOLDER = "student"
# Pygments takes longer over a file than all the rest of its page.
_TOKEN = re.compile(
    rf"(?P<comment>#.*)|(?P<string>{PYTHON_STRING})|\b(?P<keyword>{'|'.join(keyword.kwlist)})\b"
)


def report_page(report: Report, class_link: str = "") -> str:
    """Return the instructor's page. `class_link` is the URL of the class page, if any."""
    return _render("instructor.html", report=report, class_link=class_link)


def student_page(report: StudentReport) -> str:
    """Return the page to hand to the student."""
    return _render("report.html", report=report)


def practice_page(report: PracticeReport) -> str:
    """Return the page that a student makes with `qgrade check`."""
    return _render("practice.html", report=report, save=saving)


def class_page(
    entries: Iterable[ReportSummary], skipped: Sequence[str] = (), lecture_link: str = ""
) -> str:
    """Return the class at a glance. `skipped` has a message for each file that was left out."""
    return _render("class.html", cohort=Cohort(entries), skipped=skipped, lecture_link=lecture_link)


def lecture_page(entries: Iterable[ReportSummary]) -> str:
    """Return the page of the commonest mistakes, which names no student."""
    return _render("lecture.html", cohort=Cohort(entries))


def _render(template: str, **values: object) -> str:
    return environment().get_template(template).render(values)


@cache
def environment() -> jinja2.Environment:
    """Return the templates and their helpers, which the service's pages build on."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("grader.report"),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    folder = files("grader.report") / "templates"
    sheets = ("page.css", "shapes.css", "figures.css")
    style = "".join((folder / name).read_text("utf-8") for name in sheets)
    script = (folder / "class.js").read_text("utf-8")
    environment.filters["one_line"] = one_line
    environment.tests["has_policy"] = wording.has_policy
    environment.globals.update(
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        wording=wording,
        svg=svg,
        save=None,  # only the practice page has links that save its figures
        listings=listings,
    )
    return environment


def _as_text(value: object) -> object:
    """Escape control characters in all that a template prints, except markup."""
    return visible(value) if type(value) is str else value


def write_page(
    report: Report | StudentReport, source: Path, out: Path, in_class: bool = False
) -> Path:
    """Write a report's page. It is named after the file `source`, never after the report."""
    if isinstance(report, Report):
        class_link = f"../{CLASS_PAGE}" if in_class or (out / CLASS_PAGE).exists() else ""
        path, page = page_path(source, out / INSTRUCTOR_FOLDER), report_page(report, class_link)
    else:
        path, page = page_path(source, out / STUDENT_FOLDER), student_page(report)
    write_atomically(path, page)
    return path


def page_path(source: Path, folder: Path) -> Path:
    return folder / f"{source.name.removesuffix('.json')}.html"


@dataclass(frozen=True)
class SourceListing:
    name: str
    lines: Markup
    length: int
    marked: bool


def listings(report: AnyReport) -> list[SourceListing]:
    """Return the source files as HTML. Those with a marked line come first."""
    files = []
    for name, source in report.source.items():
        faults = [(n, found) for n, found in enumerate(report.findings, 1) if found.file == name]
        lines = _highlighted(visible("\n".join(source_lines(source)))).split("\n")
        marked = any(finding.line for _, finding in faults)
        files.append(
            SourceListing(name, Markup("".join(_numbered(lines, faults))), len(lines), marked)
        )
    return sorted(files, key=lambda file: not file.marked)


def _highlighted(source: str) -> str:
    """Highlight Python source. No span crosses the end of a line."""

    def span(token: re.Match[str]) -> str:
        start = f'<span class="{token.lastgroup}">'
        return start + token[0].replace("\n", f"</span>\n{start}") + "</span>"

    # Quotes are left for the pattern to find. They need no escape outside an attribute.
    return _TOKEN.sub(span, escape(source, quote=False))


def _numbered(lines: list[str], faults: list[tuple[int, Finding]]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        flags = "".join(
            f'<a class="flag" id="fault-{position}" href="#finding-{position}">{finding.code}</a>'
            for position, finding in faults
            if finding.line == number
        )
        yield f'<li class="fault"><mark>{line}</mark>{flags}</li>' if flags else f"<li>{line}</li>"
