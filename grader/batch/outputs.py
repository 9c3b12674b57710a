"""Writing and withdrawing an output folder's exports, without losing a file of the user's."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from grader.batch.attention import Attention, Topic
from grader.batch.marks import Mark
from grader.batch.record import UNKNOWN, Record, Student
from grader.batch.store import UPLOAD_NAMES, Store
from grader.errors import UserError
from grader.files import write_atomically

UNFINISHED = (
    "A batch began to grade here and has not finished, so there is nothing to import. "
    "If it was stopped, run it again.\n"
)


class Outputs:
    def __init__(self, store: Store, record: Record) -> None:
        self._store, self._record = store, record
        self._uploads = [store.upload / name for name in UPLOAD_NAMES]

    def require_room(self) -> None:
        """Refuse a folder in which a file of the user's own has the name of an export."""
        if self._record.has_download or self._record.written:
            return
        for path in (self._store.grades, self._store.attention, *self._uploads):
            if path.exists():
                raise UserError(
                    f"qgrade would write {path}, but a file of yours is there. "
                    "Move it, or give another --out."
                )

    def withdraw(self, students: Iterable[Student]) -> None:
        """Remove what regrading `students` makes stale, so that none of it outlasts a crash."""
        self.withdraw_marks(students)
        if self._store.attention.exists():
            self.replace(self._store.attention, UNFINISHED.encode())

    def withdraw_marks(self, students: Iterable[Student]) -> None:
        """Remove every export that has the mark of one of `students`."""
        for student in students:
            if student.last_mark is not None:  # so the page is qgrade's
                (self._store.feedback / f"{student.name}.html").unlink(missing_ok=True)
        for path in (self._store.grades, *self._uploads):
            self.replace(path, None)

    def replace(self, path: Path, content: bytes | None) -> None:
        """Write or remove an export. If it had been edited, keep a copy."""
        name = path.relative_to(self._store.root).as_posix()
        expected = self._record.written.pop(name, None)
        if path.is_file() and _hash(path.read_bytes()) != expected:
            copy = self._store.keep(path).relative_to(self._store.root)
            if expected != UNKNOWN:
                self._record.kept.append(f"{name} as {copy.as_posix()}")
        if content is None:
            path.unlink(missing_ok=True)
        else:
            write_atomically(path, content)
            self._record.written[name] = _hash(content)


def announce(student: Student, mark: Mark, attention: Attention) -> None:
    """List the mark if it has moved since it was last given out."""
    if student.announced and student.last_mark != mark.value:
        old, new = ("no mark" if v is None else f"{v:g}" for v in (student.last_mark, mark.value))
        attention.add(Topic.MOVED, student.name, f"{old} becomes {new}")
    student.announced, student.last_mark = True, mark.value


def log_moves(store: Store, attention: Attention) -> None:
    """Add them to the history, since the next command writes attention.txt afresh."""
    if moves := attention.sections().get(Topic.MOVED):
        log, now = store.history / "marks.txt", datetime.now(UTC)
        earlier = log.read_bytes() if log.exists() else b""
        lines = "".join(f"{now:%Y-%m-%d %H:%M} UTC  {move}\n" for move in moves)
        write_atomically(log, earlier + lines.encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
