import json
import os

import jsonschema
import pytest

from grader.report.models import LARGEST_FILE, for_student
from tests.support import reports

GOOD = reports.right().model_dump_json()
NOT_REPORTS = {
    "empty": (b"", "not JSON"),
    "cut": (GOOD[:500].encode(), "not JSON"),
    "binary": (b"\xff\xfe\x00\x01", "not JSON"),
    "deep": (b"[" * 100_000, "not JSON"),
    "list": (b"[1, 2]", "no schema_version"),
    "other": (b'{"cells": []}', "no schema_version"),
    "later": (GOOD.replace('"schema_version":1', '"schema_version":2').encode(), "Upgrade"),
    "damaged": (GOOD.replace('"score":100.0', '"score":"A"').encode(), "score: Input should be"),
}


@pytest.fixture
def folder(tmp_path):
    secret = reports.right(task2=reports.task2(remark="SECRET"))
    folder = reports.save(tmp_path / "reports", secret, reports.wrong())
    (folder / "grades.csv").write_text("name,score\n")
    reports.save(folder / "old.json", reports.crashed())
    return folder


def test_one_report_in_the_terminal(qgrade, folder):
    code, out, _ = qgrade("view", folder / "alice.json")
    assert (code, "SECRET" in out) == (0, True)
    code, out, _ = qgrade("view", folder / "alice.json", "--student")
    assert (code, "SECRET" in out) == (0, False)
    assert out.startswith("alice: 100 / 100")


def test_other_files_and_sub_folders_are_passed_over(qgrade, folder):
    code, out, err = qgrade("view", folder)
    assert (code, err) == (0, "")
    assert "2 reports" in out
    assert "carol" not in out


@pytest.mark.parametrize("name", NOT_REPORTS)
def test_a_file_that_is_no_report_is_named_and_stops_nothing(qgrade, folder, name):
    content, reason = NOT_REPORTS[name]
    (folder / f"{name}.json").write_bytes(content)
    code, out, err = qgrade("view", folder / f"{name}.json")
    assert (code, out) == (2, "")
    assert f"{name}.json" in err
    assert reason in err
    code, out, err = qgrade("view", folder)
    assert (code, "2 reports" in out, reason in err) == (0, True, True)


def test_a_pipe_or_a_huge_file_is_not_read(qgrade, folder):
    os.mkfifo(folder / "pipe.json")
    with (folder / "huge.json").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    code, _, err = qgrade("view", folder, "--html")
    assert code == 0
    for text in err, (folder / "pages" / "index.html").read_text("utf-8"):
        assert "pipe.json is not a file" in text
        assert "huge.json is over 64 MB" in text


def test_a_report_saved_by_an_editor_or_with_new_fields_opens(qgrade, tmp_path):
    text = json.dumps(json.loads(GOOD) | {"added_later": 1}, indent=2).replace("\n", "\r\n")
    (tmp_path / "ALICE.JSON").write_text(text, "utf-8-sig")
    assert "1 report" in qgrade("view", tmp_path)[1]


def test_a_students_json_opens_by_itself_and_is_no_part_of_a_class(qgrade, folder):
    (folder / "own.json").write_text(for_student(reports.crashed()).model_dump_json())
    assert qgrade("view", folder / "own.json")[1].startswith("carol: 0 / 100")
    assert "own.json is a student's version" in qgrade("view", folder)[2]


def test_the_students_folder_holds_their_pages_and_nothing_hidden(qgrade, folder):
    assert qgrade("view", folder, "--html")[1] == f"{folder / 'pages' / 'index.html'}\n"
    assert qgrade("view", folder, "--html", "--student")[1] == f"{folder / 'pages' / 'student'}\n"
    handed_out = {path.name: path.read_text("utf-8") for path in folder.glob("pages/student/*")}
    assert handed_out.keys() == {"alice.html", "bob.html"}
    assert not any("SECRET" in page for page in handed_out.values())
    instructors = folder / "pages" / "instructor" / "alice.html"
    assert "SECRET" in instructors.read_text("utf-8")
    assert instructors.stat().st_mode & 0o077 == 0


def test_a_page_is_named_after_its_file_whatever_the_report_says(qgrade, tmp_path):
    (tmp_path / "index.json").write_text(reports.right("../../outside").model_dump_json())
    qgrade("view", tmp_path, "--out", tmp_path / "site")
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.html")}
    assert written == {"site/index.html", "site/mistakes.html", "site/instructor/index.html"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "absent does not exist"),
        (["reports/grades.csv"], "grades.csv is not a report"),
        (["."], "holds no reports"),
        (["reports", "--student"], "Name one report, or add --html"),
        (["reports", "--out", "reports/grades.csv"], "Cannot use reports/grades.csv"),
    ],
)
def test_bad_arguments(qgrade, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder.parent)
    code, out, err = qgrade("view", *arguments)
    assert (code, out) == (2, "")
    assert message in err


def test_a_files_name_stays_text_in_a_message(qgrade, folder):
    (folder / "\x9b2J\n.json").write_text("")
    assert r"\x9b2J\n.json is not a report" in qgrade("view", folder)[2]


@pytest.mark.parametrize("sample", [reports.right, reports.wrong, reports.failed])
def test_reports_fit_the_printed_schemas(qgrade, sample):
    schema, students = (json.loads(qgrade("schema", *flag)[1]) for flag in ([], ["--student"]))
    jsonschema.validate(sample().model_dump(mode="json"), schema)
    jsonschema.validate(for_student(sample()).model_dump(mode="json"), students)
    assert "Task2Matrix" in schema["$defs"]
    assert "Task2Matrix" not in students["$defs"]
