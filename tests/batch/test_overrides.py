import re
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.batch.overrides import TEMPLATE, parse_overrides
from grader.errors import UserError
from tests.batch.instructor import LATE
from tests.lms.classes import NAMESAKE, TAMSIN, ZOE, agent, download, gradebook, handed_in


def policy(text=LATE):
    return parse_overrides(text).late


def test_a_mark_outlasts_a_regrade_and_the_score_is_kept(course):
    course.batch({"ann.py": agent(40), "bo.py": agent(1, "error")})
    course.override(
        'students.ann = {mark = 85, reason = "private"}\nstudents.bo = {mark = 70, reason = "x"}'
    )
    exports = course.batch({"ann.py": agent(40), "bo.py": agent(1, "error")}, plan="full")
    assert not exports.failed and course.regraded == 2
    assert course.column("mark") == {"ann": "85", "bo": "70"}
    assert (course.column("score")["ann"], course.folder.report("ann").score) == ("40", 40)
    page = (course.out / "feedback/ann.html").read_text()
    assert "set your mark to 85" in page and "private" not in page


def test_clearing_a_review_releases_the_mark(course):
    course.batch({"ann.py": agent(40, "review")})
    assert (course.column("mark"), course.column("score")) == ({"ann": ""}, {"ann": "40"})
    course.override("students.ann.reviewed = true")
    course.export()
    assert course.column("mark") == {"ann": "40"}


@pytest.mark.parametrize("system", ["blackboard", "brightspace"])
def test_lateness_and_an_extension(course, system):
    files = {}
    for person, day in ((TAMSIN, 1), (NAMESAKE, 4), (ZOE, 4)):
        files |= handed_in(system, person, {"agent.py": agent(90)}, day)
    course.batch(files)
    zoe = list(course.column("mark"))[-1]
    course.override(f'{LATE}[students."{zoe}"]\ndeadline = 2026-03-05T09:00:00')
    course.export()
    marks = course.column("mark")
    assert (sorted(marks.values()), marks[zoe]) == (["63", "90", "90"], "90")
    assert set(course.column("score").values()) == {"90"}


def test_moodle_has_its_times_in_the_worksheet(course):
    course.override(LATE)
    course.batch(download("moodle", {TAMSIN: agent(90)}))
    assert list(course.column("status").values()) == ["needs-review"]
    course.export(gradebook("moodle"))
    assert list(course.column("mark").values()) == ["81"]


def test_canvas_says_late_but_not_how_late(course):
    files = {"a_1_11_agent.py": agent(90), "b_LATE_2_22_agent.py": agent(90)}
    for addition, mark in (
        ("", ""),
        ("max_percent = 10", "81"),
        ("max_percent = 50\n[students.b_2]\ndays_late=2", "72"),
    ):
        course.override(LATE + addition)
        course.batch(files)
        assert course.column("mark") == {"a_1": "90", "b_2": mark}


def test_a_deadline_in_another_zone_and_the_grace():
    late = policy(LATE.replace("03-02T21:00:00", "07-01T12:00:00-04:00") + "grace_minutes = 5")
    times = (datetime(2026, 7, *time) for time in ((1, 17, 5), (1, 17, 6), (2, 17, 0), (2, 17, 1)))
    assert [late.days_late(time, None) for time in times] == [0, 1, 1, 2]


@given(st.lists(st.datetimes(datetime(2026, 1, 1), datetime(2027, 1, 1)), min_size=2, max_size=2))
def test_later_never_costs_less(times):
    late = policy()
    early, later = (late.percent(late.days_late(time, None)) for time in sorted(times))
    assert 0 <= early <= later <= 100


def test_the_template_is_valid_once_uncommented():
    text = re.sub(r"(?m)^# (?!Your)", "", TEMPLATE)
    assert parse_overrides(text).late


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LATE.replace("timezone", "# timezone"), "timezone: Field required"),
        (LATE.replace("London", "Atlantis"), "timezone"),
        (LATE.replace("T21:00:00", ""), "deadline"),
        ("students.ann.mark = 5", "needs a reason"),
        ('students.ann = {mark = 500, reason = "x"}', "has 100"),
        ("students.ann.marks = 5", "ann.marks"),
        ("students.anne.reviewed = true", "Did you mean 'ann'"),
        ("students.sandy.reviewed = true", r"is called that\. For a student who handed in nothing"),
        ("students.ann.days_late = 1", r"no \[late\]"),
        ("version = 2", "version"),
        ("[students", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(course, text, message):
    course.override(text)
    with pytest.raises(UserError, match=message):
        course.batch({"ann.py": agent(1)})
    assert course.out.joinpath("overrides.toml").read_text() == text
