"""Running the `qgrade` command, in a process of its own or in the test's."""

import io
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

from grader.cli.app import main


def qgrade(*arguments, cwd, status=0, bin_folder=Path(sys.executable).parent):
    """Run the installed command."""
    command = [bin_folder / "qgrade", *arguments]
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=900
    )
    return _checked(done, status)


def qgrade_in_process(*arguments, cwd, status=0):
    """Run the command's `main` in this process, which saves loading Numba and the rest again.

    Use `qgrade` where the command's imports, environment or streams matter.
    """
    command = ["qgrade", *map(str, arguments)]
    with (
        chdir(cwd),
        patch.object(sys, "argv", command),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as stop,
    ):
        main()
    done = subprocess.CompletedProcess(command, stop.value.code, out.getvalue(), err.getvalue())
    return _checked(done, status)


def _checked(done, status):
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done
