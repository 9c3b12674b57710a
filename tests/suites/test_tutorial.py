"""The tutorial, run as it is written, and its checks in every place where built-in ones appear."""

import csv
import shutil

import pytest

from grader.assignment.store import load_assignment
from grader.errors import UserError
from grader.gradescope.results import results
from grader.grading.rehearsal import rehearse
from grader.options import no_progress
from grader.report.models import Report, for_student
from tests.batch.processes import QGRADE, cluster
from tests.service.client import marking_in_process, serving
from tests.suites.homework import homework
from tests.support.command import qgrade
from tests.support.files import ROOT, unpacked
from tests.support.manual import follow, section
from tests.support.sandboxes import needs_native

pytestmark = needs_native
DECAY = "Exercise 3: the decay of epsilon"


def grades(folder, out="reports"):
    with (folder / out / "grades.csv").open(encoding="utf-8-sig") as rows:
        return {row["submission"]: row for row in csv.DictReader(rows)}


def test_the_tutorial(tmp_path):
    folder = shutil.copytree(ROOT / "docs" / "lab5", tmp_path / "lab5")
    init, _, check, *_ = follow(section("tutorial.md", "## Keep a course's"), folder)
    assert "answer.ipynb earns full marks" in init
    assert (check.count(". not-attempted"), "0 / 75" in check) == (4, True)
    assert not list((folder / "kit").rglob("*value_iteration*"))
    assert "`value_iteration` | 25 | Exercise 5" in (folder / "kit" / "HANDOUT.md").read_text()

    rows = grades(folder)
    assert [rows[name]["mark"] for name in ("ada", "ben")] == ["100", "77.5"]
    assert [rows["cleo"][column] for column in ("test_decay", "finding")] == ["7.5", "no-discount"]
    assert DECAY in next((folder / "reports").rglob("index.html")).read_text()

    report = Report.model_validate_json((folder / "reports" / "ben.json").read_bytes())
    assert "Skipped code that the agent does not need: ben.ipynb, code cell 6." in report.notes
    tests = {test["name"]: test for test in results(for_student(report), 1)["tests"]}
    assert (tests[DECAY]["score"], "not-attempted" in tests[DECAY]["output"]) == (0, True)

    with marking_in_process(folder / "reports") as marking:
        (listed,) = marking.get("/api/uploads").json()
        assert DECAY in marking.get(f"/uploads/{listed['id']}/reports/ben").text
        edit = {"set": {"points.decay": 10}, "seen": {"points.decay": None}}
        marking.patch(f"/api/uploads/{listed['id']}/marks/ben", json=edit).raise_for_status()

    test = folder / "lab" / "tests" / "test_decay.py"
    test.write_text(test.read_text().replace(", 5000", ""))
    assert "graded 3 now" in qgrade("batch", "class", cwd=folder).stdout
    rows = grades(folder)
    assert (rows["cleo"]["test_decay"], rows["ben"]["mark"]) == ("10", "87.5")
    assert "changed these points from 0." in (folder / "reports/feedback/ben.html").read_text()


@pytest.fixture
def lab(tmp_path):
    tests = {"tests/hidden/test_half.py": "def test_half(student): assert student.half(8) == 4"}
    homework(tmp_path / "lab", tests, more='covers = "Question 1 alone."')
    work = {"ann.py": "def half(x): return x / 2", "bo.py": "def half(x): return x"}
    return unpacked(work, tmp_path / "class").parent


def test_dask_runs_the_tests_and_the_summary_says_what_is_graded(lab):
    with cluster(lab, workers=1) as address:
        done = qgrade("batch", "class", "--assignment", "lab", "--scheduler", address, cwd=lab)
    assert {name: row["test_half"] for name, row in grades(lab).items()} == {"ann": "12", "bo": "0"}
    assert "Question 1 alone." in done.stdout
    assert "Graded: Question 1 alone." in qgrade("view", "reports/bo.json", cwd=lab).stdout


def test_the_service_runs_the_tests(lab):
    with serving(lab / "service", "--assignment", lab / "lab", program=QGRADE) as service:
        accepted = service.submit("bo", "def half(x): return 777 * x", "lab.py")
        service.finished(accepted)
        path = f"{accepted.headers['location']}/reports/bo"
        assert "assert 6216 == 4" in service.get(path).text
        assert "6216" not in service.get(f"{path}/student").text


def test_init_refuses_an_answer_that_fails_a_test_and_a_broken_test(lab):
    done = qgrade("init", "lab", "--solution", "class/bo.py", cwd=lab, status=2)
    assert "assert 8 == 4" in done.stderr
    (lab / "lab/tests/test_half.py").write_text("import absent")
    with pytest.raises(UserError, match=r"test_half\.py could not be run"):
        rehearse(load_assignment(lab / "lab"), None, "native", no_progress)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tests: (tests / "test_hlaf.py").touch(), "No check runs .*test_hlaf.py"),
        (lambda tests: shutil.rmtree(tests), r"\[tests.half\] needs"),
        (lambda tests: (tests / "test_half.py").write_text("def ("), "Python cannot read"),
    ],
)
def test_a_misnamed_missing_or_unreadable_test_file_stops_grading(lab, change, message):
    change(lab / "lab" / "tests")
    with pytest.raises(UserError, match=message):
        load_assignment(lab / "lab")
