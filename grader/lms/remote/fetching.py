"""An assignment in a running LMS -> a download, whose files are fetched once and then kept."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from grader.errors import UserError
from grader.files import write_atomically
from grader.intake.archive import Member, safe_path
from grader.intake.names import is_clutter
from grader.intake.wanted import Wanted
from grader.lms.download import Download, with_file_names
from grader.lms.folder import Work
from grader.lms.listing import may_hold_code
from grader.lms.names import composed
from grader.lms.registry import SYSTEMS
from grader.lms.remote.interface import Remote, RemoteFile
from grader.lms.system import TWO_FILES, Handin


@contextmanager
def fetch_download(
    remote: Remote, wanted: Wanted, cache: Path, deadline: datetime | None
) -> Iterator[Download]:
    """No file is fetched until it is read. Afterwards, `cache` holds only the present ones."""
    classroom = remote.classroom(deadline)
    if not classroom.work:
        raise UserError(f"Nobody has handed in {remote.title!r} yet.")
    yield Download(
        SYSTEMS[remote.system],
        with_file_names([_work(remote, wanted, cache, *each) for each in classroom.work]),
        classroom.strays,
        title=remote.title,
        address=remote.address,
        absent=classroom.absent,
    )
    present = {_place(remote, cache, file) for _, files in classroom.work for file in files}
    for path in set(cache.glob("[!.]*")) - present:
        path.unlink(missing_ok=True)


def _work(
    remote: Remote, wanted: Wanted, cache: Path, handin: Handin, files: list[RemoteFile]
) -> Work:
    members: dict[str, Member] = {}
    paths = SYSTEMS[remote.system].own_names([file.path for file in files], wanted)
    for path, file in zip(paths, files, strict=True):
        name = composed(safe_path(path) or path.replace("\\", "/").rpartition("/")[2])
        if not name or any(map(is_clutter, name.split("/"))):
            continue
        if name in members and may_hold_code(name):
            handin = replace(handin, doubt=TWO_FILES.format(name))
        members[name] = Member(name, file.size, partial(_read, remote, cache, file))
    return handin, members


def _read(remote: Remote, cache: Path, file: RemoteFile) -> bytes:
    place = _place(remote, cache, file)
    if not place.exists():
        write_atomically(place, remote.download(file))
    return place.read_bytes()


def _place(remote: Remote, cache: Path, file: RemoteFile) -> Path:
    return cache / hashlib.sha256(f"{remote.address} {file.version}".encode()).hexdigest()
