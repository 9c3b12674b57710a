"""The class record of an output folder, through which every command and route goes.

    with ClassRecord.edit(folder) as record:    # locks the folder, and saves on leaving
        record.use(chosen)
        record.add(download)
        record.grade(grader)
        exports = record.export()

    ClassRecord.open(folder).marked("alice").mark

Changes stay in memory until they are saved, so a command that is refused changes nothing.
"""

import shlex
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Self

from grader.batch import migration
from grader.batch.enrol import Enrolment, sign_of_another_assignment
from grader.batch.exports import GRADES, Attention, Exports, Outputs, Topic, build_exports, section
from grader.batch.final_mark import final_mark
from grader.batch.folder import OVERRIDES, OVERRIDES_VERSIONS, RECORD, OutputFolder
from grader.batch.grading import Grader, GradingJob
from grader.batch.identity import ChosenAssignment
from grader.batch.marks import ClassFacts, Mark, MarkedWork
from grader.batch.overrides import TEMPLATE
from grader.batch.overrides_file import LATE, OverridesFile
from grader.batch.state import Fields, Listing, StoredGradebook, Student
from grader.batch.work import with_zip_contents
from grader.errors import UserError
from grader.lms.download import Download, Files
from grader.lms.gradebook import GradebookOptions
from grader.lms.join import SYSTEMS, Join, join
from grader.lms.system import Handin
from grader.options import Progress, no_progress
from grader.report.models import Report

FEW_STUDENTS = 10  # this many may all hand in again without it being another assignment
NOT_IN_CLASS = "This report is of no student in the folder's record. Grade its files again."
PUSH_LOG = "history/sent.jsonl"
RESTORED = "The record was missing or damaged, and was restored from history/record.jsonl"


