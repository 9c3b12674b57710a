"""Open the class records that a service shows, and let requests change them one at a time."""

import shlex
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field

from grader.batch.exports.export import WITH_MARKS, Exports, Line
from grader.batch.record import ClassRecord
from grader.batch.storage.state import Fields
from grader.errors import UserError
from grader.service.uploads import Upload

STILL_GRADING = "The upload is still being graded."
IN_USE = "Not saved: a batch or a push is using this folder. Save again when it has ended."


@dataclass
class Conflict(Exception):
    """The request clashes with a batch, a push or another person's edit."""

    detail: str
    now: Fields | None = None  # the values that the other person entered


class Notice(BaseModel):
    topic: str
    title: str
    entries: list[str]


class Result(BaseModel):
    marks: list[Line] = Field(description="The lines of grades.csv.")
    attention: list[Notice]
    files: list[str] = Field(description="What the `files` route has for this upload.")
    how_to_import: str


class Records:
    """The records of the uploads. Each is read from the disk, since commands may change it."""

    def __init__(self, uploads: list[Upload], token: str, folder: Callable[[str], Path]) -> None:
        """`folder` gives the output folder of the upload with an id."""
        self.uploads = {upload.id: upload for upload in uploads}  # the oldest first
        self.token, self._folder = token, folder
        self._lock = threading.Lock()
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._results: dict[str, tuple[object, Result]] = {}  # with the version of the record

    @classmethod
    def of_folder(cls, root: Path) -> "Records":
        """Serve one output folder, as the upload `class`."""
        if not (assignment := ClassRecord.open(root).state.assignment):
            raise UserError(f"There is no class record in {root}. Run `qgrade batch` first.")
        upload = Upload(id="class", kind="class", name=assignment.title, state="done")
        return cls([upload], ClassRecord.token(root), lambda _: root)

    @property
    def is_full(self) -> bool:
        return False

    def open(self, upload: Upload) -> ClassRecord:
        record = ClassRecord.open(self._folder(upload.id))
        if not upload.active:  # until then, an override may name a student who is yet to be added
            record.check(removals_too=False)
        return record

    @contextmanager
    def edit(self, upload: Upload) -> Iterator[ClassRecord]:
        """Lock a record. Wait for other requests, but not for a batch, which may take an hour."""

        def refuse() -> None:
            raise Conflict(IN_USE)

        with (
            self._turn(upload),
            ClassRecord.edit(self._folder(upload.id), on_wait=refuse) as record,
        ):
            yield record

    def result(self, upload: Upload) -> Result | None:
        """Return the marks and what needs attention, exporting them first if they have changed."""
        if upload.active or not (record := self.open(upload)).state.students:
            return None
        version, result = self._results.get(upload.id, (None, None))
        if result and version == record.version:
            return result
        if not record.is_exported:
            with suppress(Conflict), self.edit(upload) as editing:
                return self._remember(upload, editing, editing.export())
        return self._remember(upload, record, record.summary())

    def exported_file(self, upload: Upload, name: str) -> bytes | None:
        with self.edit(upload) as record:
            if not record.is_exported:
                self._remember(upload, record, record.export())
            paths = (path for path in WITH_MARKS if PurePosixPath(path).name == name)
            return record.exported_file(next(paths, ""))

    @contextmanager
    def _turn(self, upload: Upload) -> Iterator[None]:
        """Keep other requests from changing a finished upload."""
        with self._lock:
            turn = self._turns[upload.id]
        with turn:
            if upload.id not in self.uploads or self.uploads[upload.id].active:
                raise Conflict(STILL_GRADING)
            yield

    def _remember(self, upload: Upload, record: ClassRecord, exports: Exports) -> Result:
        result = Result(
            marks=exports.lines,
            attention=[
                Notice(topic=topic.name.lower(), title=topic.value, entries=entries)
                for topic, entries in exports.attention.sections().items()
            ],
            files=[PurePosixPath(path).name for path in exports.files],
            how_to_import=exports.how_to_import,
        )
        if record.state.url:
            command = f"qgrade push {shlex.quote(str(record.root))}"
            result.how_to_import = f"When you have finished, run: {command}"
        self._results[upload.id] = record.version, result
        return result
