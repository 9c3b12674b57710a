"""Text that would be markup or a control code if a view let it through."""

import unicodedata

from grader.report.models import Fingerprint
from grader.world_map import WorldMap
from tests.support import reports

MARKUP = """"'></title></style></script><img src=x onerror=alert(1)>{{7*7}}[red]&lt;"""
ESCAPES = "\x1b[2J\x1b]0;title\x07\x9b31m\x08\r\x00\u202e\u2066\u200f\u2028\x85"
BIDI_CONTROLS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def saying(text):
    """A report with `text` in every field that takes any."""
    world = WorldMap(kind="grid", rows=10, columns=10, start=1, goals=[100], names=[text] * 2)
    task1 = reports.task1(
        [reports.changed(reports.task1_set(works=False), schedule=text)], world=world
    )
    return reports.wrong(
        text,
        title=text,
        error=text,
        needs_review=True,
        notes=[text],
        findings=[reports.finding(message=text, hint=text, file=text, line=1)],
        source={text: text},
        task1=task1,
        task2=reports.task2(name=text, remark=text),
        fingerprint=Fingerprint(assignment=text, submission=text, rules=text),
    )


def controls_in(text):
    return {
        character
        for character in set(text) - set("\n\t")
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in BIDI_CONTROLS
        or character in "\u200e\u200f\u061c"
    }
