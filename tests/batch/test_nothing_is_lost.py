"""Slips that instructors and students make, none of which may lose a value or move a mark."""

import errno
import os
import shutil
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.batch import standin
from tests.batch.instructor import LATE
from tests.batch.pushing import ANN, BO, grades, name, push
from tests.lms.classes import ABSENT, TAMSIN, ZOE, agent, download, gradebook, handed_in
from tests.report.views import Parsed
from tests.service.client import marking_in_process
from tests.support.files import notebook, unpacked, zipped

LAB_3, VELL = ("--column", "Lab 3"), "velltamsin_4021"
MANUAL, API = "[manual]\nreport = 20", "/api/uploads/class"


def by_hand(student, mark, more=""):
    return f'[students."{student}"]\nmark = {mark}\nreason = "Appeal"\n{more}\n'


def kept_overrides(me):
    return [path.read_text() for path in sorted(me.out.glob("history/overrides/*"))]


@pytest.mark.parametrize("older", ["an empty file", "no file", "an earlier mark"])
def test_an_older_overrides_file_stops_a_push_until_it_is_restored(me, lms, older):
    lms.hand_in(ANN, {"agent.py": agent(40)})
    me.batch(lms.address)
    versions = [by_hand(name(ANN), 50), by_hand(name(ANN), 80, 'comment = "Upheld."')]
    for text in versions:
        me.override(text)
        push(me)
    me.override(versions[0] + 'comment = "Upheld."' if older == "an earlier mark" else "")
    if older == "no file":
        (me.out / "overrides.toml").unlink()
    for said in (push(me, status=2), me.export(status=2), me.batch(lms.address, status=2)):
        assert "mark = 80" in said and "--restore-removed" in said
    assert "values have vanished" in me.qgrade("view", "reports")
    assert grades(lms) == {ANN: 16} and set(versions) <= set(kept_overrides(me))
    me.export("--restore-removed")
    assert "nothing to send" in push(me) and "Upheld." in (me.out / "overrides.toml").read_text()


def test_an_older_file_cannot_bring_back_a_penalty_that_was_lifted(me):
    older = f"{LATE}[students.ann]\ndays_late = 2\n{by_hand('bo', 0)}"
    me.override(older)
    me.batch({"ann.py": agent(50), "bo.py": agent(70)})
    me.override("")
    me.export("--confirm-removed")
    me.override(older)
    assert "bo: mark was deleted, and is back" in me.export(status=2)
    me.export("--restore-removed")
    assert me.column() == {"ann": "50", "bo": "70"}


def test_a_removal_that_was_meant_is_confirmed_once(me):
    me.override(LATE + by_hand("ann", 80))
    me.batch({"ann.py": agent(40)})
    me.override(by_hand("ann", 80))
    assert "[late]: percent_per_day = 10" in me.export(status=2)
    me.override("")
    assert "ann: 80 becomes 40" in me.export("--confirm-removed")
    me.export()


def test_every_value_from_the_form_is_kept(me):
    me.batch({"ann.py": agent(40)})
    with marking_in_process(me.out) as client:
        for comment in ("First.", "Second.", None, "First."):
            client.patch(f"{API}/marks/ann", json={"set": {"comment": comment}}).raise_for_status()
        assert "Second." in (me.out / "history" / "record.jsonl").read_text()
        me.override("")
        assert client.patch(f"{API}/marks/ann", json={"set": {"comment": "x"}}).status_code == 422
    assert 'comment = "First."' in kept_overrides(me)[-1]


@pytest.fixture
def marked_class(me):
    """A graded download, in which one mark is late and one waits for its report."""
    work = handed_in("blackboard", TAMSIN, {"agent.py": agent(100)}, day=3)
    work |= handed_in("blackboard", ZOE, {"agent.py": agent(50, "review")}, day=1)
    me.override(f'{LATE}[students]\ntvell.points.report = 18\n"z.muller".reviewed = true')
    me.batch(work, "--assignment", me.lab("lab", MANUAL), book=gradebook("blackboard"))
    assert me.column() == {"tvell": "94.4", "z.muller": ""}
    return work


