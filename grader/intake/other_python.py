"""Recognises code that another version of Python would run.

This Python cannot parse such code, so the signs are rough. They only ever hold a mark for review.
"""

import re
import sys

from grader.intake.names import shown
from grader.intake.outline import Error

# What the line at fault may hold, by the version that brought it.
_SYNTAX = {
    (3, 12): r"""(?i:\b(?:r?f|fr)["']).*\{"""
    r"|^\s*(?:type +\w+ *[=\[]|(?:async +)?(?:def|class) +\w+ *\[)",
    (3, 13): r"^\s*(?:type|def|class) +\w+ *\[[^\]]*=",
    (3, 14): r"""(?i:\b(?:r?t|tr)["'])|^\s*except\*? +[\w.]+ *, *[A-Z]""",
    (3, 15): r"^\s*lazy +(?:import|from) |[\[({] *\*.* for ",
}
_IN_ANY_VERSION = re.compile("was never closed|expected ':'|indent")
# Additions to the parts of the standard library that an agent has a use for.
_NAMES = {
    (3, 12): "typing.override typing.TypeAliasType itertools.batched math.sumprod "
    "random.binomialvariate collections.abc.Buffer int.is_integer",
    (3, 13): "typing.ReadOnly typing.TypeIs typing.NoDefault math.fma copy.replace "
    "warnings.deprecated statistics.kde",
    (3, 14): "heapq.heapify_max heapq.heappush_max heapq.heappop_max functools.Placeholder "
    "operator.is_none operator.is_not_none",
    (3, 15): "math.fmax math.fmin math.isnormal math.signbit",
}
_MISSING = (
    re.compile(r"cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'"),
    re.compile(r"'(?P<owner>[\w.]+)'(?: object)? has no attribute '(?P<name>\w+)'"),
)
_PYTHON_2_ERROR = re.compile("Missing parentheses in call to|multiple exception types must be")
_PYTHON_2_LINE = re.compile(r"""^[ \t]*+(?:print ++["'\w]|raise \w++, )""", re.MULTILINE)
_PYTHON_2_NAME = re.compile(
    r"(?:name|attribute|named) '(xrange|raw_input|unicode|long|basestring|cmp|has_key|iteritems"
    r"|itervalues|iterkeys|maxint|cPickle|Queue|Tkinter)'"
)
_PYTHON_2 = "it seems to be written for Python 2, which the grader cannot run."
_LONGEST_LINE = 1000


def is_python_2(text: str, error: Error) -> bool:
    return bool(_PYTHON_2_ERROR.search(error[0]) or _PYTHON_2_LINE.search(text))


def needs_other_syntax(path: str, text: str, error: Error) -> str | None:
    """Return a reason for review, if the syntax error in `text` may be none in another Python."""
    if is_python_2(text, error):
        return _PYTHON_2
    message, number = error
    line = "".join(text.split("\n")[number - 1 : number])[:_LONGEST_LINE] if number else ""
    for version, sign in _SYNTAX.items():
        is_sign = re.search(sign, line) or (version == (3, 12) and message.startswith("f-string"))
        if version > sys.version_info and is_sign and not _IN_ANY_VERSION.search(message):
            return _reason(f"a line of {shown(path)} may be valid from", version)
    return None


def needs_other_library(failure: str) -> str | None:
    """Return a reason for review, if the failure is the lack of what another Python has."""
    if _PYTHON_2_NAME.search(failure):
        return _PYTHON_2
    for found in filter(None, (pattern.search(failure) for pattern in _MISSING)):
        name = f"{found['owner']}.{found['name']}"
        for version, names in _NAMES.items():
            if name in names.split():
                return _reason(f"{name} exists from", version)
    return None


def _reason(start: str, version: tuple[int, int]) -> str:
    return f"{start} Python {version[0]}.{version[1]} on, but the grader's Python is older."
