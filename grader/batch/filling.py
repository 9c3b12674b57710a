"""Putting marks into a gradebook's rows, and saying what that leaves out or replaces."""

from collections.abc import Container

from grader.batch.attention import Attention, Topic
from grader.lms.gradebook import NO_GRADE
from grader.lms.join import Join
from grader.lms.names import fold
from grader.lms.system import Caution, Handin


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
    def how_to_import(self) -> str:
        book = self.book
        column = f"{book.header[book.grade]!r}, out of {book.maximum:g}"
        summary = f"Filled {column}, in {self.count} of {len(book.rows)} rows."
        return f"{summary} {self._joined.system.how_to_import} {book.next_step}".rstrip()

    def add(self, handin: Handin, share: float, comment: str) -> None:
        for row in self._joined.rows.get(handin.name, []):
            if row.closed:
                self._attention.add(Topic.CLOSED, row.label, row.closed)
                continue
            self._marks[row.line] = share, comment
            old, new = row.cells[self.book.grade].strip(), self.book.points(share)
            if fold(old) not in NO_GRADE and _number(old) != _number(new):
                self._attention.add(Topic.REPLACED, row.label, f"{old} becomes {new}")
            for caution in self._joined.system.cautions(handin, row, _number(new) or 0):
                if caution is not Caution.GROUP:
                    self._attention.add(Topic[caution.name], row.label)
                elif handin.name not in self._chosen:
                    self._attention.add(Topic.GROUP, handin.name, f"only {row.label} gets the mark")

    def finish(self) -> bytes | None:
        """The file to import, unless there is nothing in it."""
        if not self._marks:
            return None
        if self.book.comment is None and not self._joined.system.takes_files:
            detail = "download the grade column on its own, with its comments, to have it filled"
            self._attention.add(Topic.NO_FEEDBACK, "everyone", detail)
        if self.book.next_step:
            self._attention.add(Topic.NEXT_STEP, self.book.next_step)
        return self.book.filled(self._marks)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
