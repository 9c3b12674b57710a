"""Reads zips in memory, within limits. Nothing here writes to the disk."""

import re
import stat
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO

from grader.errors import UserError

MB = 1_000_000
_ENTRY_MARK = b"PK\x01\x02"
_ENCRYPTED = 0x1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


class ArchiveError(UserError):
    """A damaged archive, or one past a limit."""


@dataclass
class Budget:
    """How much may be listed and unpacked. Nested archives share one budget."""

    max_files: int
    max_bytes: int
    files: int = 0
    unpacked: int = 0

    def count(self, files: int) -> None:
        self.files += files
        if self.files > self.max_files:
            raise ArchiveError(f"There are more than {self.max_files:,} files and folders.")

    def spend(self, size: int) -> None:
        self.unpacked += size
        if self.unpacked > self.max_bytes:
            raise ArchiveError(f"The files unpack to more than {self.max_bytes // MB:,} MB.")


@dataclass(frozen=True)
class Member:
    """A regular file. Its bytes are unpacked, and charged to the budget, only by `read`."""

    path: str  # relative, with "/"
    size: int
    read: Callable[[], bytes]


@dataclass(frozen=True)
class FileList:
    members: list[Member]
    ignored: list[str]  # links, and paths that lead out of the archive


def safe_path(name: str) -> str | None:
    """Return `name` as a plain relative path, or None if it is absolute or contains `..`."""
    name = name.replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or re.match("/|[A-Za-z]:/", name):
        return None
    return "".join(c if c.isprintable() else "_" for c in "/".join(parts))


def list_zip(file: IO[bytes], label: str, budget: Budget) -> FileList:
    """List a zip. `file` must stay open while its members are read. `label` is for messages."""
    # zipfile builds its whole index at once, whatever count the archive declares.
    file.seek(0)
    for block in iter(partial(file.read, MB), b""):
        budget.count(block.count(_ENTRY_MARK))
    try:
        archive = zipfile.ZipFile(file)
    except (*_DAMAGE, OSError):
        raise ArchiveError(f"{label} is damaged, or is not a zip archive.") from None
    listing = FileList([], [])
    for info in archive.infolist():
        if info.filename.endswith(("/", "\\")):
            continue
        path = safe_path(info.filename)
        if path is None or stat.S_ISLNK(info.external_attr >> 16):
            listing.ignored.append(info.filename)
        else:
            read = partial(_unpack, archive, info, f"{path} in {label}", budget)
            listing.members.append(Member(path, info.file_size, read))
    return listing


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo, label: str, budget: Budget) -> bytes:
    if info.flag_bits & _ENCRYPTED:
        raise ArchiveError(f"{label} is protected by a password.")
    # zipfile puts no bound on the output of the other methods.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ArchiveError(f"{label} is compressed by a method other than Deflate.")
    budget.spend(max(info.file_size, info.compress_size))
    try:
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except (*_DAMAGE, OSError):
        raise ArchiveError(f"{label} is damaged.") from None
