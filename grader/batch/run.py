"""Grading what is missing or changed in a download, and saving each report as it comes."""

import hashlib
import subprocess
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from grader import intake
from grader.assignment.model import Assignment
from grader.batch.export import GradebookFile, Outcome, check_inputs, export
from grader.batch.pool import Workers
from grader.batch.store import Roster, Store, Student
from grader.errors import UserError
from grader.grading.fingerprint import fingerprint
from grader.intake.archive import Member
from grader.intake.read import submission_from_files
from grader.intake.submission import Submission
from grader.lms.download import Download
from grader.lms.listing import contents
from grader.options import Options, Progress, no_progress
from grader.report.models import Fingerprint, Report

Grade = Callable[[Submission, Assignment, Options], Report]
Files = dict[str, Member]


def grade_in_worker(submission: Submission, assignment: Assignment, options: Options) -> Report:
    from grader.grading.grade import grade  # a second of imports, which only workers pay

    return grade(submission, assignment, options)


@dataclass(frozen=True)
class Grader:
    assignment: Assignment
    options: Options  # `jobs` is the cores that a few submissions may share out
    workers: Workers
    grade: Grade = grade_in_worker


def run_batch(
    download: Download,
    store: Store,
    grader: Grader,
    gradebook: GradebookFile | None = None,
    progress: Progress = no_progress,
) -> Outcome:
    """Bring `store` up to date with `download`, and write all the exports."""
    with store.locked(progress):
        roster = roster_of(download, grader.assignment)
        check_inputs(store, roster, gradebook)
        batch = _Batch(store, grader, progress)
        changed = batch.find_changed(roster, [files for _, files in download.work])
        store.save_roster(roster)
        try:
            batch.grade(changed)
        finally:
            store.save_roster(roster)
        return replace(export(store, gradebook, progress), regraded=batch.regraded)


def roster_of(download: Download, assignment: Assignment) -> Roster:
    return Roster(
        system=download.system.name if download.system else None,
        students=[Student(handin=handin) for handin, _ in download.work],
        strays=download.strays,
        titles=(*download.titles, assignment.settings.title),
    )


class _Batch:
    def __init__(self, store: Store, grader: Grader, progress: Progress) -> None:
        self.store, self.grader, self.progress = store, grader, progress
        self.regraded = 0
        self._blank = fingerprint(Submission(""), grader.assignment)
        readers = sorted(Path(intake.__file__).parent.glob("*.py"))
        self._intake = hashlib.sha256(b"".join(map(Path.read_bytes, readers))).hexdigest()

    def find_changed(self, roster: Roster, work: list[Files]) -> list[tuple[Student, Files]]:
        earlier = self.store.roster()
        known = {s.upload: s.fingerprint for s in earlier.students} if earlier else {}
        changed = []
        for done, (student, files) in enumerate(zip(roster.students, work, strict=True)):
            self.progress("Reading", done, len(work))
            try:
                student.upload = self._hash(contents(files))
            except (UserError, OSError):
                student.upload = "unreadable"  # told when it fails again, in its turn
            student.fingerprint = known.get(student.upload)
            if not self._is_current(student):
                changed.append((student, files))
        return changed

    def grade(self, changed: list[tuple[Student, Files]]) -> None:
        grader, total = self.grader, len(changed)
        options = replace(grader.options, jobs=max(1, grader.options.jobs // max(1, total)))
        running: dict[Future[Report], Student] = {}
        waiting = changed[::-1]
        while waiting or running:
            self.progress("Grading", total - len(waiting) - len(running), total)
            # One in reserve for each worker: none idles, and few submissions are in memory.
            has_room = bool(waiting) and len(running) < 2 * grader.workers.count
            if has_room:
                student, files = waiting.pop()
                if (submission := self._read(student, files)) and not self._is_current(student):
                    task = partial(grader.grade, submission, grader.assignment, options)
                    running[grader.workers.executor.submit(task)] = student
            for future in wait(running, 0 if has_room else None, FIRST_COMPLETED).done:
                self._finish(running.pop(future), future)
        self.progress("Grading", total, total)

    def _hash(self, files: dict[str, bytes]) -> str:
        """Covers all that a fingerprint follows from."""
        hashes = [(name, hashlib.sha256(data).hexdigest()) for name, data in sorted(files.items())]
        return hashlib.sha256(repr((self._blank, self._intake, hashes)).encode()).hexdigest()

    def _read(self, student: Student, files: Files) -> Submission | None:
        try:
            data = contents(files)
            submission = submission_from_files(student.handin.name, data)
        except (UserError, OSError, subprocess.SubprocessError) as error:
            student.fingerprint = None
            self._fail(student, f"The files could not be read. {error}")
            return None
        student.upload = self._hash(data)
        student.fingerprint = fingerprint(submission, self.grader.assignment)
        return submission

    def _is_current(self, student: Student) -> bool:
        report = self.store.report(student.handin.name) if student.fingerprint else None
        return (
            report is not None
            and report.status == "graded"
            and report.fingerprint == student.fingerprint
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
        """A good report is never replaced by a failure."""
        student.error = error
        last = self.store.report(student.handin.name)
        if last is None or last.status != "graded":
            expected = student.fingerprint or self._blank
            self.store.save_report(report or self._failure(student.handin.name, expected, error))

    def _failure(self, name: str, expected: Fingerprint, error: str) -> Report:
        settings = self.grader.assignment.settings
        return Report(
            submission=name,
            title=settings.title,
            status="grader-error",
            error=error,
            score=None,
            max_score=settings.points.total,
            needs_review=False,
            sandbox=None,
            engine=None,
            plan=None,
            fingerprint=expected,
        )
