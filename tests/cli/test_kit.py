"""The student's kit, used as a new student would."""

import json
import re
import shutil

import pytest
from typer.testing import CliRunner

from grader.cli.app import app
from grader.errors import UserError
from grader.sandbox import choose
from grader.settings.writing import matrix_text
from tests.support.command import qgrade
from tests.support.grading import ALICE

NUMBER = r"-?\d+(?:\.\d+)?"


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    qgrade("export", "starter", cwd=folder)
    return folder / "starter"


def numbers_in(text):
    """Equal for the same numbers in CSV, JSON, TOML or prose."""
    return f" {' '.join(repr(float(n)) for n in re.findall(NUMBER, text))} "


def leaks(kit, assignment):
    text = "\n".join(path.read_text() for path in kit.rglob("*") if path.is_file())
    private = {"the secret": assignment.secret.decode() in text}
    for hidden in assignment.parts[0].hidden:
        found = hidden.calibration
        rows = numbers_in(str(hidden.world.move_rewards[:5].tolist()))
        private[hidden.name] = rows in numbers_in(text) or str(found.optimal_total_reward) in text
        private["the model answer"] = found.model_answer in text
    return [name for name, is_there in private.items() if is_there]


def test_the_kit_holds_nothing_private(kit, assignment):
    assert leaks(kit, assignment) == []
    assert "Your code counts from 0" in (kit / "HANDOUT.md").read_text()


def test_a_hidden_matrix_in_the_kit_would_be_noticed(kit, assignment, tmp_path):
    leaky = shutil.copytree(kit, tmp_path / "kit")
    (leaky / "task1.csv").write_text(matrix_text(assignment.parts[0].hidden[1].world))
    assert leaks(leaky, assignment) == ["hidden-2"]


def test_the_skeleton_gets_findings_and_a_finished_agent_passes(kit, tmp_path):
    folder = shutil.copytree(kit, tmp_path / "work")
    skeleton = json.loads(qgrade("check", "agent.py", "--json", cwd=folder).stdout)
    leading = [finding["code"] for finding in skeleton["findings"][:3]]
    assert leading == ["update-not-stored", "not-greedy", "never-explores"]
    (folder / "agent.py").write_text(ALICE)
    assert "100 / 100" in qgrade("check", "agent.py", "--quick", cwd=folder).stdout


def test_a_kit_is_never_written_over_a_students_work(kit):
    assert "already exists" in qgrade("export", "starter", cwd=kit.parent, status=2).stderr


def test_only_check_runs_without_a_sandbox_and_it_says_so(kit, monkeypatch, tmp_path):
    def unsandboxed_only(name, *rest):
        if name != "none":
            raise UserError("no sandbox")
        return real(name, *rest)

    real = choose.open_sandbox
    monkeypatch.setattr(choose, "open_sandbox", unsandboxed_only)
    monkeypatch.setattr(choose, "_chosen", {})
    report = json.loads(CliRunner().invoke(app, ["check", str(kit / "agent.py"), "--json"]).stdout)
    assert report["sandbox"] == "none"
    assert "no sandbox" in report["notes"][0]
    refused = CliRunner().invoke(app, ["run", str(kit / "agent.py"), "--out", str(tmp_path)])
    assert isinstance(refused.exception, UserError)
