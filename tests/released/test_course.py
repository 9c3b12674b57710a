"""A course's folder, as the release with the first class record wrote it, opens whole.

`course/` was written in /srv/course. It has an assignment with an adapter and a part marked by
hand, a class that was read from a fake Moodle and pushed to it twice, and a service folder. The
people are invented. Never write it again with a later version.
"""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from grader.assignment.store import load_assignment
from tests.batch.pushing import grades, push
from tests.lms import importers
from tests.lms.fakes.moodle import FakeMoodle
from tests.lms.fakes.server import DUE, TOKEN
from tests.service.client import marking, serving

RELEASED = Path(__file__).with_name("course")
SITE = "http://127.0.0.1:46537"
SINGLE, CLASS = "/api/uploads/332fb103997227a8", "/api/uploads/906fcef7ab31e8ba"


@pytest.fixture
def course(tmp_path):
    return shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def lines(path):
    rows = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
    return {line["submission"]: line for line in rows}


def test_the_assignment_opens_without_calibrating_again(course):
    assignment = load_assignment(course / "lab")
    assert assignment.fingerprint == "65b36ad5bf733493"
    assert assignment.settings.manual["report"].points == 20
    assert len(list(course.glob("lab/generated/*"))) == 1


def test_the_class_exports_the_same_grades(me, course):
    me.export()
    # Di handed in another report after it was marked. That release still sent the old points.
    assert me.listed("Marks that moved") == ["Di Harrow_107: 69 becomes no mark"]
    me.export("--confirm-overrides")
    now, then = (lines(folder / "grades.csv") for folder in (me.out, RELEASED / "reports"))
    assert now == then | {"Di Harrow_107": then["Di Harrow_107"] | {"note": "reviewed"}}
    for path in ("overrides.toml", "Ann Vell_104.json", "history/Di Harrow_107.1.json"):
        assert (me.out / path).read_bytes() == (RELEASED / "reports" / path).read_bytes()


def test_a_regrade_uses_the_kept_files_and_holds_no_override_for_them(me, course):
    assert "graded 5 now" in me.batch({"late/nim.py": b"class NimAI: pass"})
    assert (me.column()["Ann Vell_104"], me.column()["Bo Marsh_105"]) == ("15.3", "70")


def test_the_marking_form_has_the_files_and_the_points(course):
    with marking(course / "reports") as client:
        report = "/api/uploads/class/handed-in/Ann Vell_104/file?path=report.pdf"
        assert client.get(report).content == b"%PDF-1.4 Ann"
        fields = client.get("/api/uploads/class/marks/Ann Vell_104").json()["fields"]
    assert fields == {"comment": "A clear account.", "points.report": 17}


def test_the_push_log_still_tells_qgrades_grades_from_a_persons(me, course, monkeypatch):
    monkeypatch.setenv("QGRADE_LMS_TOKEN", TOKEN)
    with FakeMoodle().running() as lms:
        for path in (me.out / ".batch" / "record.json", me.out / "history" / "sent.jsonl"):
            path.write_text(path.read_text().replace(SITE, lms.root))
        lms.enrol(4, "Ann Vell")
        lms.enrol(9, "Ned Gone")
        lms.hand_in(4, {"nim.py": b"# score 50\nclass NimAI: pass"}, time=DUE)
        lms.teacher_saves(4, 17.55)  # the grade that the log has
        lms.teacher_saves(9, 1)
        me.batch(lms.address)
        overrides = me.out / "overrides.toml"
        confirmed = overrides.read_text().replace("report = 17", "report = 10")
        overrides.write_text(confirmed)
        assert "the grade of 1 is not qgrade's" in push(me)
        assert grades(lms) == {4: 10, 9: 1}


def test_the_service_serves_all_that_it_held(course):
    with serving(course / "service") as service:
        assert service.get(SINGLE).json()["mark"] == 11
        for path in (SINGLE, CLASS):
            stored = RELEASED / "service" / path.removeprefix("/api/") / "result.json"
            then, now = json.loads(stored.read_bytes()), service.get(path).json()["result"]
            assert (now["marks"], now["files"]) == (then["marks"], then["files"])
        filled = service.get(f"{CLASS}/files/gradebook.csv").content
        assert importers.canvas(filled) == {"4021": 9.5, "4025": 0}
        assert service.get(f"{SINGLE}/reports/eve/student").json()["comment"] == "See me."
        report = f"{CLASS}/handed-in/velltamsin_4021/file?path=report.pdf"
        assert service.get(report).content == b"%PDF-1.4 Tamsin"
