import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from grader.batch import grading
from grader.batch.exports import Topic
from grader.batch.grading import local_workers
from grader.errors import UserError
from tests.lms.classes import agent
from tests.support import reports
from tests.support.files import ALICE

CLASS = {"ann/agent.py": agent(100), "bo/agent.py": agent(37.5), "cy/agent.py": agent(60)}


def test_grades_csv_has_each_check_and_the_leading_finding(course):
    course.batch(CLASS)
    line = [course.column(title)["bo"] for title in ("mark", "update", "task2", "finding")]
    assert line == ["37.5", "17.5", "0", "no-discount"]


def test_an_unchanged_rerun_neither_parses_nor_grades_nor_draws(course, monkeypatch):
    course.batch(CLASS)
    grades, page = (
        course.out.joinpath("grades.csv").read_bytes(),
        course.out.joinpath("feedback") / "ann.html",
    )
    drawn = page.stat().st_ino
    monkeypatch.setattr(grading, "submission_from_files", None)
    course.batch(CLASS)
    assert course.regraded == 0
    assert (course.out.joinpath("grades.csv").read_bytes(), page.stat().st_ino) == (grades, drawn)


def test_only_what_is_changed_missing_or_damaged_is_graded(course):
    files = CLASS | {"di/agent.py": agent(1)}
    course.batch(files)
    (course.out / "bo.json").unlink()
    (course.out / "cy.json").write_text("{")
    course.batch(files | {"ann/agent.py": agent(5), "di/essay.pdf": b""})
    assert course.regraded == 3
    assert course.column("mark") == {"ann": "5", "bo": "37.5", "cy": "60", "di": "1"}


def test_an_edited_assignment_or_a_fuller_plan_grades_again(course):
    course.batch(CLASS)
    for plan, regraded in (("full", 3), ("full", 0), ("quick", 0)):
        course.batch(CLASS, plan=plan)
        assert course.regraded == regraded
    course.assignment = replace(course.assignment, fingerprint="another")
    course.batch(CLASS)
    assert course.regraded == 3


def test_a_failed_regrade_keeps_the_last_good_report_but_sends_no_old_mark(course, monkeypatch):
    course.batch(CLASS)
    good, changed = course.folder.report("ann"), CLASS | {"ann/agent.py": agent(5)}
    with monkeypatch.context() as patch:
        patch.setenv("STANDIN_FAILS", "1")
        assert course.batch(changed).failed
    assert course.folder.report("ann") == good
    assert (course.column("status")["ann"], course.column("mark")["ann"]) == ("grader-error", "")
    assert not (course.out / "feedback/ann.html").exists()
    course.batch(changed)
    assert course.regraded == 1
    assert course.column("mark")["ann"] == "5"


def test_a_damaged_entry_of_the_download_is_not_a_zero(me):
    with zipfile.ZipFile("class.zip", "w") as archive:
        archive.writestr("ann/agent.py", agent(77))
        archive.writestr("bo/agent.py", agent(5))
    Path("class.zip").write_bytes(Path("class.zip").read_bytes().replace(b"score 77", b"score 78"))
    assert "is damaged" in me.batch("class.zip", status=1)
    assert me.column() == {"ann": "", "bo": "5"} and me.column("status")["ann"] == "grader-error"


def test_a_worker_that_dies_costs_nobody_else(course):
    with local_workers(2) as workers:
        course.batch(CLASS | {"al/agent.py": agent(1, "die")}, workers=workers)
    assert course.column("mark") == {"al": "", "ann": "100", "bo": "37.5", "cy": "60"}


def test_no_sandbox_stops_the_batch_and_fails_nobody(course):
    with pytest.raises(UserError, match="No sandbox"):
        course.batch({"ann/agent.py": agent(1, "refuse")})
    assert course.folder.report_names() == set()


def test_identical_source_is_listed_and_loses_nothing(course):
    sample = ALICE.encode().replace(b"\n", b"\r\n")
    exports = course.batch(
        CLASS | {"di.py": agent(100), "ed.py": sample, "x.rar": b"", "y.rar": b""}
    )
    assert exports.attention.sections()[Topic.IDENTICAL] == ["ann, di", "the sample alice, ed"]
    assert (course.column("mark")["di"], course.column("identical_to")["di"]) == ("100", "ann")


def test_reports_of_qgrade_run_can_be_exported(course):
    reports.save(course.out, reports.right("ann"), reports.failed("bo"))
    course.export()
    assert course.column("status") == {"ann": "graded", "bo": "grader-error"}
