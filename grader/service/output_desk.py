"""Marking the output folder of `qgrade batch`, on which other commands may run meanwhile.

Nothing is remembered between requests, and nothing is exported: the gradebook is not here. A save
withdraws the exports that it makes stale, and `push` or `export grades` writes them again.
"""

import shlex
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from grader.batch.attention import Attention
from grader.batch.export import mention
from grader.batch.grades import line_for
from grader.batch.handed_in import kept_files
from grader.batch.joining import open_marks
from grader.batch.opening import open_record
from grader.batch.outputs import Outputs
from grader.batch.store import Store
from grader.errors import UserError
from grader.intake.archive import Member
from grader.service.desk import Busy, Desk
from grader.service.marksheet import Marksheet
from grader.service.uploads import Folder, Notice, Result, Upload, Uploads

IN_USE = "Not saved: a batch or a push is using this folder. Save again when it has ended."


class OutputFolder(Folder):
    @property
    def store(self) -> Store:
        return Store(self.path)

    def gradebook(self, upload: Upload) -> None:
        return None

    def result(self) -> Result:
        marks, _ = open_marks(self.store, open_record(self.store), None)
        lines, attention = [], Attention()
        for student in marks.record.students:
            stored = self.store.report(student.name)
            report, mark = marks.current(student, stored), marks.final(student, stored)
            lines.append(line_for(student, report, mark))
            mention(attention, student, report, mark)
        command = "push" if marks.record.address else "export grades"
        how = f"When you have finished, run: qgrade {command} {shlex.quote(str(self.path))}"
        if marks.record.system and not marks.record.address:
            how += " --gradebook FILE"
        return Result(marks=lines, attention=Notice.all_of(attention), files=[], how_to_import=how)


class OutputDesk(Desk):
    """The folder stands as the one upload."""

    def __init__(self, store: Store) -> None:
        if not store.record.is_file() or not (assignment := open_record(store).assignment):
            raise UserError(f"There is no class record in {store.root}. Run `qgrade batch` first.")
        self._store, self._turn = store, threading.Lock()
        self.uploads = {
            "class": Upload(id="class", kind="class", name=assignment.title, state="done")
        }

    def token(self) -> str:
        return Uploads(self._store.state).token()

    def folder(self, upload: Upload) -> Folder:
        return OutputFolder(self._store.root)

    def files(self, upload: Upload, name: str) -> AbstractContextManager[dict[str, Member]]:
        students = open_record(self._store).students
        return kept_files(self._store, next((s for s in students if s.name == name), None))

    @contextmanager
    def marking(self, upload: Upload) -> Iterator[Marksheet]:
        with self._turn, self._store.locked(_refuse_to_wait):
            sheet = Marksheet(self.folder(upload), upload)
            yield sheet
            if sheet.changed:
                record = open_record(self._store)
                Outputs(self._store, record).withdraw_marks(sheet.changed)
                record.save(self._store)


def _refuse_to_wait(*_: object) -> None:
    """A batch may take an hour, and a browser would give up with no word on what was saved."""
    raise Busy(IN_USE)
