"""Students who handed in nothing. One joins the class when overrides.toml names their id."""

from collections.abc import Iterable

from grader.batch.overrides import written_overrides
from grader.batch.record import Listing, Record, Student
from grader.batch.store import Store
from grader.lms.download import file_name
from grader.lms.gradebook import Row
from grader.lms.sheet import fold
from grader.lms.system import Handin


def enrol_absent(
    store: Store, record: Record, rows: Iterable[Row], text: str | None = None
) -> None:
    """`rows` are the gradebook's with no submission. `text` is tried in place of the file's."""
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
