"""The zip's contents, and results.json."""

import io
import json
import shutil
import zipfile
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from grader.cli.app import app
from grader.errors import UserError
from grader.findings import Check, Finding
from grader.gradescope.package import autograder_zip
from grader.gradescope.results import results
from grader.report.models import StudentReport

REPORT = StudentReport(
    submission="s",
    title="Lab",
    status="graded",
    score=20,
    max_score=50,
    needs_review=False,
    sandbox="user",
    engine="interpreted",
    plan="quick",
    checks=[Check(id="update", score=0, max_score=30), Check(id="task1", score=20, max_score=20)],
    findings=[Finding(code="crash", check="update", message="<b>bold</b>", hint="Fix it.")],
)


def test_the_zip_holds_the_scripts_a_wheel_and_only_the_assignment(assignment, tmp_path):
    folder = shutil.copytree(assignment.folder, tmp_path / "lab")
    (folder / "reports").mkdir()
    (folder / "reports" / "alice.json").write_text("{}")
    out = folder / "autograder.zip"
    for _ in range(2):  # the second must not pack the first
        command = ["export", "gradescope", "--assignment", str(folder), "--out", str(out)]
        result = CliRunner().invoke(app, [*command, "--minutes", "20"])
        assert result.exit_code == 0, result.output
    with zipfile.ZipFile(out) as archive:
        names = archive.namelist()
        for script in ("setup.sh", "run_autograder"):
            assert archive.getinfo(script).external_attr >> 16 & 0o111
        assert b"QGRADE_SECONDS=1170\n" in archive.read("settings.sh")
        (wheel,) = (name for name in names if name.endswith(".whl"))
        inside = zipfile.ZipFile(io.BytesIO(archive.read(wheel))).namelist()
    assert "assignment/secret" in names
    assert not [name for name in names if "alice" in name or name.endswith(".zip")]
    assert {"grader/gradescope/run.py", "reference/loop.py"} <= set(inside)
    assert not [name for name in inside if name.endswith(".pyc")]


def test_an_assignment_that_requires_a_sandbox_is_refused(assignment):
    strict = assignment.settings.model_copy(update={"sandbox": "docker"})
    with pytest.raises(UserError, match='sets sandbox = "docker"'):
        autograder_zip(replace(assignment, settings=strict), 10, 768)


def test_results_give_each_check_its_findings_as_plain_text():
    content = json.loads(json.dumps(results(REPORT, 1.4), allow_nan=False))
    assert content["score"] == sum(test["score"] for test in content["tests"]) == 20
    assert ["<b>bold</b>" in test["output"] for test in content["tests"]] == [True, False]
    assert content["output_format"] == content["test_output_format"] == "text"


def test_a_grader_error_has_no_results():
    with pytest.raises(ValueError, match="without a mark"):
        results(REPORT.model_copy(update={"status": "grader-error", "score": None}), 1)
