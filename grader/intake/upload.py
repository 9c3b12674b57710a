"""Lists what was handed in, looking into folders and zips and passing over clutter."""

import io
import os
import posixpath
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import IO

from grader.intake import limits
from grader.intake.archive import MB, ArchiveError, Budget, Member, list_zip, safe_path
from grader.intake.limits import TRIM, CannotRead
from grader.intake.names import is_clutter, listed, shown

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
# Written work, pictures and packed code: no graded code reads these.
_NOT_DATA = {
    ".pdf", ".doc", ".docx", ".odt", ".pptx", ".html", ".md", ".ipynb",
    ".png", ".jpg", ".jpeg", ".gif", ".svg", ".mp4", ".pyc", ".whl", ".egg",
}  # fmt: skip


class Upload(ExitStack):
    """Files by relative path, read only on demand. A zip is listed as a folder of the same name."""

    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, Member] = {}
        self.zips: list[Member] = []  # not opened yet
        self._opened: list[str] = []
        self._ignored: list[str] = []
        self._budget = Budget(limits.FILES, limits.UPLOAD_BYTES)

    @property
    def notes(self) -> list[str]:
        """Return notes on the zips that were opened and the links that were ignored."""
        notes = [f"Unpacked {listed(self._opened)}."] if self._opened else []
        if self._ignored:
            notes.append(f"Ignored links and paths that lead outside: {listed(self._ignored)}.")
        return notes

    def add_path(self, path: Path) -> None:
        if path.is_dir():
            self._add(self._walk(path, ""))
            return
        member = self._on_disk(path, safe_path(path.name) or "file")
        if member.path.lower().endswith(".zip"):
            self._open(member, self.enter_context(path.open("rb")))
        else:
            self.files[member.path] = member

    def add_bytes(self, files: Mapping[str, bytes | Member]) -> None:
        self._budget.count(len(files))
        members = []
        for name, content in files.items():
            if not (path := safe_path(name)):
                self._ignored.append(name)
            elif isinstance(content, Member):
                members.append(Member(path, content.size, content.read))
            else:
                members.append(Member(path, len(content), partial(bytes, content)))
        self._add(members)

    def open_zips(self) -> None:
        """Unpack one more level of zips."""
        waiting, self.zips = self.zips, []
        for member in waiting:
            self._open(member, None)

    def _open(self, member: Member, file: IO[bytes] | None) -> None:
        if member.path.lower().count(".zip/") >= limits.ZIP_DEPTH:
            raise CannotRead(f"Zips are nested more than {limits.ZIP_DEPTH} deep.", TRIM)
        if len(self._opened) >= limits.ZIPS:
            raise CannotRead(f"There are more than {limits.ZIPS} zips.", TRIM)
        check_size(member, limits.UPLOAD_BYTES)
        listing = list_zip(file or io.BytesIO(member.read()), shown(member.path), self._budget)
        self._opened.append(member.path)
        self._ignored += listing.ignored
        self._add(Member(f"{member.path}/{m.path}", m.size, m.read) for m in listing.members)

    def _add(self, members: Iterable[Member]) -> None:
        found = sorted(members, key=lambda member: member.path)
        environments = {
            member.path.partition(f"/{mark}")[0]
            for member in found
            for mark in _ENVIRONMENT_MARKS
            if f"/{mark}" in member.path
        }
        for member in found:
            parts = member.path.split("/")
            if any(map(is_clutter, parts)):
                continue
            _check_depth(member.path)
            # Some students work inside their environment's folder, so its own files count.
            if any("/".join(parts[:n]) in environments for n in range(1, len(parts) - 1)):
                continue
            if member.path.lower().endswith(".zip"):
                self.zips.append(member)
            else:
                self.files[member.path] = member

    def _walk(self, folder: Path, prefix: str) -> Iterable[Member]:
        _check_depth(prefix)
        with os.scandir(folder) as entries:
            for entry in entries:
                self._budget.count(1)
                path = safe_path(posixpath.join(prefix, entry.name))
                if is_clutter(entry.name):
                    continue
                if path is None or entry.is_symlink():
                    self._ignored.append(posixpath.join(prefix, entry.name))
                elif entry.is_dir():
                    yield from self._walk(Path(entry), path)
                elif entry.is_file():
                    yield self._on_disk(Path(entry), path)

    def _on_disk(self, file: Path, path: str) -> Member:
        size = file.stat().st_size

        def read() -> bytes:
            self._budget.spend(size)
            with file.open("rb") as stream:
                return stream.read(size)

        return Member(path, size, read)


def data_files(upload: Upload, prefix: str, taken: Collection[str]) -> dict[str, bytes]:
    """Read the small files whose paths start with `prefix`, nearest first, up to the limits."""
    members = [
        member
        for path, member in upload.files.items()
        if path.startswith(prefix) and path not in taken
        if member.size <= limits.DATA_FILE_BYTES
        if posixpath.splitext(path)[1].lower() not in _NOT_DATA
    ]
    members.sort(key=lambda member: (member.path.count("/"), member.size))
    files, total = {}, 0
    for member in members[: limits.DATA_FILES]:
        if total + member.size <= limits.DATA_BYTES:
            total += member.size
            with suppress(ArchiveError):  # code that needs it then fails, and is held for review
                files[member.path.removeprefix(prefix)] = member.read()
    return files


def check_size(member: Member, limit: int) -> None:
    if member.size > limit:
        raise CannotRead(
            f"{shown(member.path)} is larger than the limit of {limit / MB:g} MB.", TRIM
        )


def _check_depth(path: str) -> None:
    if path.count("/") > limits.FOLDER_DEPTH:
        raise CannotRead(f"Folders are nested more than {limits.FOLDER_DEPTH} deep.", TRIM)
