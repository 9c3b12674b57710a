"""The student's kit, used as a new student would."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from unittest.mock import Mock

import docker
import numpy as np
import pytest
from packaging.version import Version
from typer.testing import CliRunner

from grader.cli.app import app
from grader.errors import UserError
from grader.kit import wheel
from grader.sandbox import choose, local
from grader.settings.writing import matrix_text
from tests.support.command import qgrade
from tests.support.files import unpacked
from tests.support.grading import alice_with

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
    with np.load(kit / "qgrade_train" / "world.npz") as arrays:
        texts = [str(array.tolist()) for array in arrays.values()]
    files = (path for path in kit.rglob("*") if path.suffix not in (".npz", ".whl"))
    text = "\n".join([*texts, *(path.read_text("utf-8") for path in files if path.is_file())])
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


def test_the_handout_installs_the_kits_own_wheel(kit):
    handout = (kit / "HANDOUT.md").read_text()
    with zipfile.ZipFile(kit / re.search(r"pip install .*?(\S+\.whl)", handout)[1]) as archive:
        assert "grader/__main__.py" in archive.namelist()
    assert "The grader runs Python {}.{} ".format(*sys.version_info) in handout
    assert "probe" not in handout


def test_the_kits_wheel_is_light_and_its_version_follows_the_code(kit, tmp_path, monkeypatch):
    (path,) = kit.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        (metadata,) = (archive.read(n).decode() for n in archive.namelist() if "/METADATA" in n)
    needed = re.findall(r"Requires-Dist: (\w+)", metadata)
    assert "numba" in needed and not set(needed) & set(wheel.FOR_INSTRUCTORS)
    assert f"Version: {path.name.split('-')[1]}\n" in metadata
    (tmp_path / "added.py").touch()
    monkeypatch.setattr(wheel, "PACKAGE_FOLDERS", (*wheel.PACKAGE_FOLDERS, tmp_path))
    assert wheel.own_wheel(for_students=True)[0] != path.name


def test_a_kit_stores_neither_the_optimum_nor_the_references_table(tmp_path):
    qgrade("init", "lab", "--world", "cheese", cwd=tmp_path)
    qgrade("export", "starter", "--assignment", "lab", cwd=tmp_path)
    private, public = (
        json.loads(next(tmp_path.glob(f"{folder}/generated/task1-*")).read_text())
        for folder in ("lab", "starter")
    )
    assert private["optimal_path"] and not public["optimal_path"]
    assert not any(each["reference"]["functional"] for each in public["sets"])
    assert [each["scored"] for each in public["sets"]] == [s["scored"] for s in private["sets"]]


def test_a_hidden_matrix_in_the_kit_would_be_noticed(kit, assignment, tmp_path):
    leaky = shutil.copytree(kit, tmp_path / "kit")
    (leaky / "task1.csv").write_text(matrix_text(assignment.parts[0].hidden[1].world))
    assert leaks(leaky, assignment) == ["hidden-2"]


def test_the_skeleton_gets_findings_and_a_finished_agent_passes(kit, tmp_path):
    folder = shutil.copytree(kit, tmp_path / "work")
    skeleton = json.loads(qgrade("check", "agent.py", "--json", cwd=folder).stdout)
    leading = [finding["code"] for finding in skeleton["findings"][:3]]
    assert leading == ["update-not-stored", "not-greedy", "never-explores"]
    assert skeleton["printed"] == []
    assert skeleton["task1"]["optimal_path"] is None
    assert not any(each["reference"] for each in skeleton["task1"]["sets"])

    chatty = alice_with("        target =", "        print('\\u03b1 is', alpha)\n        target =")
    (folder / "agent.py").write_text(chatty)
    (folder / "reference.py").write_text("raise SystemExit('the notes of a student')")
    # As in a kit's own environment, the instructor's packages cannot be imported.
    absent = ["bs4", "docker", "pyfive", "requests", "scipy"]
    site = unpacked(
        {"sitecustomize.py": f"import sys; sys.modules.update(dict.fromkeys({absent}))"},
        tmp_path / "site",
    )
    # The whole folder, as some hand it in; into a pipe, as Windows encodes one.
    done = subprocess.run(
        [sys.executable, "-m", "grader", "check", ".", "--quick", "--html", "--json"],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(site)},
        capture_output=True,
        check=True,
    )
    report = json.loads(done.stdout)
    assert (report["score"], list(report["source"])) == (100, ["agent.py"])
    can_compile = Version(version("numba")) >= Version("0.62")
    assert report["engine"] == ("compiled" if can_compile else "interpreted")
    assert re.fullmatch(r"\u03b1 is 0\.\d+", report["printed"][0])
    assert report["printed"][30:] == ["..."]
    assert [matrix["path"][-1] for matrix in report["task2"]["matrices"]] == [100] * 3
    assert any("--full" in note for note in report["notes"])
    page = (folder / "check.html").read_text("utf-8")
    assert report["printed"][0] in page
    assert "The reference" not in page and "optimal path" not in page
    assert 'download="task2-practice-3-path.svg"' in page


def test_a_kit_is_never_written_over_a_students_work(kit):
    assert "already exists" in qgrade("export", "starter", cwd=kit.parent, status=2).stderr


def test_only_check_runs_without_a_sandbox_and_it_says_so(kit, monkeypatch, tmp_path):
    monkeypatch.setattr(local, "has_landlock", lambda: False)
    monkeypatch.setattr(docker, "from_env", Mock(side_effect=OSError("no socket")))
    monkeypatch.setattr(choose, "_chosen", {})
    report = json.loads(CliRunner().invoke(app, ["check", str(kit / "agent.py"), "--json"]).stdout)
    assert report["sandbox"] == "none"
    assert "no sandbox" in report["notes"][0]
    refused = CliRunner().invoke(app, ["run", str(kit / "agent.py"), "--out", str(tmp_path)])
    assert isinstance(refused.exception, UserError)


def test_check_never_writes_its_page_over_the_students_file(kit):
    done = qgrade("check", "agent.py", "--out", "agent.py", cwd=kit, status=2)
    assert "must end in .html" in done.stderr
