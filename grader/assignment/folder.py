"""An assignment's folder.

assignment.toml   the settings
task1.csv         the public matrix; without it, the world's own rewards or generated ones
hidden/           the instructor's Task 2 matrices; without it, three generated worlds
matrices.txt      which of those two the assignment has had, so that a lost one is noticed
adapter.py        for another course's starter code
support/          the course's own modules and data files, for the sandbox
tests/            the instructor's pytest files, with hidden ones in tests/hidden/
secret            seeds every run and every generated world
generated/        calibrations, generated worlds and Gymnasium's table, each named after its inputs
"""

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from grader.errors import UserError
from grader.files import write_atomically
from grader.settings.reading import SETTINGS_FILE

PUBLIC_FILE, HIDDEN_FOLDER, SECRET_FILE, GENERATED = "task1.csv", "hidden", "secret", "generated"
MATRIX_LIST = "matrices.txt"
ADAPTER_FILE, SUPPORT_FOLDER, TESTS_FOLDER = "adapter.py", "support", "tests"
OWN_ENTRIES = (
    SETTINGS_FILE, PUBLIC_FILE, HIDDEN_FOLDER, MATRIX_LIST, SECRET_FILE, GENERATED,
    ADAPTER_FILE, SUPPORT_FOLDER, TESTS_FOLDER,
)  # fmt: skip
MOST_HIDDEN_MATRICES = 20


def hidden_files(folder: Path) -> list[Path]:
    """Return the paths of the instructor's Task 2 matrices."""
    files = sorted((folder / HIDDEN_FOLDER).glob("[!.~]*"))
    if len(files) > MOST_HIDDEN_MATRICES or len({path.stem for path in files}) < len(files):
        raise UserError(
            f"{folder / HIDDEN_FOLDER} may hold up to {MOST_HIDDEN_MATRICES} matrices, with names "
            "that differ in more than their ending."
        )
    return files


def require_own_matrices(folder: Path, known_as: Path | None = None) -> None:
    """Raise UserError if a matrix has gone, since a generated one would replace it in silence."""
    listing, shown = folder / MATRIX_LIST, known_as or folder
    present = [f"{HIDDEN_FOLDER}/{path.name}" for path in hidden_files(folder)]
    if listing.exists():
        listed = list(filter(None, map(str.strip, listing.read_text("utf-8-sig").splitlines())))
    else:
        # Without a list, calibrated hidden worlds that were never generated tell of own ones.
        stored = {path.name.partition("-")[0] for path in (folder / GENERATED).glob("*.json")}
        had_own = "task2" in stored and "matrices" not in stored
        listed = [f"{HIDDEN_FOLDER}/"] if had_own and not present else []
    present += [PUBLIC_FILE] if (folder / PUBLIC_FILE).exists() else []
    missing = [name for name in listed if not any(each.startswith(name) for each in present)]
    if (entries := sorted({*present, *missing})) != listed:
        with suppress(OSError):  # a folder that cannot be changed loses nothing either
            write_atomically(listing, "".join(f"{name}\n" for name in entries))
    if missing:
        raise UserError(
            f"{shown / missing[0]} is missing, and marks depend on it. Restore it. To grade "
            f"without it from now on, remove its line from {shown / MATRIX_LIST}."
        )


def copy_entries(source: Path, target: Path, names: Iterable[str]) -> None:
    """Copy the named files and folders, skipping any that do not exist."""
    for path in (source / name for name in names):
        if path.is_dir():
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(path, target / path.name, ignore=ignore, dirs_exist_ok=True)
        elif path.exists():
            shutil.copy(path, target)


def files_below(folder: Path, most_files: int, most_bytes: int) -> dict[str, bytes]:
    """Read an instructor's files by relative path, leaving out hidden ones and Python's caches."""
    paths, size = {}, 0
    for path in folder.rglob("*"):
        inside = path.relative_to(folder)
        if path.is_file() and not any(n.startswith((".", "__pycache__")) for n in inside.parts):
            paths[inside.as_posix()] = path
            size += path.stat().st_size
        if len(paths) > most_files or size > most_bytes:
            raise UserError(f"{folder} may hold {most_files:,} files and {most_bytes:,} bytes.")
    return {name: paths[name].read_bytes() for name in sorted(paths, key=paths.__getitem__)}


def read_secret(folder: Path) -> bytes:
    path = folder / SECRET_FILE
    if not path.is_file() or not (secret := path.read_bytes().strip()):
        raise UserError(
            f"{path} is missing or empty. Restore it, since marks depend on it, or remove it and "
            f"make a new one with `qgrade init {folder}`. A student's kit has none: use "
            "`qgrade check` there."
        )
    return secret


def make_private(folder: Path, ignored: str) -> None:
    """Create a folder that only its owner can read, with a secret and a .gitignore."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(folder):
        if not (folder / SECRET_FILE).exists():
            write_atomically(folder / SECRET_FILE, secrets.token_hex(32) + "\n")
        ignore = folder / ".gitignore"
        lines = ignore.read_text(encoding="utf-8").splitlines() if ignore.exists() else []
        write_atomically(ignore, "\n".join(dict.fromkeys(lines + ignored.split())) + "\n")


def builtin_folder() -> Path:
    """Return the folder of the built-in assignment, and create it on first use."""
    import platformdirs

    folder = Path(os.environ.get("QGRADE_HOME") or platformdirs.user_data_dir("qgrade")) / "builtin"
    if not (folder / SETTINGS_FILE).exists():
        make_private(folder, "*")
        write_atomically(folder / SETTINGS_FILE, "version = 1\n")
    return folder


def locked(folder: Path) -> AbstractContextManager[Any]:
    """Return a lock that keeps other processes from changing the folder."""
    from filelock import FileLock

    return FileLock(folder / ".lock")
