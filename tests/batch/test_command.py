"""`qgrade batch` as a process: killed, doubled, and with the real grader."""

import json
import os
import signal
import subprocess

import pytest

from grader.batch.folder import OutputFolder
from tests.batch.processes import CHEAP, QGRADE, STANDIN, completed, logged, started
from tests.lms import importers
from tests.lms.classes import NAMESAKE, TAMSIN, ZOE, agent, download, gradebook
from tests.support.files import ALICE, ROOT, unpacked, zipped
from tests.support.waiting import eventually, is_running

pytestmark = pytest.mark.usefixtures("assignment")


@pytest.fixture
def folder(tmp_path):
    """The second half of the class waits for as long as STANDIN_HOLD exists."""
    (tmp_path / "hold").touch()
    files = {f"s{n}/agent.py": agent(n, "hold" if n >= 5 else "") for n in range(10)}
    return unpacked(files, tmp_path / "class")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_batch_leaves_no_worker_and_resumes_to_the_same_grades(folder, tmp_path, stop):
    out, log = OutputFolder(tmp_path / "out"), tmp_path / "log"
    command = ["batch", folder, "--jobs", "2", "--out"]
    with started(*command, out.root, STANDIN_LOG=log, STANDIN_HOLD=tmp_path / "hold") as batch:
        eventually(lambda: len(out.report_names()) == 5 and len(logged(log)) == 7)
        (os.killpg if stop == signal.SIGINT else os.kill)(batch.pid, stop)
        eventually(lambda: not any(is_running(pid) for pid, _ in logged(log)), 20)
        assert "Traceback" not in batch.communicate(timeout=20)[0]
    assert len(out.report_names()) == 5
    assert "graded 5 now" in completed(*command, out.root)
    completed(*command, tmp_path / "unbroken")
    assert (out.root / "grades.csv").read_bytes() == (
        tmp_path / "unbroken" / "grades.csv"
    ).read_bytes()


def test_two_batches_on_one_folder_take_turns(folder, tmp_path):
    command, log = ["batch", folder, "--json", "--out", folder / "out"], tmp_path / "log"
    with started(*command, STANDIN_LOG=log) as one, started(*command, STANDIN_LOG=log) as other:
        printed = [batch.communicate(timeout=120)[0] for batch in (one, other)]
    first, second = (json.loads(text[text.index("[\n") :]) for text in printed)  # after stderr's
    assert [line["mark"] for line in first] == list(range(10)) and first == second
    assert len(logged(log)) == 10


def test_progress_shows_in_a_log_and_keeps_out_of_the_json(folder, tmp_path):
    command = [*STANDIN, "batch", folder, "--json", "--out", tmp_path / "out"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert len(json.loads(done.stdout)) == 10
    assert "Grading: 1 of 10" in done.stderr and len(done.stderr.splitlines()) < 10


def test_a_failure_of_the_grader_shows_in_the_exit_code(tmp_path):
    folder = unpacked({"ann\x1b[2J.py": agent(1, "error")}, tmp_path / "class")
    output = completed("batch", folder, "--out", tmp_path / "out", status=1)
    assert "The sandbox was lost" in output and "\x1b" not in output


def test_a_gradebook_is_never_written_over(folder, tmp_path):
    book = tmp_path / "grades.csv"
    book.write_bytes(gradebook("canvas"))
    assert "itself" in completed("batch", folder, "--out", tmp_path, "--gradebook", book, status=2)
    assert book.read_bytes() == gradebook("canvas")


def test_a_real_class_from_download_to_gradebook(tmp_path):
    work = {TAMSIN: ALICE.encode(), NAMESAKE: b"class Agent(:", ZOE: b"class Agent: pass\n1 / 0"}
    (tmp_path / "d.zip").write_bytes(zipped(download("moodle", work)))
    (tmp_path / "g.csv").write_bytes(gradebook("moodle"))
    out, book = OutputFolder(tmp_path / "out"), ["--gradebook", tmp_path / "g.csv"]
    completed("batch", tmp_path / "d.zip", "--out", out.root, *book, *CHEAP, program=QGRADE)
    filled = out.root / "for-lms" / "gradebook.csv"
    assert importers.moodle(filled.read_bytes()) == {"4021": 10, "4022": 0, "4023": 0}
    assert (
        b"syntax-error" in (out.root / "grades.csv").read_bytes()
        and b"crash" in (out.root / "grades.csv").read_bytes()
    )
    (out.root / "overrides.toml").write_text(
        'students."Tamsin Vell_4022" = {mark = 50, reason = "a typo"}'
    )
    completed("export", "grades", out.root, *book, program=QGRADE)
    assert importers.moodle(filled.read_bytes())["4022"] == 5