class ClassRecord:
    def __init__(self, root: Path, progress: Progress = no_progress) -> None:
        self.root, self._progress = root, progress
        self._folder = folder = OutputFolder(root)
        self._is_form_edit = False
        self._last_join: tuple[object, Join] | None = None  # with its inputs, as a cache
        state, self._was_whole = folder.load_state()
        self.state = state or migration.migrate(folder)
        self._saved = self.state.copied()
        self._outputs = Outputs(folder, self.state)
        if state and not self._was_whole:
            state.notices = [*state.notices, RESTORED]
        self._saved_text = folder.overrides_text()
        self._follow_reports()
        self.overrides = OverridesFile(self._saved_text, self.state, folder)
        self._accept()

    @classmethod
    def open(cls, root: Path) -> Self:
        """Read a folder, migrating it in memory if it is older. It need not exist yet."""
        return cls(root)

    @classmethod
    @contextmanager
    def edit(
        cls, root: Path, progress: Progress = no_progress, on_wait: Callable[[], None] | None = None
    ) -> Iterator[Self]:
        """Lock and open a folder, and save it on leaving unless an exception was raised."""
        folder, waiting = OutputFolder(root), f"Waiting for another command in {root}"
        with folder.locked(on_wait or partial(progress, waiting, 0, 1)):
            folder.keep_overrides()
            record = cls(root, progress)
            yield record
            record.save()

    read_assignment = staticmethod(migration.read_assignment)

    @staticmethod
    def token(root: Path) -> str:
        """Return the token with which markers sign in to `qgrade mark`."""
        return OutputFolder(root).token()

    # Reading.

    def report(self, name: str) -> Report | None:
        """Return the stored report, whether or not it is of the student's present files."""
        return self._folder.report(name)

    def marked(self, name: str) -> MarkedWork | None:
        """Return a student with their mark. Someone who handed in nothing goes by their id."""
        if student := self.state.students.get(name):
            return self._marked(student, self.report(name))
        if row := next((row for row in self.state.not_enrolled() if row.key == name), None):
            handin = Handin(name, name)
            return self._marked(Student(handin=handin, listing=Listing.of([row]), is_absent=True))
        return None

    def marked_report(self, name: str, report: Report) -> MarkedWork:
        """Return the mark that goes with the report in the file `name`, which may be nobody's."""
        if student := self.state.students.get(name):
            return self._marked(student, report)
        marked = self._marked(migration.student_of(name, report), report)
        if self.state.has_download:
            return replace(marked, mark=Mark("not-graded", why=NOT_IN_CLASS))
        return marked

    def everyone(self) -> Iterator[MarkedWork]:
        for done, student in enumerate(self.state.in_order()):
            self._progress("Exporting", done, len(self.state.students))
            yield self._marked(student, self.report(student.name))

    def files(self, name: str) -> Files:
        """Return the files that count as a student's work, with the contents of their zips."""
        stored = student.files if (student := self.state.students.get(name)) else None
        return with_zip_contents(self._folder.open_stored(stored or {}))

    def gradebook(self) -> bytes:
        return self._folder.read_stored(self.state.gradebook.file) if self.state.gradebook else b""

    def joined(self) -> Join | None:
        """Match the students to the rows of the stored gradebook, if that still fits the class."""
        with suppress(UserError):
            return self._join()
        return None

    def summary(self) -> Exports:
        """Return what `export` would, without writing anything."""
        self.check()
        return self._build(None)

    def exported_file(self, name: str) -> bytes | None:
        return self._folder.read(name) if name in self.state.written else None

    @property
    def is_exported(self) -> bool:
        """Return whether the exports in the folder have the present marks."""
        return self._was_whole and GRADES in self.state.written and self._stale() is None

    @property
    def version(self) -> tuple[object, ...]:
        """Return a value that changes whenever a mark might have."""
        times = [path.stat().st_mtime_ns for path in sorted(self.root.glob("[!.]*.json"))]
        return self.state.journal_size, hash((self.overrides.text, *times))

    def check(self, removals_too: bool = True) -> None:
        """Refuse overrides that cannot be right, or from which values have vanished."""
        if removals_too and (removed := self.overrides.describe_removed()):
            command = f"qgrade export grades {shlex.quote(str(self.root))}"
            raise UserError(
                section("overrides.toml has lost values, or has older ones", removed, most=10)
                + f"To undo that, run: {command} --restore-removed\n"
                f"If you meant this, run: {command} --confirm-removed\n"
                f"Earlier versions of the file are in {self.root / OVERRIDES_VERSIONS}."
            )
        self.overrides.check(self.facts)

    # Changing.

    def use(self, chosen: ChosenAssignment) -> None:
        """Set the assignment to grade on. Refuse it if the folder is another assignment's."""
        state, self._chosen = self.state, chosen
        is_in_use = state.has_download or state.written or self.overrides.parsed.students
        was_built_in = state.assignment and state.assignment.is_built_in
        if was_built_in and not is_in_use and not (chosen.is_built_in or chosen.is_confirmed):
            # Someone has tried `qgrade run` here before making an assignment of their own.
            self._folder.moves = dict.fromkeys(state.students)
            state.students, state.assignment = {}, None
            state.notices = ["The reports on the built-in assignment were moved to history/"]
        if state.assignment is None and state.students and not state.has_download:
            chosen.refuse_unless_confirmed(f"{self.root} holds reports on several assignments.")
        state.assignment = chosen.following(state.assignment, self.root)
        self._accept()

    def add(self, download: Download) -> None:
        """Add a download's students and files. Those who are not in it stay as they are."""
        state, refuse = self.state, self._chosen.refuse_unless_confirmed
        self._outputs.require_free_names()
        if sign := sign_of_another_assignment(state, download):
            refuse(f"{self.root} holds the marks of another download. This one {sign}.")
        is_known = bool(download.url) and download.url == state.url
        renamed, resubmitted = self._enrolment.add_download(download, self._progress)
        if not is_known and resubmitted > max(FEW_STUDENTS, len(state.students) / 2):
            refuse(
                f"Of the students in {self.root}, {resubmitted} have other files in this "
                "download, as they would for the next assignment."
            )
        self._folder.moves |= renamed
        self._follow_reports(keep=renamed.values())
        self._follow_class()

    def add_submission(self, name: str, files: Files, source: Path | None) -> str:
        """Add one student's files, and return the name of their report."""
        student = self._enrolment.add_submission(name, files, source, self.root)
        self._follow_class()
        return student.name

    def set_gradebook(self, content: bytes, options: GradebookOptions, any_column: bool) -> None:
        """Store the gradebook to fill. A column other than the last one must be confirmed."""
        state = self.state
        file = self._folder.store(len(content), lambda: content)
        state.gradebook = StoredGradebook(file=file, options=options)
        book = self._join().book
        if not any_column and state.column not in ("", book.column_id):
            self._chosen.refuse_unless_confirmed(
                f"The marks in {self.root} went to another column than {book.header[book.grade]!r}."
            )
        state.column = book.column_id
        for student in [s for s in state.students.values() if s.is_newer_than_gradebook]:
            state.put(student, is_newer_than_gradebook=False)
        self._follow_class()

    def set_override(self, name: str, changes: Fields, confirm: bool = False) -> None:
        """Set fields of a student's override, or of LATE. `confirm` renews the others too."""
        self.check()
        self.overrides.edit({name: changes})
        self._is_form_edit = True
        self._accept([name], lambda whose, key: whose == name and (confirm or key in changes))
        self.check()

    def replace_overrides(self, text: str) -> None:
        self.overrides.replace(text)
        self.confirm_removed()

    def confirm_removed(self) -> None:
        """Accept that overrides.toml has lost values."""
        self._accept([LATE, *self.state.students])

    def restore_removed(self) -> None:
        """Put back the values that overrides.toml has lost."""
        if self.overrides.removed:
            self.overrides.edit(self.overrides.removed)
        self._accept()

    def confirm_overrides(self) -> None:
        """Let every override stand for the present files and maxima."""
        self._accept(renewed=lambda *_: True)

    def grade(self, grader: Grader, only: str | None = None) -> dict[str, Report | None]:
        """Grade all whose files, assignment or rules differ from their report's, or else `only`.

        Return the names of those who were graded, with the report if the grader failed.
        """
        state = self.state
        job = GradingJob(grader, self._chosen.assignment, self._folder, again=bool(only))
        due = [state.students[only]] if only else list(filter(job.is_due, state.in_order()))
        results = job.run(due, self._progress)
        if only:  # grade first, so that a refusal such as for want of a sandbox changes nothing
            results = iter(list(results))
        if due:
            self._outputs.withdraw(due)
            self._outputs.note_unfinished()
        self.save()
        graded = {}
        try:
            for report, is_new in results:
                student = state.students[report.submission]
                if is_new:
                    self._folder.save_report(report)
                    graded[student.name] = None if report.status == "graded" else report
                state.put(student.with_report(report, job.report_stamp(student)))
        finally:
            self._accept()
            self.save()
        return graded

    def export(self) -> Exports:
        """Write grades.csv, the feedback, the filled gradebook and attention.txt."""
        if not self.state.students:
            raise UserError(f"There are no reports in {self.root}.")
        if self.state.assignment is None and not self.state.has_download:
            raise UserError(
                f"{self.root} holds reports on several assignments, which `qgrade view` lists. "
                "Move each assignment's reports to a folder of their own."
            )
        self._outputs.require_free_names()
        self.check()
        if not self.overrides.text and not self._folder.has(OVERRIDES):
            self.overrides.replace(TEMPLATE)
        self.save()
        exports = self._build(self._outputs)
        self._outputs.write(exports)
        self.save()
        return exports

    def announce(self, name: str) -> Attention:
        """Give out one mark without exporting. An edit of the assignment moves the others too."""
        state, attention = self.state, Attention()
        now = state.assignment and state.assignment.fingerprint
        students = [
            student
            for student in state.in_order()
            if student.name == name
            or (student.fingerprint and student.fingerprint.assignment != now)
        ]
        marks = {s.name: self._marked(s, self.report(s.name)).mark for s in students}
        for move in self._outputs.announce(marks):
            attention.add(Topic.MOVED, move)
        self._outputs.tell_notices(attention)
        return attention

    def fetch_once(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        """Return a file of an LMS, fetching and storing it unless `key` has been seen before."""
        return self._folder.fetch_once(key, fetch)

    def push_log(self) -> bytes:
        return self._folder.read(PUSH_LOG) or b""

    def log_push(self, line: str) -> None:
        self._folder.append(PUSH_LOG, f"\n{line}")  # which also ends a line that was cut short

    # Keeping the parts in step.

    @property
    def _enrolment(self) -> Enrolment:
        return Enrolment(self.state, self._folder, self._chosen.assignment.wanted)

    def _marked(self, student: Student, stored: Report | None = None) -> MarkedWork:
        facts, own = self.facts, self.overrides.of(student.name)
        mark, report = final_mark(student, stored, own, facts), facts.current(student, stored)
        return MarkedWork(student, stored, report, own, mark, facts)

    def _build(self, outputs: Outputs | None) -> Exports:
        exports = build_exports(self.state, self.everyone(), self.joined(), outputs)
        if self.state.gradebook and exports.filled is None:
            exports.attention.add(Topic.FOLDER, "The stored gradebook is unusable. Give it again")
        for name in sorted(self._folder.report_names() - self.state.students.keys()):
            exports.attention.add(Topic.OTHER_REPORT, name)
        return exports

    def _follow_reports(self, keep: Collection[str] = ()) -> None:
        """Drop the students whose report was deleted, and adopt reports that were copied in."""
        state, present = self.state, self._folder.report_names() | set(keep)
        for name, student in list(state.students.items()):
            # An absent student stays until their mark has been listed as withdrawn.
            has_mark = student.is_absent and (student.entry.fields or student.last_mark is not None)
            if not (name in present or student.in_latest_download or has_mark):
                del state.students[name]
        if not (state.students or state.has_download or state.written):
            state.assignment = None
        if not state.has_download:
            migration.adopt_reports(state, self._folder)

    def _follow_class(self) -> None:
        """Match the overrides and the gradebook to the class, after it has changed."""
        self.overrides.replace(self.overrides.text)
        self._follow_gradebook()
        self._accept()

    def _follow_gradebook(self) -> None:
        state = self.state
        if state.url or not (joined := self.joined()):
            return
        marked = (rows for name, rows in joined.rows.items() if state.students[name].is_absent)
        absent = sorted(chain(joined.absent, *marked), key=lambda row: row.line)
        state.absent = [replace(row, cells=[], comment="") for row in absent]
        for name, rows in joined.rows.items():
            student, listing = state.students[name], Listing.of(rows)
            if student.is_newer_than_gradebook:
                listing = Listing(person=listing.person)
            if rows and listing != student.listing:
                state.put(student, listing=listing)
        self.overrides.replace(self.overrides.text)  # it may name a student who is absent

    def _accept(
        self, confirmed: Collection[str] = (), renewed: Callable[[str, str], bool] | None = None
    ) -> None:
        """Store the overrides in the state, and work out what the marks depend on."""
        state, overrides = self.state, self.overrides
        students = state.students.values()
        if overrides.chosen_ids != {
            s.name: s.entry.fields["ids"] for s in students if "ids" in s.entry.fields
        }:
            self._follow_gradebook()
        unreadable = [student.is_unreadable for student in students if student.fingerprint]
        most = len(unreadable) > 1 and sum(unreadable) > len(unreadable) / 2
        facts = ClassFacts(state.assignment, overrides.parsed.late, bool(state.system), most)
        overrides.accept(facts, confirmed, renewed)
        removed = state.students if LATE in overrides.removed else overrides.removed
        self.facts = replace(facts, removed=frozenset(removed))

    def _join(self) -> Join:
        state = self.state
        if state.gradebook is None:
            raise UserError("There is no gradebook.")
        titles = [state.lms_title, state.download_title]
        titles += [state.assignment.title] if state.assignment else []
        known = tuple(filter(None, [state.column] if state.column else titles))
        students = state.in_order()
        # Work that came with no id of the LMS's goes by its name, which may be any of a row's ids.
        ids = {s.name: [s.handin.key] for s in students if s.system != state.system}
        inputs = (
            self._folder.read_stored(state.gradebook.file),
            replace(state.gradebook.options, titles=known),
            SYSTEMS[state.system] if state.system else None,
            [student.handin for student in students],
            ids | self.overrides.chosen_ids,
        )
        if not self._last_join or self._last_join[0] != inputs:
            self._last_join = inputs, join(*inputs)
        return self._last_join[1]

    def _stale(self) -> list[Student] | None:
        """Return the saved students whose exports are out of date, or None if no export is."""
        now, saved = self.state, self._saved
        if (now.assignment, now.late) != (saved.assignment, saved.late):
            return list(saved.students.values())
        stale = [
            before
            for name, before in saved.students.items()
            if (after := now.students.get(name)) is not before
            and (after is None or after.mark_inputs != before.mark_inputs)
        ]
        is_same = now.gradebook == saved.gradebook and now.students.keys() == saved.students.keys()
        return stale if stale or not is_same or self.overrides.removed else None

    def save(self) -> None:
        """Write in an order that is safe to stop at any point: the record itself comes last."""
        folder, is_migrated = self._folder, not self._was_whole
        folder.flush()
        if (stale := self._stale()) is not None:
            self._outputs.withdraw(stale)
        folder.move_reports()
        if self.overrides.text != self._saved_text:
            folder.write(OVERRIDES, self.overrides.text)
            folder.keep_overrides(self._is_form_edit)
        if is_migrated and folder.has(RECORD):
            folder.keep(RECORD)
        folder.save_state(self.state, self._saved)
        for name in migration.OBSOLETE if is_migrated else ():
            folder.remove(name)
        self._saved, self._saved_text = self.state.copied(), self.overrides.text
        self._was_whole = True
