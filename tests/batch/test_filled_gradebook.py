"""What an import of the filled gradebook may change, and for whom."""

import csv
import io
import zipfile
from pathlib import Path

import pytest

from tests.batch.instructor import LATE
from tests.lms.classes import (
    SYSTEMS,
    TAMSIN,
    ZOE,
    Person,
    agent,
    download,
    gradebook,
    gradebook_rows,
    table,
)
from tests.lms.importers import rows_of

CASES = Path(__file__).parents[1] / "lms" / "cases"
LAB_3 = ("--column", "Lab 3")
OTHER_COLUMN = {
    "canvas": "Essay (5513)",
    "moodle": "Outcome: Design",
    "blackboard": "Essay [Total Pts: 10 Score] |409002",
    "brightspace": "Essay Points Grade <Numeric MaxPoints:10>",
}
DECEMBER = LATE.replace("2026-03-02T21:00", "2026-12-18T23:59")


@pytest.mark.parametrize("system", SYSTEMS)
def test_no_other_grade_goes_back_to_the_lms(me, system):
    header, *rows = gradebook_rows(system)
    book = table([[*header, OTHER_COLUMN[system]], *([*row, "3.21"] for row in rows)]).encode()
    column = ("--column", "409001") if system == "blackboard" else LAB_3
    me.batch(download(system, {TAMSIN: agent(90)}), *column, book=book)
    assert list(me.sent(system).values()) == [9]
    assert b"3.21" not in me.filled and b"17.50" not in me.filled


@pytest.mark.parametrize("system", ["canvas", "blackboard", "brightspace"])
def test_the_only_column_is_not_filled_unless_it_is_named(me, system):
    def before_lab_3(grades):
        rows = gradebook_rows(system, grades=grades)
        if system == "canvas":
            rows = [row[:5] + row[6:] for row in rows]
        return table(rows).replace("Lab 3", "Lab 2").replace("Lab_3", "Lab 2").encode()

    files, book = download(system, {TAMSIN: agent(90)}), before_lab_3({ZOE: "7"})
    assert "Choose one with --column" in me.batch(files, book=book, status=2)
    assert "Choose one with --column" in me.batch(files, book=before_lab_3({}), status=2)
    me.batch(files, "--column", "Lab 2", book=book)
    assert list(me.sent(system).values()) == [9]


def test_a_name_in_another_order_is_no_mismatch(me):
    book = gradebook("canvas").replace(b'"Gone, Ned"', b"Ines Harrow")
    me.batch({"harrowines_4025_88_1_agent.py": agent(90)}, *LAB_3, book=book)
    assert (me.sent("canvas"), me.listed("Named unlike")) == ({"4025": 9}, [])


@pytest.mark.parametrize("column", [(), ("--column", "RL final score"), ("--column", "902")])
def test_a_column_that_canvas_would_ignore_stops_the_export(me, column):
    book = (CASES / "canvas_final_score.csv").read_bytes()
    said = me.batch(download("canvas", {TAMSIN: agent(90)}), *column, book=book, status=2)
    assert "'RL final score (902)' for a total" in said and "rename the assignment" in said
    assert not list(me.out.glob("for-lms/gradebook.*"))


def test_another_column_beside_it_can_still_be_named(me):
    book = (CASES / "canvas_final_score.csv").read_bytes()
    me.batch(download("canvas", {TAMSIN: agent(90)}), "--column", "Lab 2", book=book)
    assert rows_of(me.filled.decode())[-1] == ["Vell, Tamsin", "4021", "s1", "tvell", "A", "9.00"]


def test_a_worksheet_in_another_language_says_how_to_get_it_in_english(me):
    files = {"Ana Ruiz Peña_731_assignsubmission_file/agent.py": agent(90)}
    said = me.batch(files, book=(CASES / "moodle_spanish.csv").read_bytes(), status=2)
    assert "choose English under Language" in said


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize(
    ("first", "last", "encoding"),
    [
        ("Zoë “Zo”", "Müller", "cp1252"),
        ("Łucja", "Żółć", "cp1250"),
        ("Anna", "Źrebiec", "cp1250"),  # with a byte that Windows-1252 does not have
        ("Łucja", "Żółć", "cp1252"),  # in which Excel writes ? for most of these letters
        ("Işıl", "Ağaoğlu", "cp1254"),  # noqa: RUF001
        ("小明", "王", "gbk"),
        ("花子", "田中", "shift_jis"),
        ("Иван", "Петров", "cp1251"),
    ],
)
def test_any_code_page_is_filled_and_no_name_comes_back_changed(me, system, first, last, encoding):
    person, absent = Person(first, last, "4031", "u1"), Person(last, first, "4032", "u2")
    text = table(gradebook_rows(system, [person, absent, TAMSIN]))
    files = download(system, {person: agent(90), TAMSIN: agent(50)})
    column = () if system == "blackboard" else LAB_3
    me.batch(files, *column, book=text.encode(encoding, "replace"))
    assert list(me.sent(system).values()) == [9, 5] and not me.listed("Named unlike")
    written = me.filled.decode() + (me.out / "grades.csv").read_text("utf-8-sig")
    written += "".join(me.listed("In the gradebook with no submission"))
    assert {c for c in written if not c.isascii() or c == "?"} <= set(text + text.lower())
    if first.startswith("Zoë") and system != "brightspace":  # whose import has no names
        assert first in me.filled.decode()


