import errno
import json
import os
import shutil
import site
import subprocess
import sys
import venv

import pytest
from typer.testing import CliRunner

from grader.cli.app import app
from grader.files import write_atomically
from grader.sandbox.failures import SandboxError
from grader.sandbox.guest import Guest
from tests.support.command import qgrade
from tests.support.files import ROOT
from tests.support.sandboxes import SANDBOXES, needs_native

ALICE = ROOT / "submissions" / "alice"


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_alice_gets_100_from_the_whole_protocol(sandbox, tmp_path):
    report = json.loads(qgrade("run", ALICE, "--json", "--sandbox", sandbox, cwd=tmp_path).stdout)
    assert json.loads((tmp_path / "reports" / "alice.json").read_text()) == report
    summary = [report[key] for key in ("score", "engine", "plan", "sandbox")]
    assert summary == [100, "compiled", "full", sandbox]
    sets = report["task1"]["sets"]
    assert [(found["runs"], found["played"]) for found in sets] == [(10, "fully")] * 8
    functional = [found["functional"] for found in sets]
    assert functional[:6] + functional[7:] == [0, 0, 0, 0, 0, 10, 10]
    assert (sets[0]["loop"], sets[5]["path"][-1]) == ([1, 2, 1], 100)


def test_a_missing_path_is_a_plain_error(tmp_path):
    assert "nowhere" in qgrade("run", "nowhere", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        ("run", ALICE, "--out"),
        ("export", "starter", "--out"),
        ("export", "gradescope", "--out"),
        ("init",),
    ],
)
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(command, tmp_path):
    (tmp_path / "file").touch()
    refused = qgrade(*command, "file/out", cwd=tmp_path, status=2)
    assert (refused.stdout, "Cannot write to file" in refused.stderr) == ("", True)


def test_the_report_is_saved_though_nobody_reads_the_summary(tmp_path, monkeypatch):
    def closed(_):
        raise BrokenPipeError

    monkeypatch.setattr("grader.report.terminal.print_report", closed)
    (tmp_path / "bob.py").write_text("class Agent(")
    CliRunner().invoke(app, ["run", str(tmp_path / "bob.py"), "--out", str(tmp_path)])
    assert json.loads((tmp_path / "bob.json").read_text())["score"] == 0


def test_a_syntax_error_is_a_mark_of_zero(tmp_path):
    (tmp_path / "bob.py").write_text("class Agent:\n    def act(self\n")
    shown = qgrade("run", "bob.py", cwd=tmp_path).stdout
    assert "0 / 100" in shown
    assert "syntax-error" in shown


@needs_native
def test_a_grader_error_is_no_zero_and_replaces_no_good_report(tmp_path, monkeypatch):
    arguments = [
        "run",
        str(ROOT / "submissions/crash"),
        "--json",
        "--sandbox",
        "native",
        "--out",
        str(tmp_path),
    ]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    good = (tmp_path / "crash.json").read_text()

    def lost(*_, **__):
        raise SandboxError("The engine was lost.")

    monkeypatch.setattr(Guest, "ask", lost)
    result = CliRunner().invoke(app, arguments)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["status"], report["score"]) == (1, "grader-error", None)
    assert (tmp_path / "crash.json").read_text() == good


def test_help_loads_no_heavy_library():
    script = "import sys, grader.cli.app; print({'numpy', 'pydantic', 'docker'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_numba_is_not_loaded_before_a_grading_starts():
    script = "import sys, grader.batch.grading; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@needs_native
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_it_works_installed_outside_the_checkout(tmp_path):
    """pip builds a wheel from the git URL. The libraries are borrowed, to spare a download."""
    environment = tmp_path / "venv"
    venv.create(environment)
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    install = ["install", "-q", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    python = environment / "bin" / "python"
    subprocess.run(
        [python, "-m", "pip", *install, f"git+{ROOT.as_uri()}"], check=True, cwd=tmp_path
    )
    where = [python, "-c", "import grader; print(grader.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(packages))

    shutil.copytree(ALICE, tmp_path / "alice")
    arguments = ("run", "alice", "--json", "--quick", "--sandbox", "native")
    report = json.loads(qgrade(*arguments, cwd=tmp_path, bin_folder=python.parent).stdout)
    assert (report["score"], report["engine"]) == (100, "compiled")


def test_a_full_disk_leaves_the_old_file_whole_and_no_other(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "alice.json", "good")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "alice.json", "half")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["good"]
