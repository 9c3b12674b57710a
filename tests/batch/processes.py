"""Running the command as a user does, and watching what it starts."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
QGRADE = [sys.executable, "-c", "from grader.cli.app import main; main()"]
STANDIN = [sys.executable, "-m", "tests.batch.standin"]
CHEAP = ["--quick", "--sandbox", "native"]


@contextmanager
def started(*arguments, program=STANDIN, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | {k: str(v) for k, v in variables.items()}
    with subprocess.Popen(
        [*program, *map(str, arguments)],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def completed(*arguments, status=0, **options):
    with started(*arguments, **options) as process:
        output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    return output


def eventually(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.02)
    return value


def logged(log):
    """The process and the submission of each call of the stand-in grader."""
    lines = log.read_text().splitlines() if log.exists() else []
    return [(int(pid), name) for pid, name in (line.split(" ", 1) for line in lines)]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
