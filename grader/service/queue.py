"""Uploads waiting and being graded. The disk is the record; this is rebuilt from it at start."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from grader.batch.export import Exports, export_folder
from grader.batch.grading import Grader
from grader.batch.joining import GradebookFile
from grader.batch.opening import open_record
from grader.batch.pool import Stopped
from grader.batch.run import prepare, run_batch
from grader.errors import UserError
from grader.files import write_atomically
from grader.intake.archive import Member
from grader.service.desk import Busy, Desk
from grader.service.marksheet import Marksheet
from grader.service.uploads import Folder, Notice, Result, Upload, Uploads

STILL_GRADING = "The upload is still being graded."


class QueueFull(Exception):
    pass


@contextmanager
def open_queue(root: Path, grader: Grader, limit: int) -> Iterator["Queue"]:
    """On leaving, what is unfinished stays queued on disk for the next start."""
    lock = FileLock(root / "lock")
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another `qgrade serve` is using {root}.") from None
    except OSError as error:
        raise UserError(f"Cannot write to {root}: {error.strerror}.") from error
    try:
        disk = Uploads(root)
        disk.save_assignment(grader.choice.continuing(disk.assignment(), root))
        queue = Queue(disk, grader, limit)
        try:
            yield queue
        finally:
            queue.stop()
    finally:
        lock.release()


class Queue(Desk):
    def __init__(self, disk: Uploads, grader: Grader, limit: int) -> None:
        self.disk, self.grader, self._limit = disk, grader, limit
        self._wanted = grader.assignment.wanted
        self.uploads = {upload.id: upload for upload in disk.recover()}
        self._active: set[str] = set()
        self._lock, self._stopping = threading.Lock(), False
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)  # by upload
        # More threads than workers, so that a class or two do not hold up single submissions.
        self._threads = ThreadPoolExecutor(grader.workers.count + 2)
        for upload in self.uploads.values():
            if upload.state != "done":  # the cause of a failure may have been mended since
                self._active.add(upload.id)
                self._start(upload)

    @property
    def is_full(self) -> bool:
        return len(self._active) >= self._limit

    def token(self) -> str:
        return self.disk.token()

    def folder(self, upload: Upload) -> Folder:
        return self.disk.folder(upload.id)

    @contextmanager
    def files(self, upload: Upload, name: str) -> Iterator[dict[str, Member]]:
        with self.folder(upload).download(upload, self._wanted) as download:
            yield next((files for handin, files in download.work if handin.name == name), {})

    def accept(self, upload: Upload, files: Mapping[str, IO[bytes]]) -> Upload:
        """`files` are by their path in the upload's folder. A refused upload leaves nothing."""
        with (
            self._place(upload),
            self.disk.receiving(upload, files) as folder,
            folder.download(upload, self._wanted) as download,
        ):
            prepare(download, folder.store, self.grader.choice, folder.gradebook(upload))
        return self._start(upload)

    def rerun(
        self, upload: Upload, overrides: str | None, column: str | None, gradebook: bytes | None
    ) -> Upload:
        """Grade what failed, and export again. A refused rerun changes nothing."""
        folder, choice = self.folder(upload), self.grader.choice
        store = folder.store
        if column:  # named outright, so it is no sign of another assignment
            upload.target = replace(upload.target, column=column)
            choice = replace(choice, confirmed=True)
        with self._holding(upload):
            with (
                self._place(upload),
                store.locked(),
                folder.download(upload, self._wanted) as download,
            ):
                new = GradebookFile(gradebook, upload.target) if gradebook else None
                prepare(download, store, choice, new or folder.gradebook(upload), overrides)
                if overrides is not None:
                    write_atomically(store.overrides, overrides)
                if gradebook:
                    write_atomically(folder.path / "gradebook", gradebook)
                if column and store.record.exists():
                    open_record(store).model_copy(update={"column": ""}).save(store)
                folder.save(upload.model_copy(update={"state": "queued"}))
            return self._start(upload)

    @contextmanager
    def marking(self, upload: Upload) -> Iterator[Marksheet]:
        """The exports follow when they are next asked for."""
        folder = self.folder(upload)
        with self._holding(upload) as upload, folder.store.locked():
            folder.outdate_result()
            yield Marksheet(folder, upload)
        if upload.kind == "submission":  # its mark is in the list of uploads
            self.exported(upload)

    def exported(self, upload: Upload) -> Upload:
        folder = self.folder(upload)
        with suppress(Busy), self._holding(upload) as upload:
            if folder.result_is_outdated():
                overrides = folder.overrides_hash()
                exports = export_folder(folder.store, folder.gradebook(upload))
                ending = self._conclude(upload, exports, overrides)
                self.uploads[upload.id] = upload.model_copy(update=ending)
                folder.save(self.uploads[upload.id])
        return self.uploads.get(upload.id, upload).model_copy()

    def delete(self, upload: Upload) -> None:
        with self._holding(upload):
            del self.uploads[upload.id]
            self.disk.delete(upload.id)

    def stop(self) -> None:
        self._stopping = True
        self.grader.workers.executor.shutdown(cancel_futures=True)
        self._threads.shutdown(cancel_futures=True)

    @contextmanager
    def _holding(self, upload: Upload) -> Iterator[Upload]:
        """A finished upload as it is now, which no other request changes meanwhile."""
        with self._lock:
            turn = self._turns[upload.id]
        with turn:
            with self._lock:
                if upload.id in self._active or upload.id not in self.uploads:
                    raise Busy(STILL_GRADING)
            yield self.uploads[upload.id]

    @contextmanager
    def _place(self, upload: Upload) -> Iterator[None]:
        """Holds a place in the queue, and gives it back on an error."""
        with self._lock:
            if self.is_full:
                raise QueueFull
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
        ending: dict[str, object]
        try:
            ending = self._grade(upload)
        except UserError as error:
            ending = {"state": "failed", "error": str(error)}
        except Exception as error:
            ending = {"state": "failed", "error": f"{type(error).__name__}: {error}"}
            if not self._stopping:
                logging.getLogger(__name__).exception("Upload %s failed", upload.id)
        if self._stopping:
            return
        ended = upload.model_copy(update={**ending, "stage": ""})
        try:
            self.folder(upload).save(ended)
        finally:
            with self._lock:
                self._active.discard(upload.id)
                self.uploads[upload.id] = ended

    def _grade(self, upload: Upload) -> dict[str, object]:
        def progress(stage: str, done: int, total: int) -> None:
            if self._stopping:
                raise Stopped
            upload.state, upload.stage, upload.done, upload.total = "grading", stage, done, total

        folder, options = self.folder(upload), self.grader.options
        cores = replace(options, jobs=max(1, options.jobs // len(self._active)))
        folder.withdraw_result()  # or it would look current after a failure
        overrides = folder.overrides_hash()
        with folder.download(upload, self._wanted) as download:
            grader = replace(self.grader, options=cores)
            exports = run_batch(download, folder.store, grader, folder.gradebook(upload), progress)
        return self._conclude(upload, exports, overrides)

    def _conclude(self, upload: Upload, exports: Exports, overrides: str) -> dict[str, object]:
        """Save the result. Returns the upload's fields that follow from it."""
        folder = self.folder(upload)
        result = Result(
            marks=exports.lines,
            attention=Notice.all_of(exports.attention),
            files=[path.name for path in (*exports.uploads, folder.store.grades)],
            how_to_import=exports.how_to_import,
        )
        folder.save_result(result, overrides)
        return {
            "state": "failed" if exports.failed else "done",
            "error": "The grader failed on some work. It has no mark." if exports.failed else None,
            "done": upload.total,
            "mark": exports.lines[0]["mark"] if upload.kind == "submission" else None,
        }
