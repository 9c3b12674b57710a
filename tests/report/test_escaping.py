"""Students' text stays text in every view."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.report.escaping import one_line, visible
from grader.report.pages import listings
from tests.report.hostile_text import ESCAPES, MARKUP, controls_in, saying
from tests.report.views import Parsed, pages, texts
from tests.support import reports

OUR_COLOURS = re.compile(r"\x1b\[(0|1|31|32|33)m")


def structure(page):
    """Elements and their attributes' names, but for those that highlight source."""
    return [(tag, list(attrs)) for tag, attrs in Parsed(page).elements if tag != "span"]


def test_markup_adds_no_element_and_is_shown_as_written():
    for page, plain in zip(pages(saying(MARKUP)), pages(saying("plain")), strict=True):
        assert structure(page) == structure(plain)
        assert MARKUP in Parsed(page).text


def test_markup_is_shown_as_written_in_text():
    assert all(MARKUP in text for text in texts(saying(MARKUP)))


def test_no_view_passes_a_control_character_on():
    report = saying(ESCAPES)
    for view in pages(report) + texts(report, terminal=True):
        assert not controls_in(OUR_COLOURS.sub("", view))
        assert r"\x1b[2J" in view
        assert r"\u202e" in view


def test_a_new_line_cannot_pass_for_the_graders_own():
    for text in texts(saying("x\nFORGED: 100 / 100")):
        assert not any(line.startswith("FORGED") for line in text.splitlines())


@pytest.mark.parametrize("name", ["Zoë O'Neil", "李雷", "\u0645\u200c\u0631", "שרה"])
def test_real_names_are_left_alone(name):
    assert one_line(name) == name


def test_every_control_character_is_caught():
    assert not controls_in(visible("".join(map(chr, range(0x10000)))))


fragments = st.sampled_from([*"\"'\\#\n\r\f<>& ", '"""', "'''", "if", "amp;", "<li>", "\x1b"])


@settings(max_examples=150)
@given(st.lists(fragments | st.text(max_size=3), max_size=25).map("".join))
def test_a_listing_keeps_every_character_on_its_line(source):
    (listing,) = listings(reports.crashed(source={"other.py": source}))
    expected = visible(source.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n"))
    items = str(listing.lines).split("</li>")[:-1]
    assert [Parsed(item).text for item in items] == expected.split("\n")
    assert all(item.count("<span") == item.count("</span>") for item in items)
