import subprocess
import sys
from pathlib import Path


def qgrade(*arguments, cwd, status=0, bin_folder=Path(sys.executable).parent):
    """Runs the installed command."""
    command = [bin_folder / "qgrade", *arguments]
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done