@pytest.mark.parametrize(
    ("comment", "encoding"), [("See “my notes”…", "cp1252"), ("Źle, proszę przyjść", "cp1250")]
)
def test_a_comment_in_a_code_page_goes_back_as_the_same_bytes(me, comment, encoding):
    rows = gradebook_rows("moodle", [TAMSIN])
    rows[1][-1] = comment
    me.override('students."Tamsin Vell_4021".comment = "ε is café"')
    said = me.batch(download("moodle", {TAMSIN: agent(90)}), book=table(rows).encode(encoding))
    filled = rows_of(me.filled.decode(encoding))[1][-1]
    assert filled.startswith(comment) and "&#949; is caf&#233;" in filled
    assert "keeps your file's encoding" in said


def test_a_plain_text_comment_in_blackboard_stays_text(me):
    rows = gradebook_rows("blackboard", [TAMSIN])
    rows[1][-2:] = "q<best", "PLAIN_TEXT"
    me.batch(download("blackboard", {TAMSIN: agent(90)}), book=table(rows).encode())
    assert rows_of(me.filled.decode())[1][-2].startswith("q&lt;best<br>")


@pytest.fixture
def moodle(me, shared):
    """Grades a real Moodle's download, with each file replaced by one that scores 80."""
    folder = shared / "lms" / "moodle" / "downloads"

    def batch(download, worksheet, without="\0"):
        with zipfile.ZipFile(next((folder / download).glob("*.zip"))) as archive:
            owners = {name.partition("/")[0] for name in archive.namelist() if without not in name}
        files = {f"{owner}/agent.py": agent(80) for owner in sorted(owners)}
        batch.said = me.batch(files, book=next((folder / worksheet).glob("*.csv")))
        rows = csv.DictReader(io.StringIO(me.filled.decode()))
        return {int(row["Identifier"].split()[1]): row for row in rows}

    return batch


def test_a_teachers_comment_goes_back_to_moodle_as_html(me, moodle):
    rows = moodle("individual", "individual/edited-comment-new-york")
    ours = "Automatic feedback:<br>"
    theirs = "Your test q&lt;best is fine. See the notes.<br>Second paragraph.<br>"
    assert rows[11]["Feedback comments"].startswith(theirs + ours)
    assert "Tamsin &amp; bring notes" in rows[6]["Feedback comments"]
    assert me.listed("Your comments") == ["Tamsin Vell (11)", "Tamsin Vell (6)"]


def test_an_apostrophe_in_a_comment_is_not_escaped_twice(moodle):
    rows = moodle("overrides-and-locks", "overrides-and-locks")
    assert rows[106]["Feedback comments"].startswith("A:it's 1 -&gt; 2")


def test_a_draft_is_held(me, moodle):
    assert 2 not in moodle("individual", "individual")
    assert me.listed("Held") == ['Dara Draft_2: Moodle says "Draft (not submitted)"']
    me.export()
    assert me.column()["Dara Draft_2"] == ""
    me.override('students."Dara Draft_2".reviewed = true')
    assert moodle("individual", "individual")[2]["Grade"] == "16.00"


def test_an_extension_in_moodle_counts(me, moodle):
    me.override(DECEMBER)
    rows = moodle("individual", "individual")
    assert (rows[1]["Grade"], rows[10]["Grade"]) == ("16.00", "12.80")


def test_a_due_date_of_ones_own_in_moodle_counts(me, moodle):
    me.override(DECEMBER)
    assert moodle("overrides-and-locks", "overrides-and-locks")[108]["Grade"] == "16.00"


@pytest.mark.parametrize(
    ("status", "mark"),
    [
        ("Entwurf (nicht abgegeben) -  - ", ""),
        ("Remis pour évaluation - Prolongation jusqu'au : mardi 3 mars 2026, 12:00 -  - ", "80"),
        ("Zur Bewertung abgegeben - Verlängert bis: Dienstag, 3. März 2026, 12:00", "80"),
    ],
)
def test_a_status_in_german_or_french(me, status, mark):
    rows = gradebook_rows("moodle", [TAMSIN, ZOE])
    rows[1][3] = status
    me.override(LATE)
    me.batch(download("moodle", {TAMSIN: agent(80), ZOE: agent(80)}), book=table(rows).encode())
    assert list(me.column().values()) == [mark, "72"]


def test_a_group_with_an_ampersand_is_matched(moodle):
    assert {12, 18} <= moodle("group", "group").keys()


def test_the_default_group_is_no_group(me, moodle):
    assert not {13, 20} & moodle("group", "group").keys()
    assert "Rhea Submit (20) or Dara Draft (13)" in me.listed("Not matched")[0]
    me.override('students."Default group".ids = [20]')
    assert {13, 20} & moodle("group", "group").keys() == {20}


def test_a_group_does_not_get_the_mark_of_another_of_its_name(me):
    rows = gradebook_rows("moodle", [TAMSIN, ZOE])
    rows[2][3], rows[2][7] = "No submission", "-"
    book = table([*r, g] for r, g in zip(rows, ["Group", "Twins", "Twins"], strict=True)).encode()
    me.batch({"Twins_3_assignsubmission_file/agent.py": agent(80)}, book=book, status=1)
    assert "several groups" in me.listed("Not matched")[0]


def test_marking_workflow_needs_the_grades_released(me, moodle):
    moodle("workflow", "workflow")
    assert "Released" in moodle.said and "Released" in me.listed("After importing")[0]
