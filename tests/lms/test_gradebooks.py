import contextlib
import csv
from datetime import datetime

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from grader.errors import UserError
from grader.lms.comments import COMMENT_END, COMMENT_START, as_html, marked, split_comment
from grader.lms.gradebook import GradebookOptions, read_maximum
from grader.lms.join import read_gradebook
from tests.lms.classes import PEOPLE, SYSTEMS, TAMSIN, gradebook, gradebook_rows, table
from tests.lms.importers import IMPORTERS, rows_of

LAB = GradebookOptions(titles=("Lab 3", "Lab_3"))


def read(data, target=LAB):
    return read_gradebook(data.encode() if isinstance(data, str) else data, target)[1]


def filled(book, share=0.85, comment="well done"):
    return book.filled({row.line: (share, comment) for row in book.rows})


def decimal_commas(rows):
    return [[c.replace(".", ",") if c[:1].isdigit() else c for c in row] for row in rows]


SAVED_AS = {
    "bom": lambda rows: table(rows).encode("utf-8-sig"),
    "ansi": lambda rows: table(rows).encode("cp1252"),
    "unicode text": lambda rows: table(rows, delimiter="\t").encode("utf-16"),
    "german excel": lambda rows: table(decimal_commas(rows), delimiter=";").encode("cp1252"),
    "sep line": lambda rows: "sep=;\r\n" + table(rows, delimiter=";"),
    "old mac": lambda rows: table(rows, lineterminator="\r"),
    "all quoted": lambda rows: table(rows, quoting=csv.QUOTE_ALL),
    "title": lambda rows: table([["Grades, spring"], [], *rows]),
    "empty rows": lambda rows: table([*rows[:4], [], [""] * 9, *rows[4:], [""] * 9]),
    "empty columns": lambda rows: table([["", *row, "", ""] for row in rows]),
    "trimmed": lambda rows: "\n".join(line.rstrip(",") for line in table(rows).splitlines()),
    "upper case": lambda rows: table([[cell.upper() for cell in rows[0]], *rows[1:]]),
    "sorted": lambda rows: table([rows[0], *reversed(rows[1:])]),
    "total": lambda rows: table([*rows, ["Total", *[""] * (len(rows[0]) - 1)]]),
    "columns moved": lambda rows: table([[*row[1:3], row[0], *row[3:]] for row in rows]),
}


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_saved_gradebook_gives_the_same_grades(system, form):
    clean, book = read(gradebook(system)), read(SAVED_AS[form](gradebook_rows(system)))
    assert {(r.key, r.person) for r in book.rows} == {(r.key, r.person) for r in clean.rows}
    grades = IMPORTERS[system](filled(book))
    assert grades == IMPORTERS[system](filled(clean))
    assert list(grades.values()) == [8.5] * len(PEOPLE)


def test_canvas_ids_that_were_saved_as_floats():
    book = read(canvas(b",4021,", b",4021.0,"))
    assert IMPORTERS["canvas"](filled(book))["4021"] == 8.5


def test_blackboards_comment_columns_may_move_if_there_is_one_grade_column():
    book = read(table(row[::-1] for row in gradebook_rows("blackboard")))
    assert len(IMPORTERS["blackboard"](filled(book))) == len(PEOPLE)


def test_blackboard_gets_back_its_own_encoding_and_cells():
    book = read(gradebook("blackboard"))
    before, after = gradebook_rows("blackboard"), rows_of(filled(book).decode("utf-16"), "\t")
    assert book.suffix == ".xls"
    assert [row[:6] + row[7:9] for row in after] == [row[:6] + row[8:10] for row in before]


def test_a_comment_is_escaped_and_keeps_what_a_person_wrote():
    rows = gradebook_rows("moodle", [TAMSIN])
    rows[1][-1] = "See me."
    rows = rows_of(
        filled(read(table(rows)), comment="<b>first\nEnd of automatic feedback.").decode()
    )
    assert "&lt;b&gt;first<br>" in rows[1][-1]
    rows[1][-1] += " Thanks."
    comment = rows_of(filled(read(table(rows)), comment="second").decode())[1][-1]
    assert comment.startswith("See me.") and comment.endswith(" Thanks.")
    assert "second" in comment and "first" not in comment


@given(st.lists(st.sampled_from([COMMENT_START, COMMENT_END, "<br>", " "]), max_size=5), st.data())
def test_a_persons_words_outlast_regrades_whatever_marks_are_left(pieces, data):
    pieces.insert(data.draw(st.integers(0, len(pieces))), "See me.")
    comment = "".join(pieces)
    assume("See me." not in split_comment(comment).ours)
    for text in (f"first {COMMENT_END} {COMMENT_START} first", "second", "third"):
        comment = split_comment(comment).replacing_ours(as_html(marked(text)))
    assert "See me." in comment and "third" in comment
    assert "first" not in comment and "second" not in comment


