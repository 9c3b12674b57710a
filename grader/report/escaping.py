"""Keeping students' text as text: a control character is shown as its escape, like `\\x1b`."""

import re

# C0 but tab and newline, C1, bidi controls, line separators, and surrogates (which no file takes).
# Joiners stay, since Persian and Indic names are spelled with them.
_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_IN_TEXT = re.compile(f"[{_CONTROLS}]")
_IN_LINE = re.compile(rf"[\t\n{_CONTROLS}]")


def visible(text: str) -> str:
    """Escape a message or source code, which may have several lines."""
    return _IN_TEXT.sub(_escape, text)


def one_line(text: str) -> str:
    """Escape a name, which must not be able to start a line of its own."""
    return _IN_LINE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