@pytest.mark.parametrize("damage", ["overwritten", "removed", "copied without .batch"])
def test_a_damaged_record_is_restored(me, marked_class, damage):
    me.edit("lab", "[manual]\nreport = 40")
    me.batch(marked_class)
    before = (me.out / "grades.csv").read_bytes()
    assert b"set out of 20, not 40" in before
    if damage == "overwritten":
        (me.out / ".batch" / "record.json").write_text('{"version": 2, "stud')
    elif damage == "removed":
        (me.out / ".batch" / "record.json").unlink()
    else:
        shutil.rmtree(me.out / ".batch")
    assert "was restored" in me.export() and (me.out / "grades.csv").read_bytes() == before
    assert "was restored" not in me.batch(marked_class)


def test_a_deleted_journal_is_begun_again(me, marked_class):
    shutil.rmtree(me.out / "history")
    me.batch(marked_class)
    shutil.rmtree(me.out / ".batch")
    me.export()
    assert me.column()["tvell"] == "94.4"


def test_with_no_record_to_restore_marks_are_held(me, marked_class):
    for folder in (".batch", "history"):
        shutil.rmtree(me.out / folder)
    assert "record was lost" in me.qgrade("view", "reports")
    me.export()
    assert set(me.column().values()) == {""} and not list(me.out.glob("for-lms/*"))
    me.edit("lab", "[manual]\nreport = 40")
    assert "graded 0 now" in me.batch(marked_class, "--assignment", "lab")
    assert "before the class record was lost" in me.column("note")["tvell"]
    me.edit("lab", MANUAL)
    me.batch(marked_class)
    me.export("--confirm-overrides")
    assert me.column()["tvell"] == "94.4"


def test_a_record_of_a_later_version_is_not_taken_for_damage(me):
    me.batch({"ann.py": agent(1)})
    record = me.out / ".batch" / "record.json"
    record.write_text(record.read_text().replace('"version":2', '"version":3', 1))
    assert "later qgrade" in me.export(status=2)


def test_a_copy_of_the_course_folder_uses_its_own_assignment(me):
    Path("2026").mkdir()
    me.batch({"ann.py": agent(50)}, "--assignment", me.lab("2026/lab"), "--out", "2026/reports")
    shutil.copytree("2026", "2027")
    me.edit("2027/lab", MANUAL)
    assert "must still be marked" in me.batch({"ann.py": agent(50)}, "--out", "2027/reports")
    assert "Marks for 1 of 1" in me.batch({"ann.py": agent(50)}, "--out", "2026/reports")


def essay(code, answer):
    return notebook("\n" + agent(code).decode(), f"# Why\n{answer}")


MARK, POINTS = 'mark = 60\nreason = "x"', "points.report = 0"
FIRST = {"agent.py": agent(40), "report.pdf": b"1"}


@pytest.mark.parametrize(
    ("override", "first", "second", "mark"),
    [
        (MARK, FIRST, FIRST | {"agent.py": agent(100)}, ""),
        (MARK, FIRST, FIRST | {"report.pdf": b"2"}, ""),
        (MARK, FIRST, {"all.zip": zipped(FIRST)}, "60"),
        (POINTS, {"agent.py": agent(40)}, FIRST, ""),
        (POINTS, FIRST, FIRST | {"agent.py": agent(100)}, "100"),
        (POINTS, FIRST, {"agent.py": agent(100)}, "100"),
        (POINTS, {"a.zip": zipped(FIRST)}, {"a.zip": zipped(FIRST | {"agent.py": agent(9)})}, "9"),
        (POINTS, {"a.zip": zipped(FIRST)}, {"a.zip": zipped(FIRST | {"report.pdf": b"2"})}, ""),
        (POINTS, {"a.ipynb": essay(40, "So.")}, {"a.ipynb": essay(70, "So.")}, "70"),
        (POINTS, {"a.ipynb": essay(40, "So.")}, {"a.ipynb": essay(40, "Not so.")}, ""),
        ("points = {report = 0, task1 = 5}", FIRST, FIRST | {"agent.py": agent(100)}, ""),
    ],
)
def test_an_override_is_held_if_the_files_that_it_was_about_change(
    me, override, first, second, mark
):
    me.batch(handed_in("canvas", TAMSIN, first), "--assignment", me.lab("lab", MANUAL))
    me.override(f"[students.{VELL}]\n{override}")
    me.export()
    assert me.column()[VELL]
    me.batch(handed_in("canvas", TAMSIN, second))
    assert me.column() == {VELL: mark}
    me.export("--confirm-overrides")
    assert me.column()[VELL]