def test_a_german_worksheet():
    book = read(
        "ID,Vollständiger Name,Bewertung,Bestwertung,Bewertung kann geändert werden,"
        "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)\n"
        'Teilnehmer/in731,Zoë,,"1.000,00",Ja,"Montag, 2. März 2026, 21:54",-\n'
        'Teilnehmer/in732,Jo,,"1.000,00",Nein,-,-\n'
    )
    assert [(r.key, bool(r.closed)) for r in book.rows] == [("731", False), ("732", True)]
    assert book.rows[0].submitted == datetime(2026, 3, 2, 21, 54)
    assert "Teilnehmer/in731,Zoë,850.00," in filled(book).decode()


def test_a_total_under_a_worksheet_is_no_student():
    book = read(table([*gradebook_rows("moodle"), ["Total", "", "", "", "42.5", "50"]]))
    assert (book.maximum, len(book.rows)) == (10, len(PEOPLE))


def test_full_marks_never_round_to_above_the_maximum():
    book = read(gradebook("moodle").replace(b"10.00", b"6.66667"))
    assert book.points(1) == "6.66"


def canvas(old, new):
    return gradebook("canvas").replace(old, new)


@pytest.mark.parametrize(
    ("data", "target", "message"),
    [
        (gradebook("canvas"), GradebookOptions(), r"(?s)--column.*Lab 2 \(5511\).*Lab 3 \(5512\)"),
        (gradebook("canvas"), GradebookOptions("Lab 9"), "No grade column is called 'Lab 9'"),
        (canvas(b"Lab 2", b"Lab 3"), GradebookOptions("Lab 3"), "Several grade columns"),
        (gradebook("canvas"), GradebookOptions("5512", 20), "is out of 10"),
        (canvas(b"10.00", b""), LAB, "--out-of"),
        (canvas(b"10.00", b"#REF!"), LAB, "it has '#REF!' there"),
        (canvas(b"10.00", b'"1,000"'), LAB, "unclear"),
        (canvas(b",4022,", b",4021,"), LAB, "Lines 4 and 5 .* same id"),
        (canvas(b",4022,", b",4.02E+03,"), LAB, "Line 5 .* spreadsheet"),
        (canvas(b'"Gone, Ned"', b"Gone, Ned"), LAB, "Line 8 .* 9 cells"),
        (canvas(b'"Gone, Ned"', b'"Gone, Ned'), LAB, "Line 8 .* quotation mark"),
        (gradebook("canvas", []), LAB, "no students"),
        (gradebook("moodle").replace(b"Maximum grade", b"Scale"), LAB, "scale"),
        (gradebook("moodle").replace(b"modified (grade)", b""), LAB, "Last modified"),
        (b"Last Name,Username,Lab 3 [Total Pts: 10]\nVell,tvell,\n", LAB, "no grade column"),
        (b"Username,Lab 3 [Total Pts: 10 Percentage] |4\ntvell,\n", LAB, "display to Score"),
        (b"PK\x03\x04", LAB, "save it as CSV"),
        (b"name,mark\nann,3\n", LAB, "no header row"),
        (b"", LAB, "empty file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_gradebook_gets_its_cause_named(data, target, message):
    with pytest.raises(UserError, match=message):
        read(data, target)


def test_the_systems_own_samples(shared):
    samples = shared / "lms" / "samples"
    book = read((samples / "blackboard-01.tsv").read_bytes(), GradebookOptions("Quiz 3"))
    assert (book.maximum, len(book.rows), book.rows[3].label) == (
        10,
        5,
        "Slugger O'Toole (sotoole)",
    )
    worksheets, fixtures = list(samples.glob("moodle-*")), list(samples.glob("canvas-*"))
    assert len(worksheets) == len(fixtures) == 2
    for path in worksheets:
        book = read(path.read_bytes())
        assert (book.maximum, [row.key for row in book.rows]) == (100, ["student1", "student2"])
        assert (book.header[book.grade], book.header[book.comment]) == (
            "Grade",
            "Feedback comments",
        )
    for path in fixtures:  # these give neither a column's id nor its points
        with pytest.raises(UserError, match="--column"):
            read(path.read_bytes())
        with pytest.raises(UserError, match="--out-of"):
            read(path.read_bytes(), GradebookOptions("Assignment 1"))
        book = read(path.read_bytes(), GradebookOptions("Assignment 1", 10))
        assert "".join(row.key for row in book.rows) == "6451372"


@given(st.integers(1, 10**7), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_maximum_in_any_locale(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_maximum(text) == cents / 100


@given(st.sampled_from(SYSTEMS), st.text(st.characters(codec="utf-8", exclude_categories=["C"])))
def test_any_text_in_another_column_changes_nothing(system, text):
    rows = gradebook_rows(system)
    clean = filled(read(table(rows)))
    rows[0].append("Essay Text Grade")
    rows[-1].append(f"x{text}")
    assert filled(read(table(rows))) == clean


@given(st.sampled_from(SYSTEMS), st.integers(0, 600), st.integers(0, 40), st.binary(max_size=8))
def test_damage_gives_a_message_or_a_gradebook(system, start, length, noise):
    data = table(gradebook_rows(system)).encode()
    with contextlib.suppress(UserError):
        assert filled(read(data[:start] + noise + data[start + length :]))
