"""A student's source as HTML, with the lines at fault marked."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from markupsafe import Markup

from grader.findings import Finding
from grader.report.escaping import visible
from grader.report.student import AnyReport
from grader.report.wording import source_lines

# A string's closing quote is optional, so that no match fails late and broken source takes
# linear time.
PYTHON_STRING = (
    r"""(?P<long>"{3}|'{3})(?:\\[\s\S]|[\s\S])*?(?:(?P=long)|\Z)"""
    r"""|"(?:\\[\s\S]|[^"\n])*"?|'(?:\\[\s\S]|[^'\n])*'?"""
)
# Pygments takes longer over a file than all the rest of its page.
_TOKEN = re.compile(
    rf"(?P<comment>#.*)|(?P<string>{PYTHON_STRING})|\b(?P<keyword>{'|'.join(keyword.kwlist)})\b"
)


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