@pytest.mark.parametrize(("added", "mark"), [("", "60"), ("Agent.gamma = 0.9", "")])
def test_an_override_on_a_report_alone_is_held_if_a_line_is_added(me, added, mark):
    code = "\n" + agent(40).decode()
    me.run("ann.ipynb", notebook(code), "--out", "elsewhere")
    me.override(by_hand("ann", 60))
    shutil.copy("elsewhere/ann.json", me.out)
    me.export()
    me.batch({"ann.ipynb": notebook(code + added)})
    assert me.column() == {"ann": mark}


def test_a_changed_data_file_is_graded_again(me):
    me.batch({"ann/agent.py": agent(40), "ann/q.csv": b"1", "bo.py": agent(1)})
    assert "graded 1 now" in me.batch({"ann/agent.py": agent(40), "ann/q.csv": b"2"})


def test_a_data_file_reaches_the_grader_whole_or_not_at_all(me, monkeypatch):
    graded, grade = [], standin.grade
    monkeypatch.setattr(standin, "grade", lambda *given: graded.append(given[0]) or grade(*given))
    table = b"1" * 1_500_000
    me.batch({"ann/agent.py": agent(40), "ann/q.csv": table, "ann/huge.csv": table * 2})
    assert graded[0].data == {"q.csv": table}


@pytest.mark.parametrize("system", ["canvas", "moodle"])
def test_a_forgotten_pdf_joins_the_earlier_code(me, system):
    me.override(LATE + "max_percent = 10" if system == "canvas" else "")
    me.batch(download(system, {TAMSIN: agent(100)}))
    for _ in range(2):
        second = handed_in(system, TAMSIN, {"report.pdf": b"%PDF"}, day=3)
        assert "graded 0 now" in me.batch(second, *LAB_3, book=gradebook(system))
        assert me.sent(system) == {"4021": 10} and "has no code" in me.listed("Handed in")[0]
    with marking_in_process(me.out) as client:
        [student] = me.column()
        assert client.get(f"{API}/handed-in/{student}").json() == ["report.pdf", "agent.py"]


def test_a_forgotten_pdf_is_not_pushed_as_a_zero(me, lms):
    lms.hand_in(BO, {"agent.py": agent(100)})
    me.batch(lms.address)
    lms.hand_in(BO, {"report.pdf": b"%PDF"})
    me.batch(lms.address)
    push(me)
    assert grades(lms) == {BO: 20}


def test_the_form_offers_the_files_that_run_graded(me):
    first = handed_in("canvas", TAMSIN, FIRST)
    me.batch(first, "--assignment", me.lab("lab", MANUAL))
    me.run("fixed.py", agent(90), "--name", VELL)
    me.batch(first)
    with marking_in_process(me.out) as client:
        assert client.get(f"{API}/handed-in/{VELL}").json() == ["report.pdf", "fixed.py"]
        assert client.get(f"{API}/handed-in/{VELL}/file?path=fixed.py").content == agent(90)


def test_an_export_fills_the_last_gradebook_again(me):
    me.batch(download("canvas", {TAMSIN: agent(40)}), *LAB_3, book=gradebook("canvas"))
    Path("export.csv").unlink()
    me.override(by_hand(VELL, 70))
    me.export()
    assert me.sent("canvas") == {"4021": 7}
    me.export(book=gradebook("canvas"))  # the column is remembered too
    assert me.sent("canvas") == {"4021": 7}


def test_an_export_says_if_the_stored_gradebook_is_gone(me):
    me.batch(download("canvas", {TAMSIN: agent(40)}), *LAB_3, book=gradebook("canvas"))
    shutil.rmtree(me.out / "history" / "files")
    assert "stored gradebook is unusable" in me.export() and me.sent("canvas") == {"4021": 4}


def test_a_stored_worksheet_gives_no_time_for_later_work(me):
    me.override(LATE)
    me.batch(download("moodle", {TAMSIN: agent(40)}), book=gradebook("moodle"))
    me.batch(download("moodle", {TAMSIN: agent(90)}))
    assert "its time is unknown" in me.listed("Held for review")[0]
    me.export(book=gradebook("moodle"))
    assert me.sent("moodle") == {"4021": 8.1}


