"""The working folder's limits. Each control is the same script under plain Python."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from grader.guest.supervisor import folder
from grader.sandbox.limits import Limits
from tests.sandbox.scripts import failure_of, run, start
from tests.support.grading import alice_with, graded_files
from tests.support.sandboxes import SANDBOXES, needs_native

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")

SMALL = Limits(memory_mb=640, folder_mb=20)
# Each is bounded, and then waits for long enough to be measured.
FLOODS = {
    "one large file": "open('big', 'wb').write(bytes(30 << 20))",
    "many large files": "for n in range(6): open(str(n), 'wb').write(bytes(5 << 20))",
    "deleted files that stay open": """
kept = [open(str(n), 'wb', 0) for n in range(6)]
for file in kept:
    os.remove(file.name)
    file.write(bytes(5 << 20))
""",
    "deleted files that stay mapped": """
import ctypes
mmap = ctypes.CDLL(None).mmap
for n in range(6):
    with open('file', 'w+b', 0) as file:
        file.write(bytes(5 << 20))
        mmap(0, 1, 1, 2, file.fileno(), 0)
    os.remove('file')
""",
    "a million small files": "for n in range(count): open(str(n), 'w').close()",
    "deeply nested folders": "for n in range(6000): os.mkdir('d'); os.chdir('d')",
}


def script(what):
    return f"import os, time\n{FLOODS[what]}\ntime.sleep(pause)"


@pytest.mark.parametrize("what", FLOODS)
def test_the_flood_works_without_a_sandbox(what):
    scratch = tempfile.mkdtemp()
    code = f"count, pause = {2 * folder.MOST_ENTRIES}, 0\n{script(what)}"
    status = subprocess.run([sys.executable, "-c", code], cwd=scratch).returncode
    folder.delete(scratch)
    assert (status, Path(scratch).exists()) == (0, False)


@pytest.mark.parametrize("name", SANDBOXES)
@pytest.mark.parametrize("what", FLOODS)
def test_a_flood_is_stopped_and_is_a_reason_to_hold_the_mark(what, name):
    with start(name, limits=SMALL) as guest:
        path = run(guest, "import os\nresult = os.getcwd()")
        assert failure_of(guest, script(what), count=10**6, pause=5).code == "crash"
    assert (guest.incidents, Path(path).exists()) == ({"refused"}, False)


@pytest.mark.parametrize("name", SANDBOXES)
def test_ordinary_uses_of_files_work(name):
    code = """
        import logging, os, pathlib, pickle, shutil, tempfile
        import numpy as np
        os.makedirs("out/tables")
        np.savez("out/tables/q.npz", q=np.eye(2))
        shutil.copy("out/tables/q.npz", "copy.npz")
        os.replace("copy.npz", "out/q.npz")
        logging.FileHandler("run.log").close()
        pathlib.Path("done").touch()
        open(os.devnull, "w").write("nothing")
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile(dir=scratch) as file:
            pickle.dump(1, file)
        shutil.rmtree("out/tables")
        result = [sorted(os.listdir()), np.load("out/q.npz")["q"].sum()]
    """
    with start(name) as guest:
        assert run(guest, code) == [["done", "out", "run.log"], 2]


@pytest.mark.parametrize("name", SANDBOXES)
def test_a_guest_cannot_read_another_guests_folder(name):
    with start(name) as one, start(name) as other:
        path = run(one, "import os\nopen('left', 'w')\nresult = os.path.abspath('left')")
        assert run(one, "result = open(path).read()", path=path) == ""
        assert failure_of(other, "open(path)", path=path).code == "crash"


@pytest.mark.parametrize("name", SANDBOXES)
def test_no_file_is_left_for_the_next_run(name, assignment, tmp_path, monkeypatch):
    leave = "open('left', 'x'); assert open('notes.txt').read() == 'a'; open('notes.txt', 'a').write('b')"  # noqa: E501
    source = alice_with("self.rng = rng", f"self.rng = rng; {leave}")
    report = graded_files({"agent.py": source, "notes.txt": "a"}, assignment, name, plan="quick")
    assert (report.score, report.findings) == (100, [])

    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("a")
    exec(source, names := {})
    names["Agent"](2, 2, 0.9, None)
    with pytest.raises(FileExistsError):
        names["Agent"](2, 2, 0.9, None)


@needs_native
def test_the_folder_is_its_owners_alone():
    with start("native") as guest:
        assert os.stat(run(guest, "import os\nresult = os.getcwd()")).st_mode & 0o077 == 0  # noqa: PTH116
