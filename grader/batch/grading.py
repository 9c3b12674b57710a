"""Finding whose work needs grading, grading it, and saving each report as it comes."""

import hashlib
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from grader import intake
from grader.assignment.model import Assignment
from grader.batch.choice import Choice
from grader.batch.pool import Workers
from grader.batch.record import UNKNOWN, Listing, Student
from grader.batch.store import Store
from grader.errors import UserError
from grader.grading.fingerprint import fingerprint
from grader.grading.grade import failure_report, grade
from grader.intake.archive import Member
from grader.intake.read import submission_from_files
from grader.intake.submission import Submission
from grader.lms.download import Download
from grader.lms.listing import contents
from grader.options import Options, Progress
from grader.report.models import Report

Grade = Callable[[Submission, Assignment, Options], Report]
Files = dict[str, Member]
READING_ERRORS = (UserError, OSError, subprocess.SubprocessError)
NO_WORKERS = "The cluster has no worker left; waiting for one"
POLL_SECONDS = 2
WORKERLESS_SECONDS = 300  # time for a cluster to start another, or for its owner to


@dataclass(frozen=True)
class Grader:
    choice: Choice
    options: Options  # `jobs` is the cores that a few submissions may share out
    workers: Workers
    grade: Grade = grade

    @property
    def assignment(self) -> Assignment:
        return self.choice.assignment


class _Patience:
    """How long there has been no worker."""

    def __init__(self) -> None:
        self.is_waiting, self._last_seen = False, time.monotonic()

    def note(self, has_workers: bool) -> None:
        if has_workers or not self.is_waiting:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > WORKERLESS_SECONDS:
            raise UserError("The cluster has no worker left. Start one, and run the batch again.")
        self.is_waiting = not has_workers


