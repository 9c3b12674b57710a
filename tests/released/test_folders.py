"""An output folder and a service folder, as qgrade 0.1.0 wrote them, open whole.

Both are in `folders/`, with the Canvas download and gradebook that the first was made from. They
were graded on the built-in assignment with the tests' secret. The people are invented. Never write
them again with a later version.
"""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from tests.batch.processes import completed
from tests.lms import importers
from tests.service.client import serving
from tests.support.files import zipped

pytestmark = pytest.mark.usefixtures("assignment")

RELEASED = Path(__file__).with_name("folders")
BOOK = ["--gradebook", RELEASED / "canvas.csv"]
CLASS, SINGLE = "/api/uploads/d3f34713465f6f69", "/api/uploads/bb55674d3a691d05"


@pytest.fixture
def output(tmp_path):
    return shutil.copytree(RELEASED / "output", tmp_path / "output")


@pytest.fixture
def service(tmp_path):
    with serving(shutil.copytree(RELEASED / "service", tmp_path / "service")) as client:
        yield client


def lines(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def contents(folder, pattern):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


def test_the_output_folder_exports_the_same_grades(output):
    completed("export", "grades", output, *BOOK)
    then, now = (lines((f / "grades.csv").read_bytes()) for f in (RELEASED / "output", output))
    assert now == then
    sent = importers.canvas((output / "for-lms" / "gradebook.csv").read_bytes())
    assert sent == {"4021": 6, "4022": 4.5, "4023": 8, "4024": 7, "4025": 7}
    for pattern in ("*.json", "overrides.toml"):
        assert contents(output, pattern) == contents(RELEASED / "output", pattern)
    assert len(contents(output, "feedback/*.html")) == 4


def test_every_report_of_the_output_folder_can_be_viewed(output):
    assert "5 reports" in completed("view", output)
    assert "Left out" not in completed("view", output, "--html")
    assert len(contents(output, "pages/instructor/*.html")) == 5


def test_the_overrides_outlast_a_batch_on_the_same_download(output):
    completed("batch", RELEASED / "Lab 3.zip", "--out", output, *BOOK)
    now = {line["id"]: line for line in lines((output / "grades.csv").read_bytes())}
    assert (now["4021"]["mark"], now["4022"]["note"]) == ("60", "reviewed")
    assert "4025" in importers.canvas((output / "for-lms" / "gradebook.csv").read_bytes())


def test_the_service_folder_serves_all_that_it_held(service):
    assert service.token == "a-token-for-the-tests-only"
    assert [upload["name"] for upload in service.get("/api/uploads").json()] == [
        "Lab 3.zip",
        "carol",
    ]
    assert service.get(SINGLE).json()["mark"] == 45
    for path in (CLASS, SINGLE):
        stored = RELEASED / "service" / path.removeprefix("/api/")
        result = service.get(path).json()["result"]
        then = json.loads((stored / "result.json").read_bytes())
        assert (result["marks"], result["files"]) == (then["marks"], then["files"])
        page = path.removeprefix("/api")
        routes = [page, f"{page}/class", *(f"{path}/files/{name}" for name in result["files"])]
        for line in result["marks"]:
            name = line["submission"]
            assert service.get(f"{path}/reports/{name}").json()["score"] == line["score"]
            assert "agent.py" in service.get(f"{path}/handed-in/{name}").json()
            routes += [f"{path}/reports/{name}/student", f"{page}/feedback/{name}"]
        assert [service.get(route).status_code for route in routes] == [200] * len(routes)


def test_a_class_in_the_service_folder_exports_the_same_grades(service):
    book = f"{CLASS}/files/gradebook.csv"
    assert importers.moodle(service.get(book).content) == {"4021": 3.42, "4023": 5}
    reports = service.folder / CLASS.removeprefix("/api/") / "reports"
    then = lines((reports / "grades.csv").read_bytes())
    completed("export", "grades", reports, "--gradebook", reports.with_name("gradebook"))
    assert lines(service.get(f"{CLASS}/files/grades.csv").content) == then
    assert importers.moodle(service.get(book).content) == {"4021": 3.42, "4023": 5}


def test_the_output_folder_gives_its_final_marks_before_any_export(output):
    before = contents(output, ".batch/*")
    rows = [row.split()[0] for row in completed("view", output).splitlines()[1:6]]
    assert rows == ["no", "80", "70", "60", "45"]
    assert contents(output, ".batch/*") == before


def test_no_mark_moves_when_the_output_folder_becomes_a_record(output):
    assert "moved" not in completed("export", "grades", output)
    (output / "overrides.toml").write_text("")
    assert "velltamsin_4021: mark = 60" in completed("export", "grades", output, status=2)
    said = completed("export", "grades", output, "--confirm-removed")
    assert "velltamsin_4021: 60 becomes 38" in said


def test_the_filled_gradebook_is_kept_though_its_export_was_not_stored(output):
    completed("export", "grades", output)
    filled = (RELEASED / "output" / "for-lms" / "gradebook.csv").read_bytes()
    assert filled in contents(output, "**/gradebook*.csv").values()


def test_a_regrade_keeps_the_released_reports(output):
    completed("batch", RELEASED / "Lab 3.zip", "--out", output, "--full")
    then = contents(RELEASED / "output", "*.json").values()
    assert set(then) <= set(contents(output, "**/*.json").values())
    assert (output / "history" / "velltamsin_4021.1.json").exists()


def test_a_student_with_no_stored_files_is_regraded_from_the_source_in_the_report(output):
    def rules():
        return json.loads((output / "velltamsin_4021.json").read_text())["fingerprint"]["rules"]

    then = rules()
    late = output.with_name("late.zip")
    late.write_bytes(zipped({"lateann_4099_1_agent.py": b"class Agent: pass"}))
    completed("batch", late, "--out", output, "--quick")
    assert rules() != then


def test_released_folders_refuse_another_assignment(output, assignment, tmp_path):
    lab = shutil.copytree(assignment.folder, tmp_path / "lab4")
    (lab / "assignment.toml").write_text("points.update = 40")
    service = shutil.copytree(RELEASED / "service", tmp_path / "service")
    for command in (
        ["batch", RELEASED / "Lab 3.zip", "--out", output],
        ["serve", "--port", "0", "--out", service],
    ):
        assert "another assignment" in completed(*command, "--assignment", lab, status=2)


def test_the_service_folder_keeps_the_worksheets_lateness(service):
    assert service.get(f"{CLASS}/reports/Tamsin Vell_4021/student").json()["score"] == 34.2
    assert service.finished(service.post(f"{CLASS}/rerun"))["state"] == "done"
