"""Parts that a person marks, single points, comments, and students who handed in nothing."""

import shutil

import pytest

from grader.findings import Check
from grader.gradescope.results import results
from grader.report.models import for_student
from tests.batch.instructor import LATE
from tests.lms.classes import ABSENT, SYSTEMS, TAMSIN, agent, download, gradebook, handed_in
from tests.report.views import text_of
from tests.support import reports

MANUAL = "[manual]\nreport = 20"
CLASS = {"ann.py": agent(100), "bo.py": agent(50, "review")}
NED = {"canvas": "4025", "moodle": "4025", "blackboard": "ngone", "brightspace": "ngone"}


@pytest.fixture
def marker(me):
    """With a class that has been graded, and waits for its reports to be marked."""
    me.batch(CLASS, "--assignment", me.lab("lab", MANUAL))
    return me


def test_a_mark_is_held_everywhere_until_its_parts_are_given(marker):
    assert marker.column("status") == {"ann": "unmarked", "bo": "needs-review"}
    assert marker.listed("Held until") == ["ann: report must still be marked by hand"]
    assert marker.listed("Held for") == ["bo: the grader asks for a review: it is in Python 2"]
    assert not list(marker.out.glob("feedback/*"))
    assert "no feedback yet" in marker.qgrade("view", "reports/ann.json", "--student", status=2)
    assert "To be marked by hand: ann" in marker.qgrade("view", "reports")
    marker.override("students.ann.points.report = 0\nstudents.bo.points.report = 20")
    marker.export()
    assert marker.column() == {"ann": "100", "bo": ""}  # points are no review


def test_the_student_sees_the_total_each_part_and_the_comment(marker):
    shutil.rmtree("lab")  # the folder needs no assignment
    marker.override(
        '[students.ann]\npoints = { report = 17, task1 = 5 }\ncomment = "<b>Good</b>\\u001b"'
    )
    marker.export()
    columns = ("mark", "out_of", "manual_report", "score", "max_score")
    assert [marker.column(title)["ann"] for title in columns] == ["102", "120", "17", "100", "100"]
    printed = marker.qgrade("view", "reports/ann.json", "--student")
    for view in (text_of("reports/feedback/ann.html"), " ".join(printed.split())):
        for words in ("102 / 120", "Report (by hand) 17 / 20", "Task 1 5 / 20", "<b>Good</b>\\x1b"):
            assert words in view
    marker.qgrade("view", "reports", "--html")
    assert "Report (by hand) 17 / 20 class mean" in text_of("reports/pages/index.html")


def test_lateness_is_taken_from_the_total_and_the_gradebook_is_scaled(me):
    me.override(f'{LATE}[students.tvell]\npoints.report = 20\ncomment = "Well argued."')
    work, book = download("blackboard", {TAMSIN: agent(100)}), gradebook("blackboard")
    me.batch(work, "--assignment", me.lab("lab", MANUAL), book=book)
    assert (me.column(), me.sent("blackboard")) == ({"tvell": "108"}, {"tvell": 9})


def test_adding_a_part_regrades_nothing_and_withdraws_the_marks(me):
    me.batch(CLASS, "--assignment", me.lab("lab"))
    me.override('students.bo = { mark = 90, reason = "x" }')
    me.edit("lab", MANUAL)
    assert "graded 0 now" in me.batch(CLASS)
    assert me.listed("Marks that moved") == ["ann: 100 becomes no mark"]
    assert "set out of 100, not 120" in me.column("note")["bo"]


def test_points_wait_when_their_part_is_worth_another_number(marker):
    marker.override("students.ann.points.report = 17")
    marker.edit("lab", "[manual]\nreport = 40")
    marker.batch(CLASS)
    assert "report was set out of 20, not 40" in marker.column("note")["ann"]
    marker.override("students.ann.points.report = 34")
    marker.batch(CLASS | {"ann.py": agent(60)})
    assert (marker.column()["ann"], marker.listed("Points that still")) == ("94", ["ann"])


def test_new_points_do_not_renew_a_review_of_earlier_files(marker):
    marker.override("students.bo.reviewed = true")
    marker.batch(CLASS | {"bo.py": agent(60, "review")})
    marker.override("students.bo = { reviewed = true, points = { report = 1 } }")
    marker.export()
    assert "earlier files" in marker.column("note")["bo"]


