"""Putting marks into a gradebook's rows, and saying what that leaves out or replaces."""

from collections.abc import Container

from grader.batch.attention import Attention, Topic
from grader.lms.gradebook import words
from grader.lms.join import Join
from grader.lms.system import Handin


class Filling:
    def __init__(self, joined: Join, attention: Attention, chosen: Container[str]) -> None:
        """`chosen` holds the submissions whose rows the instructor named."""
        self._joined, self._attention, self._chosen = joined, attention, chosen
        self._marks: dict[int, tuple[float, str]] = {}
        self.book = joined.book
        for name, reason in joined.unmatched.items():
            attention.add(Topic.UNMATCHED, name, reason)
        for row in joined.absent:
            attention.add(Topic.ABSENT, row.label)

    @property
    def count(self) -> int:
        return len(self._marks)

    @property
    def summary(self) -> str:
        column, rows = self.book.header[self.book.grade], len(self.book.rows)
        return f"Filled {column!r}, out of {self.book.maximum:g}, in {self.count} of {rows} rows."

    def add(self, handin: Handin, share: float, comment: str) -> None:
        system = self._joined.system.name
        for row in self._joined.rows.get(handin.name, []):
            if row.closed:
                self._attention.add(Topic.CLOSED, row.label, row.closed)
                continue
            self._marks[row.line] = share, comment
            old, new = row.cells[self.book.grade].strip(), self.book.points(share)
            if _number(old) not in (None, _number(new)):
                self._attention.add(Topic.REPLACED, row.label, f"{old} becomes {new}")
            if system == "moodle" and _number(new) == 0:
                self._attention.add(Topic.ZERO, row.label)
            # Canvas lists a group under its name and one member's id, and nowhere says who else.
            alike = "".join(words(handin.person)) in ("", "".join(words(row.person)))
            if system == "canvas" and not alike and handin.name not in self._chosen:
                self._attention.add(Topic.GROUP, handin.name, f"only {row.label} gets the mark")

    def finish(self) -> bytes | None:
        """The file to import, unless there is nothing in it."""
        if not self._marks:
            return None
        if self.book.comment is None and not self._joined.system.takes_files:
            detail = "download the grade column on its own, with its comments, to have it filled"
            self._attention.add(Topic.NO_FEEDBACK, "everyone", detail)
        return self.book.filled(self._marks)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
