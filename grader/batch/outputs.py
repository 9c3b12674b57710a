"""Writing and withdrawing exports, without losing a file that the instructor made or edited."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from grader.batch.attention import Attention, Topic
from grader.batch.export import ATTENTION, GRADEBOOKS, WITH_MARKS, Exports, describe_move
from grader.batch.folder import OutputFolder, hash_of
from grader.batch.marks import Mark
from grader.batch.state import State, Student
from grader.errors import UserError
from grader.report.student import StudentReport

UNFINISHED = (
    b"A batch began to grade here and has not finished, so there is nothing to import. "
    b"If it was stopped, run it again.\n"
)
_version = cache(version)


@dataclass(frozen=True)
class Outputs:
    folder: OutputFolder
    state: State

    @property
    def _has_begun(self) -> bool:
        """Return whether files with the names of exports are qgrade's."""
        return self.state.has_download or bool(self.state.written)

    def require_room(self) -> None:
        """Refuse to start a record where a file of the user's has the name of an export."""
        for name in () if self._has_begun else (*WITH_MARKS, ATTENTION):
            if self.folder.has(name):
                raise UserError(
                    f"qgrade would write {self.folder.root / name}, but a file of yours is there. "
                    "Move it, or give another --out."
                )

    def withdraw(self, students: Iterable[Student]) -> None:
        """Remove every export with the mark of one of `students`, so that no crash leaves one."""
        for student in students:
            self._remove_page(student)
        for name in WITH_MARKS if self._has_begun else ():
            self._replace(name, None)

    def note_unfinished(self) -> None:
        if ATTENTION in self.state.written:
            self._replace(ATTENTION, UNFINISHED)

    def write_page(self, student: Student, seen: StudentReport) -> Path:
        """Write a feedback page if it has changed. Pages are the slow part of an export."""
        stamp, name = hash_of(_version("qgrade") + seen.model_dump_json())[:16], _page(student)
        if student.page != stamp or not self.folder.has(name):
            from grader.report.pages import student_page

            page = student_page(seen).encode()
            if not student.page and self.folder.read(name) not in (None, page):
                self.folder.keep(name)  # it may be the user's
            self.folder.write(name, page)
            self.state.put(student, page=stamp)
        return self.folder.root / name

    def write(self, exports: Exports) -> None:
        """Write the exports, and remove those that would now hold old marks."""
        state, attention = self.state, exports.attention
        for name, delivery in exports.deliveries.items():
            if delivery.page is None:
                self._remove_page(state.students[name])
        moves = self.announce({name: each.mark for name, each in exports.deliveries.items()})
        for name in WITH_MARKS:
            if moves or name not in GRADEBOOKS or exports.filled is not None:
                self._replace(name, exports.files.get(name))
        self._keep_if_edited(ATTENTION)
        self.tell_notices(attention)
        self.folder.write(ATTENTION, text := attention.text() or "Nothing needs attention.\n")
        state.written = state.written | {ATTENTION: hash_of(text)}

    def tell_notices(self, attention: Attention) -> None:
        for notice in self.state.notices:
            attention.add(Topic.FOLDER, notice)
        self.state.notices = []

    def announce(self, marks: dict[str, Mark]) -> list[str]:
        """Note that these marks have been given out. Log and return those that moved."""
        moves = []
        for name, mark in marks.items():
            student = self.state.students[name]
            if move := describe_move(student, mark):
                moves.append(move)
            if move or not student.announced:
                self.state.put(student, announced=True, last_mark=mark.value)
        if moves:
            now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
            self.folder.append("history/marks.txt", "".join(f"{now}  {move}\n" for move in moves))
        return moves

    def _remove_page(self, student: Student) -> None:
        if student.page:
            self.folder.remove(_page(student))
            if present := self.state.students.get(student.name):
                self.state.put(present, page="")

    def _replace(self, name: str, content: bytes | None) -> None:
        self._keep_if_edited(name)
        written = {other: digest for other, digest in self.state.written.items() if other != name}
        if content is None:
            self.folder.remove(name)
        else:
            self.folder.write(name, content)
            written[name] = hash_of(content)
        self.state.written = written

    def _keep_if_edited(self, name: str) -> None:
        content = self.folder.read(name)
        if content is not None and hash_of(content) != self.state.written.get(name):
            notice = f"A copy was kept of {name} as {self.folder.keep(name)}"
            self.state.notices = [*self.state.notices, notice]


def _page(student: Student) -> str:
    return f"feedback/{student.name}.html"