class Batch:
    def __init__(self, store: Store, grader: Grader, progress: Progress) -> None:
        self.store, self.grader, self.progress = store, grader, progress
        self.regraded = 0
        self.resubmitted = 0  # students whose files differ from the last download's
        self._blank = fingerprint(Submission(""), grader.assignment)
        readers = sorted(Path(intake.__file__).parent.rglob("*.py"))
        self._intake = hashlib.sha256(b"".join(map(Path.read_bytes, readers))).hexdigest()

    def receive(self, download: Download, students: list[Student]) -> dict[str, Files]:
        """Note the files of the download's `students`. Returns those that count, by name."""
        work = {}
        for done, (student, (_, files)) in enumerate(zip(students, download.work, strict=True)):
            self.progress("Reading", done, len(students))
            if self._takes(student, files, from_lms=download.system is not None):
                work[student.name] = files
            if download.url:
                student.listing = Listing(extension=student.handin.extension)
        return work

    def find_changed(
        self, students: list[Student], work: dict[str, Files]
    ) -> list[tuple[Student, Files]]:
        """Who of the class needs grading, and on which files."""
        changed = []
        for student in students:
            if self._is_current(student):
                continue
            files = work[student.name] if student.name in work else self._stored_files(student)
            if files is not None:
                changed.append((student, files))
        return changed

    def _takes(self, student: Student, files: Files, from_lms: bool) -> bool:
        """Note the student's files in a download. False if files given by hand stand instead."""
        try:
            digest = _hash(contents(files))
        except ConnectionError:  # the LMS is gone, for everyone after this student too
            raise
        except (UserError, OSError):
            digest = "unreadable"  # told when it fails again, in its turn
        if student.system and not from_lms:
            student.by_hand = True
        else:
            if student.by_hand and student.downloaded in (digest, UNKNOWN):
                student.downloaded = digest
                return False
            if student.downloaded != digest:  # the gradebook's time and status were of other files
                student.listing = Listing(person=student.listing.person)
                if student.downloaded not in (None, UNKNOWN):
                    self.resubmitted += 1
            student.downloaded, student.by_hand = digest, False
        read_as = _hash({"inputs": repr((self._blank, self._intake, digest)).encode()})
        if student.read_as != read_as:
            student.read_as, student.fingerprint = read_as, None
        student.error = ""
        return True

    def _stored_files(self, student: Student) -> Files | None:
        """The source in the report of a student whose files are not in the download."""
        last, report = student.fingerprint, self.store.report(student.name)
        if last is None or report is None:
            return None
        data = {name: text.encode() for name, text in report.source.items()}
        try:
            if self._submission(student, data).digest != last.submission:
                return None  # it is not all that was handed in, and might get another mark
        except READING_ERRORS:
            return None
        return {name: Member(name, len(text), partial(bytes, text)) for name, text in data.items()}

    def grade(self, changed: list[tuple[Student, Files]]) -> None:
        grader, total = self.grader, len(changed)
        options = replace(grader.options, jobs=max(1, grader.options.jobs // max(1, total)))
        running: dict[Future[Report], Student] = {}
        waiting, patience = changed[::-1], _Patience()
        while waiting or running:
            label = NO_WORKERS if patience.is_waiting else "Grading"
            self.progress(label, total - len(waiting) - len(running), total)
            # One in reserve for each worker: none idles, and few submissions are in memory.
            has_room = bool(waiting) and len(running) < 2 * grader.workers.count
            if has_room:
                student, files = waiting.pop()
                if (submission := self._read(student, files)) and not self._is_current(student):
                    task = partial(grader.grade, submission, grader.assignment, options)
                    running[grader.workers.executor.submit(task)] = student
            finished = wait(running, 0 if has_room else POLL_SECONDS, FIRST_COMPLETED).done
            for future in finished:
                self._finish(running.pop(future), future)
            if not has_room:
                patience.note(bool(finished) or grader.workers.are_left())
        self.progress("Grading", total, total)

    def _read(self, student: Student, files: Files) -> Submission | None:
        try:
            submission = self._submission(student, contents(files))
        except READING_ERRORS as error:
            student.fingerprint = None
            self._fail(student, f"The files could not be read. {error}")
            return None
        student.fingerprint = fingerprint(submission, self.grader.assignment)
        student.error = ""
        return submission

    def _submission(self, student: Student, files: dict[str, bytes]) -> Submission:
        return submission_from_files(student.name, files, self.grader.assignment.wanted)

    def _is_current(self, student: Student) -> bool:
        """Whether the report is of the student's files, under today's assignment and rules."""
        if student.fingerprint is None:
            return False
        report = self.store.report(student.name)
        expected = self._blank.model_copy(update={"submission": student.fingerprint.submission})
        return (
            report is not None
            and report.status == "graded"
            and report.fingerprint == student.fingerprint == expected
            and not (self.grader.options.plan == "full" and report.plan == "quick")
        )

    def _finish(self, student: Student, future: Future[Report]) -> None:
        try:
            report = future.result()
        except UserError:  # such as no sandbox, which would fail everyone alike
            raise
        except Exception as error:
            self._fail(student, f"The worker failed. {type(error).__name__}: {error}")
            return
        if report.fingerprint != student.fingerprint:
            self._fail(student, "The worker runs another version of qgrade.")
        elif report.status == "graded":
            self.store.save_report(report)
            self.regraded += 1
        else:
            self._fail(student, report.error or "The grader failed.", report)

    def _fail(self, student: Student, error: str, report: Report | None = None) -> None:
        student.error = error
        if report is None:
            report = failure_report(Submission(student.name), self.grader.assignment, error)
            report = report.model_copy(update={"fingerprint": student.fingerprint or self._blank})
        self.store.save_report(report)


def _hash(files: dict[str, bytes]) -> str:
    hashes = [(name, hashlib.sha256(data).hexdigest()) for name, data in sorted(files.items())]
    return hashlib.sha256(repr(hashes).encode()).hexdigest()
