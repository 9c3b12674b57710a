"""An output folder forgets nothing, and every view gives the mark that the LMS gets."""

import json
import signal
import unicodedata
import weakref
from dataclasses import replace
from pathlib import Path

import pytest

from grader.batch.record import ClassRecord
from tests.batch.instructor import LATE
from tests.batch.processes import logged, started
from tests.lms.classes import (
    ABSENT,
    NAMESAKE,
    PEOPLE,
    SYSTEMS,
    TAMSIN,
    ZOE,
    agent,
    download,
    gradebook,
)
from tests.report.views import text_of
from tests.support import reports
from tests.support.files import unpacked, zipped
from tests.support.waiting import eventually

LAB_3 = ("--column", "Lab 3")
BY_HAND = '{mark = 60, reason = "private"}'


def score_in(path):
    return json.loads(Path(path).read_bytes())["score"]


@pytest.mark.parametrize("system", ["canvas", "moodle", "brightspace"])
def test_an_override_follows_the_id_when_a_name_changes(me, system):
    me.batch(download(system, {TAMSIN: agent(38)}))
    [old] = me.column()
    me.override(f'students."{old}" = {BY_HAND}')
    married = replace(TAMSIN, last="Harrow")
    me.batch(download(system, {married: agent(38)}), *LAB_3, book=gradebook(system, [married]))
    assert me.sent(system) == {"4021": 6}
    [new] = me.column()
    assert "harrow" in new.lower() and [p.stem for p in me.out.glob("*.json")] == [new]
    me.override(f'students."{old}" = {BY_HAND}\nstudents."{new}".reviewed = true')
    assert "two entries" in me.export(status=2)


def test_anonymous_canvas_work_stays_one_student_once_it_is_posted(me):
    me.batch({"anon_k7Qx2_881_agent.py": agent(38), "anon_b3Tz9_882_agent.py": agent(90)})
    me.override(f"students.anon_k7Qx2 = {BY_HAND}")
    me.batch({"vell_4021_881_agent.py": agent(38), "gone_4025_882_agent.py": agent(90)})
    assert me.column() == {"gone_4025": "90", "vell_4021": "60"}


def test_a_replaced_report_is_kept_and_the_moved_mark_is_listed(me):
    for score in (40, 55):
        me.batch({"ann.py": agent(score), "bo.py": agent(1)})
    assert "ann: 55 becomes 70" in me.batch({"ann.py": agent(70), "bo.py": agent(1)})
    assert me.listed("Marks that moved") == ["ann: 55 becomes 70"]
    assert [score_in(f"reports/history/ann.{n}.json") for n in (1, 2)] == [40, 55]
    me.export()
    assert me.listed("Marks that moved") == []
    assert (me.out / "history" / "marks.txt").read_text().count("ann: ") == 2


def test_an_override_written_just_before_a_new_download_is_for_the_old_files(me):
    me.batch({"ann.py": agent(40)})
    me.override(f"students.ann = {BY_HAND}")
    me.batch({"ann.py": agent(90)})
    assert me.column() == {"ann": ""} and "before the files changed" in me.column("note")["ann"]


def test_a_review_does_not_release_later_files(me):
    me.batch({"ann.py": agent(40, "review")})
    me.override("students.ann.reviewed = true")
    me.batch({"ann.py": agent(90, "review")})
    assert me.column() == {"ann": ""}
    me.override('students.ann = {reviewed = true, reason = "seen again"}')
    me.export()
    assert me.column() == {"ann": "90"}


@pytest.fixture
def mixed_class(me):
    """One mark set by hand, one late and one held."""
    files = download("canvas", {TAMSIN: agent(38), NAMESAKE: agent(50, "review")})
    me.override(
        f"students.velltamsin_4021 = {BY_HAND}\nstudents.gonened_4025.days_late = 1\n{LATE}"
    )
    me.batch(files | download("canvas", {ABSENT: agent(90)}), *LAB_3, book=gradebook("canvas"))
    assert me.sent("canvas") == {"4021": 6, "4025": 8.1}
    return me


