"""A student's files as they were handed in, for the person who marks them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from grader.errors import UserError
from grader.intake.archive import MB, Budget, Member, list_zip
from grader.intake.limits import FILES, UPLOAD_BYTES
from grader.intake.names import is_clutter
from grader.service.desk import Desk
from grader.service.uploads import Upload

LARGEST_ZIP_OPENED = 50 * MB
# Any other is only downloaded: a student's HTML or SVG would run with the instructor's access.
SHOWN_TYPES = {
    "pdf": "application/pdf",
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    **dict.fromkeys(("txt", "md", "py"), "text/plain; charset=utf-8"),
}


@contextmanager
def handed_in(desk: Desk, upload: Upload, name: str) -> Iterator[dict[str, Member]]:
    """By path, with what is in each zip too. Reports come first, and code last."""
    with desk.files(upload, name) as files:
        members = [replace(member, path=path) for path, member in files.items()]
        budget = Budget(FILES, UPLOAD_BYTES)
        members += [inner for member in members for inner in _inside(member, budget)]
        members.sort(key=lambda m: (_suffix(m.path) != "pdf", _suffix(m.path) == "py", m.path))
        yield {member.path: member for member in members}


def shown_type(path: str) -> str | None:
    return SHOWN_TYPES.get(_suffix(path))


def _inside(member: Member, budget: Budget) -> list[Member]:
    if _suffix(member.path) == "zip" and member.size <= LARGEST_ZIP_OPENED:
        with suppress(UserError):  # a damaged zip can still be downloaded
            budget.spend(member.size)
            inner = list_zip(io.BytesIO(member.read()), member.path, budget).members
            kept = (each for each in inner if not any(map(is_clutter, each.path.split("/"))))
            return [replace(each, path=f"{member.path}/{each.path}") for each in kept]
    return []


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()
