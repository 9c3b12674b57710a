"""A class record beside its gradebook: whose rows are whose, and who handed in nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.batch.marks import Marks
from grader.batch.overrides import written_overrides
from grader.batch.record import Listing, Record, Student
from grader.batch.store import Store
from grader.errors import UserError
from grader.lms.gradebook import GradebookOptions, Row
from grader.lms.join import Join, join
from grader.lms.names import file_name, fold
from grader.lms.registry import SYSTEMS
from grader.lms.sheet import MAX_BYTES
from grader.lms.system import Handin


@dataclass(frozen=True)
class GradebookFile:
    content: bytes
    options: GradebookOptions = field(default_factory=GradebookOptions)

    @classmethod
    def read(cls, path: Path, options: GradebookOptions, store: Store) -> "GradebookFile":
        if path.resolve() in (store.grades.resolve(), (store.upload / path.name).resolve()):
            raise UserError(f"qgrade writes {path} itself. Keep the LMS's export somewhere else.")
        try:
            with path.open("rb") as file:
                return cls(file.read(MAX_BYTES + 1), options)
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.") from error

    def join(self, marks: Marks) -> Join:
        """Find the column, and each student's rows."""
        record = marks.record
        titles = [record.lms_title, record.download_title]
        if record.assignment:
            titles.append(record.assignment.title)
        options = replace(self.options, titles=tuple(filter(None, titles)))
        # Work that came with no id of the LMS's goes by its name, which may be any of a row's ids.
        ids = {s.name: [s.handin.key] for s in record.students if s.system != record.system}
        source = SYSTEMS[record.system] if record.system else None
        handins = [student.handin for student in record.students]
        return join(self.content, options, source, handins, ids | marks.overrides.chosen_ids)


def open_marks(
    store: Store, record: Record, gradebook: GradebookFile | None, overrides: str | None = None
) -> tuple[Marks, Join | None]:
    """The class's marks and rows. `overrides` is a text to try in place of overrides.toml."""
    unchecked = Marks(store, record, overrides, strict=False)
    absent = gradebook.join(unchecked).absent if gradebook else record.absent
    _enrol_absent(store, record, absent, overrides)
    marks = Marks(store, record, overrides)
    return marks, gradebook.join(marks) if gradebook else None


def _enrol_absent(store: Store, record: Record, rows: Iterable[Row], text: str | None) -> None:
    """Of `rows`, which have no submission, each joins the class whose id the overrides name."""
    written = written_overrides(store.overrides, text).students
    # One whose entry is gone stays until their mark has been listed as withdrawn.
    record.students = [
        student
        for student in record.students
        if not student.is_absent or student.name in written or student.last_mark is not None
    ]
    taken = {fold(name) for name in record.names()}
    free = {fold(name): name for name in written if name == file_name(name)}
    for row in rows:
        ids = [id_ for id_ in map(fold, (row.key, *row.other_ids)) if id_ not in taken]
        if name := next((free[id_] for id_ in ids if id_ in free), None):
            # The key is the one that their work would have, if it comes after all.
            handin = Handin(name, row.key if record.system else name, "")
            record.students.append(Student(handin=handin, listing=Listing.of([row]), absent=True))
            taken.add(fold(name))
    record.students.sort(key=lambda student: fold(student.name))