def test_the_students_pages_have_final_marks_and_real_names(mixed_class):
    said = mixed_class.qgrade("view", "reports", "--html", "--student")
    pages = {page.stem: text_of(page) for page in Path("reports/pages/student").iterdir()}
    assert pages.keys() == {"velltamsin_4021", "gonened_4025"} and "velltamsin_4022" in said
    assert "Vell, Tamsin (4021) 60 / 100" in pages["velltamsin_4021"]
    assert "private" not in pages["velltamsin_4021"] and "81 / 100" in pages["gonened_4025"]
    assert pages["gonened_4025"] == text_of("reports/feedback/gonened_4025.html")


def test_a_page_is_withdrawn_when_its_mark_is_held(mixed_class):
    mixed_class.qgrade("view", "reports", "--html", "--student")
    mixed_class.batch(download("canvas", {ABSENT: agent(91, "review")}))
    mixed_class.qgrade("view", "reports", "--html", "--student")
    assert not Path("reports/pages/student/gonened_4025.html").exists()


def test_one_report_is_viewed_with_its_final_mark(mixed_class):
    for flags in ([], ["--student"]):
        assert "60 / 100" in mixed_class.qgrade("view", "reports/velltamsin_4021.json", *flags)
    held = "reports/velltamsin_4022.json"
    assert "no feedback yet" in mixed_class.qgrade("view", held, "--student", status=2)
    assert "No mark is sent" in mixed_class.qgrade("view", held)


def test_the_class_views_have_final_marks_and_real_names(mixed_class):
    mixed_class.qgrade("view", "reports", "--html")
    terminal, page = mixed_class.qgrade("view", "reports"), text_of("reports/pages/index.html")
    rows = [(row.split()[0], row.rpartition("  ")[2]) for row in terminal.splitlines()[1:4]]
    assert rows == [
        ("81", "Gone, Ned (4025)"),
        ("60", "Vell, Tamsin (4021)"),
        ("no", "Vell, Tamsin (4022)"),
    ]
    assert "Vell, Tamsin (4021) 60" in page and "median 70.5" in page and "Held at 50" in page


def test_checks_with_one_id_are_summed(me):
    parts = reports.checks(10, 20, 0, 0)[:2] + reports.checks(5, 0, 0, 0)[:1]
    reports.save(me.out, reports.wrong(checks=parts))
    me.export()
    assert [me.column(title)["bob"] for title in ("update", "task1")] == ["15", ""]
    assert me.qgrade("view", "reports").splitlines()[1].split()[:3] == ["37.5", "15", "20"]


def test_runs_of_two_folders_with_one_name_keep_a_report_each(me):
    me.run("alice/src/agent.py", agent(90))
    assert "bob-src.json" in me.run("bob/src/agent.py", agent(40))
    assert "bob-src: 40 becomes 45" in me.run("bob/src/agent.py", agent(45))
    scores = {path.stem: score_in(path) for path in me.out.glob("*.json")}
    assert scores == {"src": 90, "bob-src": 45}


def test_one_path_can_serve_many_students_by_name(me):
    for name, score in (("ann", 1), ("bo", 2), ("ann", 3)):
        me.run("work/agent.py", agent(score), "--name", name)
    me.export()
    assert me.column() == {"ann": "3", "bo": "2"}


def test_a_late_file_stays_graded_until_the_student_hands_in_again(me):
    files, book = download("blackboard", {TAMSIN: agent(10)}), gradebook("blackboard")
    me.batch(files, book=book)
    me.run("late/ngone.py", agent(70))
    assert "tvell: 10 becomes 80" in me.run("late/tvell.py", agent(80))
    assert me.sent("blackboard") == {"ngone": 7, "tvell": 8}
    me.batch(files, book=book)
    assert me.sent("blackboard") == {"ngone": 7, "tvell": 8}
    me.batch(download("blackboard", {TAMSIN: agent(95)}), book=book)
    assert me.sent("blackboard") == {"ngone": 7, "tvell": 9.5}


def test_a_late_file_is_not_taken_to_be_on_time(me):
    me.override(LATE)
    me.batch(download("canvas", {TAMSIN: agent(10)}))
    assert "give days_late" in me.run("ngone.py", agent(70))
    assert me.column()["ngone"] == ""


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_download_of_only_the_late_students_adds_to_the_class(me, system):
    me.batch(download(system, {TAMSIN: agent(90), ZOE: agent(50)}))
    column = () if system == "blackboard" else LAB_3
    me.batch(download(system, {ABSENT: agent(70)}), *column, book=gradebook(system))
    assert sorted(me.sent(system).values()) == [5, 7, 9]
    assert len(list(me.out.glob("feedback/*.html"))) == 3


