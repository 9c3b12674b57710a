"""Running the command as a user does, and watching what it starts."""

import os
import subprocess
import sys
from contextlib import contextmanager

from tests.support.files import ROOT

QGRADE = [sys.executable, "-m", "grader"]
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


def logged(log):
    """The process and the submission of each call of the stand-in grader."""
    lines = log.read_text().splitlines() if log.exists() else []
    return [(int(pid), name) for pid, name in (line.split(" ", 1) for line in lines)]


@contextmanager
def cluster(folder, workers=2, **options):
    import distributed  # slow, and few tests need it

    with distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=folder / "dask",
        silence_logs=100,
        **options,
    ) as local:
        yield local.scheduler_address
