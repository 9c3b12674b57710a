"""Read students' files and grade them on workers. Nothing here writes to the disk."""

import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import partial

from grader.assignment.model import Assignment
from grader.batch.storage import work
from grader.batch.storage.folder import OutputFolder, hash_of
from grader.batch.storage.state import Student
from grader.batch.workers import Workers
from grader.errors import UserError
from grader.grading.fingerprint import fingerprint
from grader.grading.grade import failure_report, grade
from grader.intake.read import submission_from_files
from grader.intake.submission import Submission
from grader.options import Options, Progress
from grader.report.models import Report

NO_WORKERS = "The cluster has no worker left; waiting for one"
POLL_SECONDS = 2
WORKERLESS_SECONDS = 300  # time for a cluster, or its owner, to start another worker


@dataclass(frozen=True)
class Grader:
    options: Options  # `jobs` is the number of cores that a few submissions may share
    workers: Workers
    grade: Callable[[Submission, Assignment, Options], Report] = grade


@dataclass(frozen=True)
class Job:
    """Grades the students of one record on one assignment."""

    grader: Grader
    assignment: Assignment
    store: work.FileStore
    folder: OutputFolder
    again: bool  # grade even if the report is up to date

    def read_as(self, student: Student) -> str:
        """Hash a student's report with everything that it was made from."""
        blank = fingerprint(Submission(""), self.assignment)
        files = student.files is not None and work.download_hash(student.files)
        report = hash_of(self.folder.read(f"{student.name}.json") or b"")
        return hash_of(repr((blank, files, report)))[:16]

    def is_due(self, student: Student) -> bool:
        """Return whether the student's files must be read, and perhaps graded."""
        if student.is_absent or student.is_lost:
            return False
        if student.read_as == self.read_as(student):
            report = (
                self.folder.report(student.name) if self.grader.options.plan == "full" else None
            )
            return report is not None and not self._is_enough(report)
        return student.files is not None or self._from_report(student) is not None

    def run(self, students: list[Student], progress: Progress) -> Iterator[tuple[Report, bool]]:
        """Yield each student's report as it finishes, with whether it is new."""
        workers, total = self.grader.workers, len(students)
        options = self.grader.options
        options = replace(options, jobs=max(1, options.jobs // max(1, total)))
        running: dict[Future[Report], Submission] = {}
        waiting, workerless_since = students[::-1], None
        while waiting or running:
            label = NO_WORKERS if workerless_since else "Grading"
            progress(label, total - len(waiting) - len(running), total)
            # With one task in reserve for each worker, none idles and few are in memory.
            can_submit = bool(waiting) and len(running) < 2 * workers.count
            if can_submit:
                found = self._read(waiting.pop())
                if isinstance(found, Submission):
                    task = partial(self.grader.grade, found, self.assignment, options)
                    running[workers.executor.submit(task)] = found
                else:
                    yield found, found.status != "graded"
            finished = wait(running, 0 if can_submit else POLL_SECONDS, FIRST_COMPLETED).done
            for future in finished:
                yield self._result(running.pop(future), future), True
            if can_submit or finished or workers.are_left():
                workerless_since = None
            elif workerless_since is None:
                workerless_since = time.monotonic()
            elif time.monotonic() - workerless_since > WORKERLESS_SECONDS:
                raise UserError("The cluster has no worker left. Start one, and run this again.")
        progress("Grading", total, total)

    def _read(self, student: Student) -> Submission | Report:
        """Return the submission to grade, or else the report that stands for it."""
        try:
            submission = self._from_report(student) or self._parse(
                student.name, self.store.open(student.files or {})
            )
        except (UserError, OSError, subprocess.SubprocessError) as error:
            problem = f"The files could not be read. {error}"
            return failure_report(Submission(student.name), self.assignment, problem)
        report = None if self.again else self.folder.report(student.name)
        if (
            report
            and report.fingerprint == fingerprint(submission, self.assignment)
            and self._is_enough(report)
            and hash_of(report.model_dump_json()) != student.old_report  # data files may differ
        ):
            return report.model_copy(update={"submission": student.name})
        return submission

    def _from_report(self, student: Student) -> Submission | None:
        """Rebuild the work of a student whose files are not stored, if their report has it all."""
        if (
            student.files is None
            and student.fingerprint
            and (report := self.folder.report(student.name))
        ):
            submission = self._parse(student.name, work.from_source(report.source))
            if submission.digest == student.fingerprint.submission:
                return submission
        return None

    def _parse(self, name: str, files: work.Files) -> Submission:
        return submission_from_files(name, files, self.assignment.wanted)

    def _is_enough(self, report: Report) -> bool:
        needs_more_runs = self.grader.options.plan == "full" and report.plan == "quick"
        return report.status == "graded" and not needs_more_runs

    def _result(self, submission: Submission, future: Future[Report]) -> Report:
        try:
            report = future.result()
        except UserError:  # such as no sandbox, which would fail everyone alike
            raise
        except Exception as error:
            problem = f"The worker failed. {type(error).__name__}: {error}"
            return failure_report(submission, self.assignment, problem)
        if report.fingerprint != fingerprint(submission, self.assignment):
            problem = "The worker runs another version of qgrade."
            return failure_report(submission, self.assignment, problem)
        return report
