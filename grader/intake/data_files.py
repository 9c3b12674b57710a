"""The files that are laid beside a submission's source in its working folder."""

import posixpath
from collections.abc import Collection
from contextlib import suppress

from grader.intake import limits
from grader.intake.archive import ArchiveError
from grader.intake.upload import Upload

# Written work, pictures and packed code: no graded code reads these.
_LEFT_OUT = {
    ".pdf", ".doc", ".docx", ".odt", ".pptx", ".html", ".md", ".ipynb",
    ".png", ".jpg", ".jpeg", ".gif", ".svg", ".mp4", ".pyc", ".whl", ".egg",
}  # fmt: skip


def data_files(upload: Upload, prefix: str, taken: Collection[str]) -> dict[str, bytes]:
    """Read the small files whose paths start with `prefix`, nearest first, up to the limits."""
    members = [
        member
        for path, member in upload.files.items()
        if path.startswith(prefix) and path not in taken
        if member.size <= limits.DATA_FILE_BYTES
        if posixpath.splitext(path)[1].lower() not in _LEFT_OUT
    ]
    members.sort(key=lambda member: (member.path.count("/"), member.size))
    files, total = {}, 0
    for member in members[: limits.DATA_FILES]:
        if total + member.size <= limits.DATA_BYTES:
            total += member.size
            with suppress(ArchiveError):  # code that needs it then fails, and is held for review
                files[member.path.removeprefix(prefix)] = member.read()
    return files