def test_every_command_knows_an_absent_students_new_mark(me):
    me.batch(download("canvas", {TAMSIN: agent(40)}), *LAB_3, book=gradebook("canvas"))
    me.override(by_hand(ABSENT.id, 15))
    row = next(row for row in me.qgrade("view", "reports").splitlines() if "Gone" in row)
    assert row.split()[0] == "15"
    me.qgrade("view", f"reports/{VELL}.json")
    me.run("fixed.py", agent(90), "--name", VELL)
    assert me.sent("canvas") == {"4021": 9, "4025": 1.5}


def test_the_marking_page_has_the_exports_list(me):
    me.batch({"ann.py": agent(90), "bo.py": agent(90), "cy.py": agent(5, "review"), "a.txt": b""})
    with marking_in_process(me.out) as client:
        assert "ann, bo" in client.get("/uploads/class").text
        notices = client.get(API).json()["result"]["attention"]
    shown = "\n".join(
        "\n  ".join([f"{notice['title']} ({len(notice['entries'])}):", *notice["entries"]]) + "\n"
        for notice in notices
    )
    assert shown == (me.out / "attention.txt").read_text()


def test_the_marking_pages_link_to_the_commonest_mistakes(me):
    me.batch({"ann.py": agent(40), "bo.py": agent(50)})
    with marking_in_process(me.out) as client:
        for path in ("/uploads/class", "/uploads/class/class", "/class"):
            links = (attrs.get("href", "") for _, attrs in Parsed(client.get(path).text).elements)
            [link] = [link for link in links if link.endswith("mistakes.html")]
            text = Parsed(client.get(urljoin(path, link)).text).text
            assert "no-discount" in text and "2 students" in text and "ann" not in text.split()
        assert client.get("/uploads/other/mistakes.html").status_code == 404


def test_the_form_shows_a_notebooks_answers_beside_its_code(me):
    me.batch({"ann.ipynb": essay(40, "It <b>decays</b>."), "bo.ipynb": b"[" * 99_999})
    with marking_in_process(me.out) as client:
        text = Parsed(client.get("/uploads/class/reports/ann").text).text
        assert client.get("/uploads/class/reports/bo").status_code == 200
    assert (
        text.index("Written answers") < text.index("class Agent") < text.index("It <b>decays</b>.")
    )


@pytest.mark.parametrize("room", range(6))
def test_a_full_disk_gives_the_marker_a_message_and_the_save_can_be_repeated(me, monkeypatch, room):
    me.batch({"ann.py": agent(40)})
    edit, writes = {"set": {"comment": "Good."}, "seen": {"comment": None}}, iter(range(room))

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with marking_in_process(me.out) as client:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            answer = client.patch(f"{API}/marks/ann", json=edit)
        if answer.status_code != 200 or not room:
            assert answer.status_code == 507 and "No space left" in answer.json()["detail"]
        assert client.patch(f"{API}/marks/ann", json=edit).json()["fields"] == {"comment": "Good."}


def test_practice_runs_on_the_built_in_assignment_make_way(me):
    me.run("alice.py", agent(100))
    assert "moved to history/" in me.batch({"ann.py": agent(1)}, "--assignment", me.lab("lab"))
    assert me.column() == {"ann": "1"} and (me.out / "history" / "alice.1.json").exists()


def test_a_run_that_finds_no_sandbox_changes_nothing(me):
    me.batch({"ann.py": agent(40)})
    me.export()
    before = me.files()
    me.run("ann.py", agent(1, "refuse"), status=2)
    assert me.files() == before


def test_run_follows_no_link_in_a_students_folder(me):
    unpacked({"ann/agent.py": agent(40), "private.txt": b"hidden-world"}, Path())
    Path("ann/data.txt").symlink_to("../private.txt")
    assert "data.txt" in me.qgrade("run", "ann")
    assert not any(b"hidden-world" in content for content in me.files().values())


def test_what_the_assignment_covers_goes_with_every_mark(me, lms):
    covers = "Question 1, and not question 2."
    lms.hand_in(ANN, {"agent.py": agent(40)})
    me.override(by_hand("s5@example.com", 10))
    assert covers in me.batch(lms.address, "--assignment", me.lab("lab", f'covers = "{covers}"'))
    push(me)
    assert covers in lms.seen_by(BO)[1]
    with marking_in_process(me.out) as client:
        assert covers in client.get(f"/uploads/class/reports/{name(ANN)}").text
