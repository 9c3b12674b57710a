"""The packages that a sandbox holds: some of the host's own, and the assignment's extras."""

import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from grader.errors import UserError
from grader.sandbox.failures import last_line

_NUMERICAL = ("numpy", "numba", "llvmlite")  # the guest itself needs these very versions
_GYMNASIUM = ("gymnasium", "cloudpickle", "farama_notifications", "typing_extensions")
LIBRARIES = (*_NUMERICAL, *_GYMNASIUM, "tqdm")


def libraries(extras: Sequence[str]) -> list[str]:
    """Return the host's libraries that a sandbox gets. An extra may replace those of students."""
    replaced = set(package_names(extras)).difference(_NUMERICAL)
    return [name for name in LIBRARIES if name not in replaced]


def requirements(extras: Sequence[str]) -> list[str]:
    from importlib.metadata import version

    for extra in extras:
        if not extra[:1].isalnum() or not extra.isprintable():
            raise UserError(f"{extra!r} is no package. Write a name, such as scipy or scipy==1.16.")
    return [*(f"{name}=={version(name)}" for name in libraries(extras)), *sorted(extras)]


def package_names(extras: Sequence[str]) -> list[str]:
    """Return the names in lower case and without versions: `SciPy>=1.11` gives `scipy`."""
    return [re.split(r"[^\w.-]", extra)[0].lower().replace("-", "_") for extra in extras]


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    home = os.environ.get("QGRADE_HOME")
    folder = (Path(home).resolve() if home else user_cache_path("qgrade")) / "sandbox"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class PipFailed(UserError):
    """A package could not be installed. The sandbox itself may still work."""


def pip(*arguments: str | Path) -> None:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-input"]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise PipFailed(f"pip could not get the assignment's packages: {last_line(done.stderr)}")


def installed_extras(extras: Sequence[str]) -> list[str]:
    """Install `extras` for a local sandbox on first use, and return the folders that hold them."""
    if not extras:
        return []
    from filelock import FileLock

    wanted = requirements(extras)
    folder = cache_folder() / f"packages-{digest(wanted, sysconfig.get_config_var('SOABI'))}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                pins = Path(scratch, "pins.txt")
                pins.write_text("\n".join(wanted[: len(_NUMERICAL)]))
                pip("install", "--target", Path(scratch, "new"), "--constraint", pins, *extras)
                Path(scratch, "new").rename(folder)
    return [str(folder)]