def test_points_that_cannot_be_are_never_sent(marker):
    for points, message in (("report = 21", "which has 20"), ("raport = 1", "task2, report")):
        marker.override(f"students.ann.points = {{ {points} }}")
        assert message in marker.export(status=2)
    marker.override("students.ann.points = { report = 1, task1 = 21 }")
    marker.export()
    assert (marker.column()["ann"], "which has 20" in marker.column("note")["ann"]) == ("", True)


def test_manual_points_do_not_turn_the_graders_failure_into_a_mark(marker):
    marker.override("students.cy.points.report = 20")
    marker.batch(CLASS | {"cy.py": agent(1, "error")}, status=1)
    assert (marker.column()["cy"], marker.column("status")["cy"]) == ("", "grader-error")


def test_a_check_that_algorithms_share_is_set_as_one(me):
    checks = [
        Check(id=id_, part=part, score=10, max_score=25)
        for part in ("sarsa", "q-learning")
        for id_ in ("update", "task1")
    ]
    reports.save(me.out, reports.right("ann", checks=checks, score=40))
    me.override("students.ann.points.task1 = 45")
    me.export()
    seen = text_of("reports/feedback/ann.html")
    assert me.column() == {"ann": "65"}
    assert "Task 1 45 / 50" in seen and seen.count("10 / 25") == 2


def test_run_says_what_the_score_leaves_out(me):
    printed = me.run("ann.py", agent(100), "--assignment", me.lab("lab", MANUAL))
    assert "No mark is sent: report must still be marked by hand" in printed
    me.override("students.ann.points.report = 17")
    assert "marked by hand: 117 / 120" in me.run("ann.py", agent(100))


def test_gradescope_says_what_the_score_leaves_out():
    content = results(for_student(reports.right()), 1, {"report": 20})
    assert content["score"] == 100 and "report (20 points)" in content["output"]


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_student_who_handed_in_nothing_gets_a_mark_until_work_comes(me, system):
    work, book = download(system, {TAMSIN: agent(90)}), gradebook(system)
    column = ("--column", "Lab 3") if system in ("canvas", "brightspace") else ()
    me.override(f'students.{NED[system]} = {{ mark = 10, reason = "x", comment = "See me." }}')
    me.batch(work, *column, book=book)
    assert sorted(me.sent(system).values()) == [1, 9]
    assert not any("Gone" in entry for entry in me.listed("In the gradebook with no"))
    assert system != "moodle" or b"See me." in me.filled
    me.export()  # the record has them now
    assert "Gone" in me.qgrade("view", "reports")

    work |= handed_in(system, ABSENT, {"agent.py": agent(70)})
    me.batch(work, *column, book=book)
    assert list(me.sent(system).values()) == [9]
    assert len(me.column()) == 2 and "before anything was handed in" in me.listed("Held for")[0]


def test_an_absent_students_report_counts_and_removing_the_entry_withdraws_it(me):
    me.override("students.4025.points.report = 12")
    options = ("--assignment", me.lab("lab", MANUAL), "--column", "Lab 3")
    me.batch(download("canvas", {TAMSIN: agent(90)}), *options, book=gradebook("canvas"))
    assert me.sent("canvas") == {"4025": 1}
    me.override("")
    me.export("--confirm-removed")
    assert me.listed("Marks that moved") == ["4025: 12 becomes no mark"]
    me.export()
    assert list(me.column()) == ["velltamsin_4021"]


def test_a_part_may_have_a_title(me):
    settings = '[manual]\nviva = 5\nreport = { title = "Exercise 4: <discuss>", points = 15 }'
    me.override("students.ann.points = { report = 12, viva = 1 }")
    me.batch(CLASS, "--assignment", me.lab("lab", settings))
    me.qgrade("view", "reports", "--html")
    for page in ("reports/feedback/ann.html", "reports/pages/index.html"):
        assert "Exercise 4: <discuss> (by hand) 12 / 15" in text_of(page)
        assert "Viva (by hand) 1 / 5" in text_of(page)
    me.batch({"ann/agent.py": agent(100), "ann/report.pdf": b"%PDF", "cy.py": agent(5)})
    assert me.column("note")["cy"] == "viva, Exercise 4: <discuss> must still be marked by hand"
    assert me.column("note")["ann"].startswith("Exercise 4: <discuss> was set before")