def test_a_record_is_freed_without_the_garbage_collector(me):
    """Otherwise they pile up in the service, and collecting a large class's stalls a save."""
    me.batch({"ann.py": agent(1)})
    with ClassRecord.edit(me.out) as record:
        record.set_override("ann", {"comment": "Good."})
    left = weakref.ref(record)
    del record
    assert left() is None


def test_deleting_a_report_takes_a_student_out_of_the_class(me):
    me.batch({"ann.py": agent(1), "stranger.py": agent(2)})
    (me.out / "stranger.json").unlink()
    me.batch({"ann.py": agent(1), "bo.py": agent(3)})
    assert me.column() == {"ann": "1", "bo": "3"}


def test_a_killed_regrade_leaves_nothing_to_import(me, tmp_path):
    book, log, hold = gradebook("canvas"), tmp_path / "log", tmp_path / "hold"
    me.batch(download("canvas", {TAMSIN: agent(40)}), *LAB_3, book=book)
    again = download("canvas", {TAMSIN: agent(90, "hold")})
    Path("again.zip").write_bytes(zipped(again))
    hold.touch()
    with started("batch", "again.zip", STANDIN_LOG=log, STANDIN_HOLD=hold) as batch:
        eventually(lambda: logged(log))
        batch.send_signal(signal.SIGKILL)
    assert not [*me.out.glob("for-lms/*"), *me.out.glob("grades.csv"), *me.out.glob("feedback/*")]
    assert "has not finished" in (me.out / "attention.txt").read_text()
    assert "velltamsin_4021: 40 becomes 90" in me.batch(again)


@pytest.mark.parametrize("path", ["{}/agent.py", "{}.py", "class/{}/agent.py"])
def test_two_spellings_of_an_accent_are_two_submissions(me, path):
    names = [unicodedata.normalize(form, "José") for form in ("NFC", "NFD")]
    files = {path.format(name): agent(n) for n, name in enumerate(names, 1)}
    for _ in range(2):
        me.batch(files)
        assert sorted(me.column().values()) == ["1", "2"]


def test_an_override_may_spell_an_accent_either_way(me):
    me.override(unicodedata.normalize("NFD", f'students."José" = {BY_HAND}'))
    me.batch({"José.py": agent(1)})
    assert me.column() == {"José": "60"}


@pytest.mark.parametrize("name", ["grades.csv", "attention.txt", "for-lms/gradebook.csv"])
def test_a_file_of_the_users_own_stops_the_batch(me, name):
    unpacked({name: b"my own"}, me.out)
    assert "a file of yours" in me.batch({"ann.py": agent(1)}, status=2)
    assert (me.out / name).read_bytes() == b"my own"


def test_an_edited_export_is_kept(me):
    me.batch({"ann.py": agent(1)})
    (me.out / "grades.csv").write_text("with my notes")
    assert "grades.csv as history/grades.1.csv" in me.batch({"ann.py": agent(2)})
    assert (me.out / "history" / "grades.1.csv").read_text() == "with my notes"


def matlab(system, people):
    files = download(system, dict.fromkeys(people, b"Q = zeros(100, 4);"))
    return {name.replace("agent.py", "qlearn.m"): data for name, data in files.items()}


def test_a_zero_for_work_that_could_not_be_read_is_listed(me):
    files = download("canvas", {TAMSIN: agent(90), ZOE: agent(0)}) | matlab("canvas", [ABSENT])
    me.batch(files, *LAB_3, book=gradebook("canvas"))
    assert me.sent("canvas") == {"4021": 9, "4023": 0, "4025": 0}
    [entry] = me.listed("Zeros for work that could not be read")
    assert entry.startswith("gonened_4025: Found a MATLAB file")


def test_such_zeros_are_held_if_they_are_most_of_the_class(me):
    files = download("moodle", {TAMSIN: agent(90)}) | matlab("moodle", PEOPLE[1:])
    me.batch(files, book=gradebook("moodle"))
    assert me.sent("moodle") == {"4021": 9}
    assert len(me.listed("Zeros for work")) == len(me.listed("Held for review")) == 4
