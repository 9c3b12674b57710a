"""Each view of a report as a string, and a parser for those that are pages."""

import contextlib
import io
from html.parser import HTMLParser
from pathlib import Path

from grader.report.cohort import ReportSummary
from grader.report.models import for_student
from grader.report.pages import class_page, report_page, student_page
from grader.report.terminal import print_class, print_report
from grader.report.wording import student_text


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(function, argument, *, terminal=False):
    """On a terminal escapes are passed on; elsewhere typer strips them."""
    with contextlib.redirect_stdout(_Terminal() if terminal else io.StringIO()) as stream:
        function(argument)
    return stream.getvalue()


def texts(report, *, terminal=False):
    return [
        printed(print_report, report, terminal=terminal),
        printed(print_report, for_student(report), terminal=terminal),
        printed(print_class, [ReportSummary.of(report)], terminal=terminal),
        student_text(for_student(report)),
    ]


def pages(report):
    return [
        report_page(report),
        student_page(for_student(report)),
        class_page([ReportSummary.of(report)]),
    ]


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.elements = []
        self.text = ""
        self.feed(page)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.text += data

    def of_class(self, name):
        return [attrs for _, attrs in self.elements if name in attrs.get("class", "").split()]


def text_of(page):
    return " ".join(Parsed(Path(page).read_text("utf-8")).text.split())
