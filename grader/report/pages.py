"""Reports as HTML pages. Each is one file that loads nothing, so it works offline."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from grader.report import board, charts, listing, saving, text, wording
from grader.report.cohort import Cohort, ReportSummary
from grader.report.escaping import one_line, visible
from grader.report.models import Report
from grader.report.student import PracticeReport, StudentReport


def report_page(report: Report, class_link: str = "") -> str:
    """The instructor's page. `class_link` is the URL of the class page, if there is one."""
    return _render("instructor.html", report=report, class_link=class_link)


def student_page(report: StudentReport) -> str:
    """The page to hand to the student."""
    return _render("report.html", report=report)


def practice_page(report: PracticeReport) -> str:
    """The page that a student makes with `qgrade check`."""
    return _render("practice.html", report=report, save=saving)


def class_page(entries: Iterable[ReportSummary], skipped: Sequence[str] = ()) -> str:
    """The class at a glance, with a table to sort and filter.

    The caller says where each student's page is, as a percent-encoded URL:

        class_page(Entry.of(report, link=f"{quote(name)}.html") for name, report in reports)

    `Entry` is in `grader.report.cohort`. `skipped` has a message for each file that was left out.
    """
    return _render("class.html", cohort=Cohort(entries), skipped=skipped)


def _render(template: str, **values: object) -> str:
    return environment().get_template(template).render(values)


@cache
def environment() -> jinja2.Environment:
    """The templates and their helpers, which the service's pages build on."""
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
        status_lines=text.status_lines,
        cause=text.cause,
        board=board.board,
        charts=charts,
        save=None,  # only the practice page has links that save its figures
        listings=listing.listings,
    )
    return environment


def _as_text(value: object) -> object:
    """Applied to all that a template prints. Markup has been through this already."""
    return visible(value) if type(value) is str else value
