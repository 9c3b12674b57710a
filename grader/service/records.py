"""The class records that a service shows, which requests change one at a time.

`qgrade mark` serves `Records`. `qgrade serve` serves a `Queue`, which also grades uploads, and is
rebuilt from the disk at each start.
"""

import logging
import shlex
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from fastapi import HTTPException
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from grader.batch.exports import WITH_MARKS, Exports, Line
from grader.batch.grading import Grader, Stopped
from grader.batch.identity import ChosenAssignment
from grader.batch.record import ClassRecord
from grader.batch.state import Fields
from grader.errors import UserError
from grader.service.gate import QUEUE_FULL
from grader.service.uploads import ServiceFolder, Upload, UploadFolder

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


@contextmanager
def open_queue(
    root: Path, chosen: ChosenAssignment, grader: Grader, limit: int
) -> Iterator["Queue"]:
    """Start grading what is unfinished. On leaving, the rest stays queued for the next start."""
    lock = FileLock(root / "lock")
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another `qgrade serve` is using {root}.") from None
    except OSError as error:
        raise UserError(f"Cannot write to {root}: {error.strerror}.") from error
    with ExitStack() as stack:
        stack.callback(lock.release)
        disk = ServiceFolder(root)
        disk.save_assignment(chosen.following(disk.assignment(), root))
        queue = Queue(disk, chosen, grader, limit)
        stack.callback(queue.stop)
        yield queue


class Queue(Records):
    def __init__(
        self, disk: ServiceFolder, chosen: ChosenAssignment, grader: Grader, limit: int
    ) -> None:
        super().__init__(disk.recover(), disk.token(), lambda id_: disk.upload(id_).reports)
        self.chosen, self._disk, self._grader, self._limit = chosen, disk, grader, limit
        self._active: set[str] = set()
        self._stopping = False
        # There are more threads than workers, so that a class does not hold up single submissions.
        self._threads = ThreadPoolExecutor(grader.workers.count + 2)
        for upload in self.uploads.values():
            if upload.state != "done":  # the cause of a failure may have been fixed since
                self._active.add(upload.id)
                self._start(upload)

    @property
    def is_full(self) -> bool:
        return len(self._active) >= self._limit

    def accept(self, upload: Upload, files: Mapping[str, IO[bytes]]) -> Upload:
        """Store and queue an upload, whose `files` are by path. A refused one leaves nothing."""
        with self._reserving(upload), self._disk.receiving(upload, files) as folder:
            record = ClassRecord.open(folder.reports)
            with self._added(record, folder, upload, folder.gradebook()):
                record.check()
        return self._start(upload)

    def rerun(
        self, upload: Upload, overrides: str | None, column: str | None, gradebook: bytes | None
    ) -> Upload:
        """Queue an upload again, with these changes. A refused rerun changes nothing."""
        folder = self._disk.upload(upload.id)
        upload.target = replace(upload.target, column=column or upload.target.column)
        with self._turn(upload), self._reserving(upload):
            with (
                ClassRecord.edit(folder.reports) as record,
                self._added(record, folder, upload, gradebook or folder.gradebook(), overrides),
            ):
                record.check()
                record.save()
                folder.save(upload.model_copy(update={"state": "queued"}), gradebook)
            return self._start(upload)

    def delete(self, upload: Upload) -> None:
        with self._turn(upload):
            del self.uploads[upload.id]
            self._results.pop(upload.id, None)
            self._disk.delete(upload.id)

    def stop(self) -> None:
        self._stopping = True
        self._grader.workers.executor.shutdown(cancel_futures=True)
        self._threads.shutdown(cancel_futures=True)

    def _remember(self, upload: Upload, record: ClassRecord, exports: Exports) -> Result:
        """Also store a single submission's mark, which the list of uploads shows."""
        mark = exports.deliveries[upload.name].mark.value if upload.kind == "submission" else None
        if upload.mark != mark and (listed := self.uploads.get(upload.id)):
            upload.mark = listed.mark = mark
            self._disk.upload(upload.id).save(listed)
        return super()._remember(upload, record, exports)

    @contextmanager
    def _added(
        self,
        record: ClassRecord,
        folder: UploadFolder,
        upload: Upload,
        gradebook: bytes | None,
        overrides: str | None = None,
    ) -> Iterator[None]:
        """Add an upload to its record, as `qgrade batch` does. Its files stay open meanwhile."""
        with folder.download(upload, self.chosen.assignment.wanted) as download:
            record.use(replace(self.chosen, is_confirmed=True))  # it was checked at the start
            record.add(download)
            if gradebook is not None:
                record.set_gradebook(gradebook, upload.target, any_column=True)
            if overrides is not None:
                record.replace_overrides(overrides)
            yield

    @contextmanager
    def _reserving(self, upload: Upload) -> Iterator[None]:
        """Reserve a slot in the queue, and give it back on an error."""
        with self._lock:
            if self.is_full:
                raise HTTPException(*QUEUE_FULL)
            self._active.add(upload.id)
        try:
            yield
        except BaseException:
            self._active.discard(upload.id)
            raise

    def _start(self, upload: Upload) -> Upload:
        upload.state, upload.error, upload.stage, upload.mark = "queued", None, "", None
        self.uploads[upload.id] = upload
        accepted = upload.model_copy()
        self._threads.submit(self._work, upload)
        return accepted

    def _work(self, upload: Upload) -> None:
        try:
            error = self._grade(upload)
        except UserError as refusal:
            error = str(refusal)
        except Exception as failure:
            error = f"{type(failure).__name__}: {failure}"
            if not self._stopping:
                logging.getLogger(__name__).exception("Upload %s failed", upload.id)
        if self._stopping:
            return
        ending = {"state": "failed" if error else "done", "error": error, "stage": ""}
        ended = upload.model_copy(update=ending | {"done": upload.total})
        try:
            self._disk.upload(upload.id).save(ended)
        finally:
            with self._lock:
                self._active.discard(upload.id)
                self.uploads[upload.id] = ended

    def _grade(self, upload: Upload) -> str | None:
        """Grade and export an upload. Return what went wrong, if anything did."""

        def progress(stage: str, done: int, total: int) -> None:
            if self._stopping:
                raise Stopped
            upload.state, upload.stage, upload.done, upload.total = "grading", stage, done, total

        folder, options = self._disk.upload(upload.id), self._grader.options
        options = replace(options, jobs=max(1, options.jobs // len(self._active)))
        with (
            ClassRecord.edit(folder.reports, progress) as record,
            self._added(record, folder, upload, folder.gradebook()),
        ):
            record.grade(replace(self._grader, options=options))
            exports = record.export()
            self._remember(upload, record, exports)
        return "The grader failed on some work. It has no mark." if exports.failed else None
