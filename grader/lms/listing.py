"""List the files of a zipped or unpacked download, without reading them."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from grader.errors import UserError
from grader.intake.archive import MB, Budget, FileList, Member, list_zip, safe_path
from grader.intake.limits import DATA_FILE_BYTES, FILES, FOLDER_DEPTH, UPLOAD_BYTES
from grader.intake.names import is_clutter, module_name
from grader.intake.wanted import Wanted
from grader.lms.names import composed

MAX_FILES = 500_000
MAX_BYTES = 20_000 * MB
LARGEST_SEARCHED = 20 * MB
_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".tar.gz", ".tgz")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


def list_download(path: Path, stack: ExitStack, without: Path | None = None) -> FileList:
    """List a zip or folder. `stack` keeps a zip open, and `without` is a folder to skip."""
    budget = Budget(MAX_FILES, 4 * MAX_BYTES)  # a file is read a few times
    listing = FileList([], [])
    try:
        if path.is_dir():
            skip = without.resolve() if without else None
            listing.members.extend(_walk(path.resolve(), "", budget, listing.ignored, skip))
        elif path.is_file():
            listing = list_zip(stack.enter_context(path.open("rb")), path.name, budget)
        else:
            raise UserError(f"There is no folder or zip {path}.")
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    paths = _readable_paths([member.path for member in listing.members])
    members = [
        replace(member, path=paths[member.path])
        for member in listing.members
        if not any(map(is_clutter, member.path.split("/")))
        and member.path.rpartition("/")[2].lower() not in _SYSTEM_FILES
    ]
    if sum(member.size for member in members) > MAX_BYTES:
        raise UserError(f"{path.name} holds more than {MAX_BYTES // MB:,} MB.")
    return FileList(sorted(members, key=lambda member: member.path), sorted(listing.ignored))


def list_submission(path: Path, without: Path) -> FileList:
    """List one student's file or folder. Links inside the folder are not followed."""
    try:
        if path.is_file():
            name = safe_path(path.name) or "file"
            return FileList([Member(name, path.stat().st_size, path.read_bytes)], [])
        if not path.is_dir():
            raise UserError(f"There is no file or folder {path}.")
        ignored: list[str] = []
        found = list(_walk(path.resolve(), "_/", Budget(FILES, 0), ignored, without.resolve()))
    except OSError as error:
        raise UserError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    members = [replace(member, path=member.path[2:]) for member in found]
    return FileList(members, [name[2:] for name in ignored if name[2:]])


def may_hold_code(name: str) -> bool:
    return module_name(name) is not None or name.lower().endswith(".zip")


def may_be_submission(name: str) -> bool:
    """Return whether a file may hold code, even in an archive that qgrade cannot open."""
    return may_hold_code(name) or name.lower().endswith(_OTHER_ARCHIVES)


def may_hold_agent(name: str, member: Member, wanted: Wanted) -> bool:
    """Guess, without parsing, whether a file defines what the assignment asks for."""
    if not may_hold_code(name):
        return False
    if wanted.is_its_name(name) or member.size > LARGEST_SEARCHED:
        return True
    names = "|".join(map(re.escape, wanted.names))
    line_start = r'(?:^|"|\\n)[ \t]*'  # also inside a notebook's JSON
    definition = rf"(?:class|def|as)[ \t]+(?:{names})\b|{line_start}(?:{names}) *="
    try:
        if name.lower().endswith(".zip"):
            inside = list_zip(io.BytesIO(member.read()), name, Budget(FILES, UPLOAD_BYTES)).members
            return any(may_hold_code(each.path) for each in inside)
        return re.search(definition.encode(), member.read(), re.MULTILINE) is not None
    except (UserError, OSError):  # the error is reported when the submission is read
        return True


def is_large(name: str, size: int) -> bool:
    """Return whether grading ignores this file's content, as it does a video's."""
    return size > DATA_FILE_BYTES and not may_hold_code(name)


def _walk(
    folder: Path, prefix: str, budget: Budget, ignored: list[str], skip: Path | None
) -> Iterator[Member]:
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not is_clutter(entry.name) and Path(entry) != skip]
    budget.count(len(entries))
    if not entries and prefix.count("/") == 1:
        ignored.append(prefix)
    for entry in entries:
        path = safe_path(prefix + entry.name)
        # A link at the top is the instructor's. One further down is a student's.
        if path is None or (prefix and entry.is_symlink()) or path.count("/") > 2 * FOLDER_DEPTH:
            ignored.append(prefix + entry.name)
        elif entry.is_dir():
            yield from _walk(Path(entry), f"{path}/", budget, ignored, skip)
        elif entry.is_file():
            yield Member(path, entry.stat().st_size, Path(entry).read_bytes)
        else:
            ignored.append(path)


def _readable_paths(paths: list[str]) -> dict[str, str]:
    """Map each path to one with composed accents, unless that would merge two files or folders."""
    decoded = {path: _decoded(path) for path in paths}
    tops = {path.partition("/")[0] for path in decoded.values()}
    spellings = Counter(map(composed, {*tops, *decoded.values()}))
    return {
        raw: path
        if spellings[composed(path.partition("/")[0])] > 1 or spellings[composed(path)] > 1
        else composed(path)
        for raw, path in decoded.items()
    }


def _decoded(path: str) -> str:
    """Fix a name that macOS zipped as UTF-8 without setting the flag that says so."""
    with suppress(UnicodeError):
        return path.encode("cp437").decode()
    return path
