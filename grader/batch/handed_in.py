"""Copies of what students handed in, for the person who marks their reports by hand."""

import hashlib
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from grader.batch.record import Record, Student
from grader.batch.store import Store
from grader.errors import UserError
from grader.files import write_atomically
from grader.intake.archive import MB, Budget, Member, list_zip
from grader.intake.limits import UPLOAD_BYTES
from grader.lms.listing import MAX_FILES

LARGEST_KEPT = 50 * MB


def keep_files(store: Store, files: dict[str, Member]) -> str:
    """Returns the name of their zip, which is its hash. A file that is left out leaves a note."""
    packed, room = io.BytesIO(), UPLOAD_BYTES
    with zipfile.ZipFile(packed, "w") as archive:
        for path, file in sorted(files.items(), key=lambda item: (item[1].size, item[0])):
            try:
                if file.size > min(LARGEST_KEPT, room):
                    raise UserError(f"it has {file.size:,} bytes")
                archive.writestr(zipfile.ZipInfo(_in_unicode(path)), file.read())
                room -= file.size
            except ConnectionError:  # the LMS is gone, for everyone after this student too
                raise
            except (UserError, OSError) as error:
                note = _in_unicode(f"Open this file in the LMS. qgrade has no copy: {error}")
                archive.writestr(zipfile.ZipInfo(f"{_in_unicode(path)} (no copy).txt"), note)
    name = hashlib.sha256(packed.getvalue()).hexdigest()
    if not (place := store.handed_in / name).exists():
        write_atomically(place, packed.getvalue())
    return name


def drop_earlier_files(store: Store, record: Record) -> None:
    present = {student.kept_files for student in record.students}
    for path in store.handed_in.glob("[!.]*"):
        if path.name not in present:
            path.unlink()


@contextmanager
def kept_files(store: Store, student: Student | None) -> Iterator[dict[str, Member]]:
    if student is None or not (path := store.handed_in / student.kept_files).is_file():
        yield {}
        return
    with path.open("rb") as file:
        listing = list_zip(file, student.name, Budget(MAX_FILES, 2 * UPLOAD_BYTES))
        yield {member.path: member for member in listing.members}


def _in_unicode(text: str) -> str:
    """A name on a disk may be any bytes."""
    return text.encode(errors="replace").decode()
