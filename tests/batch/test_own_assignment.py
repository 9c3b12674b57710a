"""An output folder belongs to one assignment."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.lms.classes import NAMESAKE, TAMSIN, ZOE, agent, download, gradebook
from tests.support import reports
from tests.support.files import unpacked

CLASS = {"ann/agent.py": agent(66), "bo/agent.py": agent(38)}
LAB_3, MORE_POINTS = 'title = "Lab 3"', "\npoints.update = 40"
OVERRIDE = 'students.bo = {mark = 60, reason = "by hand"}'


def title_of(name, out="reports"):
    return json.loads(Path(out, f"{name}.json").read_bytes())["title"]


@pytest.fixture
def graded(me):
    me.batch(CLASS, "--assignment", me.lab("lab3", LAB_3 + "\npoints.update = 35"))
    me.override(OVERRIDE)
    me.export()
    return me


def test_a_rerun_uses_the_folders_own_assignment(graded):
    assert "graded 0 now" in graded.batch(CLASS)
    graded.run("cy.py", agent(5))
    assert (title_of("ann"), title_of("cy")) == ("Lab 3", "Lab 3")


@pytest.mark.parametrize(
    ("settings", "difference"),
    [
        ('title = "Lab 4"\npoints.update = 35', "differs in its title"),
        (LAB_3 + MORE_POINTS, "differs in its settings or matrices"),
    ],
)
def test_the_next_lab_is_refused_though_it_is_a_copy_of_the_last(graded, settings, difference):
    lab4, before = graded.lab("lab4", settings, like="lab3"), graded.files()
    for said in (
        graded.batch(CLASS, "--assignment", lab4, status=2),
        graded.run("cy.py", agent(5), "--assignment", lab4, status=2),
    ):
        assert difference in said and "another --out" in said
    assert graded.files() == before


def test_a_folder_made_over_into_the_next_lab_is_refused(graded):
    graded.edit("lab3", 'title = "Lab 4"' + MORE_POINTS)
    assert "Both its title and its settings" in graded.batch(CLASS, status=2)
    assert "graded 2 now" in graded.batch(CLASS, "--same-assignment")


def test_the_built_in_assignment_of_another_machine_is_refused(me, assignment, monkeypatch):
    me.batch(CLASS)
    elsewhere = replace(assignment, secret=b"another", fingerprint="another")
    monkeypatch.setattr("grader.batch.identity.load_assignment", lambda *_: elsewhere)
    assert "Each machine has a built-in assignment" in me.batch(CLASS, status=2)


def test_an_edit_regrades_everyone_even_from_a_download_of_one(graded):
    graded.edit("lab3", LAB_3 + "\npoints.update = 25\npoints.task1 = 30")
    assert "graded 2 now" in graded.batch({"ann/agent.py": agent(66)})
    assert graded.column() == {"ann": "66", "bo": "60"}


def test_a_mark_set_by_hand_waits_when_the_points_change(graded):
    graded.edit("lab3", LAB_3 + MORE_POINTS)
    graded.batch(CLASS)
    assert graded.column()["bo"] == "" and "out of 105, not 110" in graded.column("note")["bo"]
    graded.override(OVERRIDE.replace("by hand", "by hand, of 110"))
    graded.export()
    assert graded.column()["bo"] == "60"


def test_a_run_after_an_edit_leaves_no_mark_of_the_earlier_version(graded):
    graded.edit("lab3", LAB_3 + "\npoints.update = 25\npoints.task1 = 30")
    assert "ann: 66 becomes no mark" in graded.run("cy.py", agent(5), "--assignment", "lab3")
    graded.export(status=1)
    assert graded.column() == {"ann": "", "bo": "60", "cy": "5"}


def test_the_assignment_and_the_reports_can_move_together_or_apart(graded):
    Path("course").mkdir()
    for name in ("lab3", "reports"):
        shutil.move(name, "course")
    assert "graded 0 now" in graded.batch(CLASS, "--out", "course/reports")
    shutil.move("course/reports", ".")
    assert "graded 0 now" in graded.batch(CLASS)
    shutil.move("course/lab3", "archived")
    assert "Give its new folder" in graded.batch(CLASS, status=2)
    graded.batch(CLASS, "--assignment", "archived")
    assert "graded 0 now" in graded.batch(CLASS)


def test_reports_on_two_assignments_are_not_exported_together(me):
    other = reports.changed(reports.right().fingerprint, assignment="other")
    reports.save(me.out, reports.right(), reports.wrong(fingerprint=other))
    assert "several assignments" in me.export(status=2)
    assert "several assignments" in me.run("cy.py", agent(5), status=2)


@pytest.mark.parametrize(
    ("system", "old", "new"),
    [
        ("blackboard", "Lab_3", "Lab_4"),
        ("brightspace", "-20431", "-20432"),
        ("moodle", "_40", "_50"),
    ],
)
def test_the_next_labs_download_is_refused(me, system, old, new):
    files = download(system, {TAMSIN: agent(90), ZOE: agent(50)})
    me.batch(files)
    following = {
        n.replace(old, new): d.replace(old.encode(), new.encode()) for n, d in files.items()
    }
    assert "another download" in me.batch(following, status=2)


def test_a_namesake_in_a_late_download_is_no_sign_of_the_next_lab(me):
    me.batch(download("moodle", {TAMSIN: agent(90)}))
    me.batch(download("moodle", {NAMESAKE: agent(50)}))
    assert list(me.column().values()) == ["90", "50"]


def test_the_next_labs_column_is_refused(me):
    files = download("canvas", {TAMSIN: agent(90)})
    me.batch(files, "--column", "Lab 2", book=gradebook("canvas"))
    said = me.batch(files, "--column", "Lab 3", book=gradebook("canvas"), status=2)
    assert "another column" in said


def test_other_files_from_most_of_a_class_are_taken_for_the_next_lab(me):
    first, second = ({f"s{n}.py": agent(score) for n in range(11)} for score in (90, 50))
    me.batch(unpacked(first, Path("lab3")))
    assert "11 have other files" in me.batch(unpacked(second, Path("lab4")), status=2)
    assert set(me.column().values()) == {"90"}
