"""Export a class's marks as grades.csv, a filled gradebook, feedback and attention.txt.

`build_exports` computes them from the record, and `Outputs` puts them in the output folder.
"""

import io
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from importlib.metadata import version
from pathlib import Path

from grader.batch.copies import CopyFinder
from grader.batch.folder import OutputFolder, hash_of
from grader.batch.marks import Mark, MarkedWork
from grader.batch.state import State, Student
from grader.errors import UserError
from grader.lms.gradebook import NO_GRADE, write_csv
from grader.lms.join import SYSTEMS, Join
from grader.lms.names import fold
from grader.lms.system import NO_OWNER, Caution
from grader.report.cohort import check_totals
from grader.report.escaping import one_line
from grader.report.models import StudentReport
from grader.report.wording import shortened, student_text

GRADES, ATTENTION, FEEDBACK_ZIP = "grades.csv", "attention.txt", "for-lms/feedback.zip"
GRADEBOOKS = ("for-lms/gradebook.csv", "for-lms/gradebook.xls")
WITH_MARKS = (*GRADEBOOKS, FEEDBACK_ZIP, GRADES)  # the exports that a changed mark makes stale
COLUMNS = [
    *("submission", "id", "student", "status", "mark", "score", "max_score"),
    *("update", "exploration", "task1", "task2", "finding", "late_percent", "note", "identical_to"),
]
_BUILT_IN_CHECKS = COLUMNS[7:11]
Line = dict[str, str | float | None]
UNFINISHED = (
    b"A batch began to grade here and has not finished, so there is nothing to import. "
    b"If it was stopped, run it again.\n"
)
_version = cache(version)


class Topic(Enum):
    """The headings of attention.txt, in order."""

    FAILED = "Not graded, so the LMS keeps what it has"
    MOVED = "Marks that moved"
    REVIEW = "Held for review; release with `qgrade mark`, or `reviewed = true` in overrides.toml"
    UNMARKED = (
        "Held until they are marked by hand; use `qgrade mark`, or give `points` in overrides.toml"
    )
    UNREADABLE = "Zeros for work that could not be read"
    NEXT_STEP = "After importing"
    UNMATCHED = "Not matched to the gradebook; give `ids` in overrides.toml"
    CLOSED = "Graded, but the gradebook takes no grade here"
    ABSENT = "In the gradebook with no submission, so the LMS keeps what it has"
    STRAY = "In the download, but nobody's submission"
    OTHER_REPORT = "Reports in this folder that are of no student in its record, and are left out"
    REPLACED = "Grades that the import replaces"
    ZERO = "Zeros; some Moodle versions do not save one, so check these after importing"
    GROUP = "Named unlike their gradebook row; for a group, give all its `ids` in overrides.toml"
    COMMENT = "Your comments, which come back as the LMS exported them: without links or styles"
    ADJUSTED = "Marks that differ from the score"
    OUTDATED = "Points that still apply, since only the code changed after they were given"
    BY_HAND = "Graded on files that you gave, until the student's files in the LMS change"
    RESUBMITTED = "Handed in more than once"
    IDENTICAL = "The same code, or nearly, but for names, comments and layout; it costs nothing"
    NO_FEEDBACK = "Feedback that the LMS cannot take; the pages are in feedback/"
    FOLDER = "Kept or restored in this folder"


_TOPICS = {
    "needs-review": Topic.REVIEW,
    "unmarked": Topic.UNMARKED,
    "grader-error": Topic.FAILED,
    "not-graded": Topic.FAILED,
}


class Attention:
    """Lists of what was held, left out or changed, by topic."""

    def __init__(self, topics: type[Enum] = Topic) -> None:
        self._items: dict[Enum, list[str]] = {topic: [] for topic in topics}

    def add(self, topic: Enum, subject: str, detail: str = "") -> None:
        self._items[topic].append(one_line(f"{subject}: {detail}" if detail else subject))

    def sections(self) -> dict[Enum, list[str]]:
        return {topic: items for topic, items in self._items.items() if items}

    def text(self, *only: Enum, most: int | None = None) -> str:
        """Format the lists, or `only` some. `most` shortens each one, for a terminal."""
        topics = (topic for topic in self.sections() if topic in only or not only)
        return "\n".join(section(topic.value, self._items[topic], most) for topic in topics)


def section(title: str, items: list[str], most: int | None = None) -> str:
    """Format a titled list, or nothing if it is empty. `most` limits the items and their length."""
    shown = [shortened(item, 200) for item in items[:most]] if most else items
    rest = [f"and {len(items) - len(shown)} more"] if len(shown) < len(items) else []
    lines = [f"{title} ({len(items)}):", *map(one_line, shown), *rest]
    return "\n  ".join(lines) + "\n" if items else ""


@dataclass(frozen=True)
class Delivery:
    """What one student or group is to get."""

    mark: Mark
    comment: str
    page: Path | None


@dataclass
class Exports:
    attention: Attention = field(default_factory=Attention)
    lines: list[Line] = field(default_factory=list)  # of grades.csv
    deliveries: dict[str, Delivery] = field(default_factory=dict)  # by student
    files: dict[str, bytes] = field(default_factory=dict)  # by path in the folder
    filled: int | None = None  # how many rows of the gradebook got a grade, if there is one
    how_to_import: str = ""

    @property
    def failed(self) -> bool:
        return Topic.FAILED in self.attention.sections()


def build_exports(
    state: State, everyone: Iterable[MarkedWork], joined: Join | None, outputs: "Outputs | None"
) -> Exports:
    """Build the exports, one report at a time. Without `outputs`, feedback pages are left empty."""
    exports, copies = Exports(), CopyFinder()
    attention, lines, shares = exports.attention, dict[str, Line](), dict[int, tuple[float, str]]()
    # A class that was read by URL gets its feedback from `qgrade push`, and needs no zip.
    system = SYSTEMS[state.system] if state.system and not state.url else None
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for marked in everyone:
            student, comment, page = marked.student, marked.message, None
            if seen := marked.for_student():
                comment = student_text(seen)
                page = outputs.write_page(student, seen) if outputs else None
                if system and system.takes_files:
                    path, content = student.handin.feedback_path, page.read_bytes() if page else b""
                    if path and (file := system.feedback_file(path, comment, content)):
                        archive.writestr(*file)
                    else:
                        attention.add(Topic.NO_FEEDBACK, student.name)
            if report := marked.report:
                copies.add(student.name, report.source.values(), bool(report.score))
            exports.deliveries[student.name] = Delivery(marked.mark, comment, page)
            lines[student.name] = _line(marked)
            _mention(marked, attention)
            if joined:
                shares |= _rows_to_fill(marked, comment, joined, attention)
            elif student.handin.is_ownerless and marked.override.ids is None:
                attention.add(Topic.UNMATCHED, student.name, NO_OWNER)
    for first, *others in copies.groups():
        attention.add(Topic.IDENTICAL, ", ".join([first, *others]))
        if first in lines:  # otherwise it is one of qgrade's samples
            lines[first]["identical_to"] = others[0]
        for name in others:
            lines[name]["identical_to"] = first
    for row in joined.absent if joined else state.not_enrolled():
        attention.add(Topic.ABSENT, row.label)
    for path in state.strays:
        attention.add(Topic.STRAY, path)
    if system and archive.filelist:
        exports.how_to_import = system.how_to_import
    if joined:
        _fill(joined, shares, exports)
    if archive.filelist:
        exports.files[FEEDBACK_ZIP] = packed.getvalue()
    columns = dict.fromkeys([*COLUMNS, *(title for line in lines.values() for title in line)])
    exports.lines = [columns | line for line in lines.values()]
    text = write_csv([list(columns), *(list(map(cell, line.values())) for line in exports.lines)])
    exports.files[GRADES] = text.encode("ascii" if text.isascii() else "utf-8-sig")  # for Excel
    return exports


def describe_move(student: Student, mark: Mark) -> str:
    """Say how the mark has moved since it was last given out, if it has."""
    if not student.announced or student.last_mark == mark.value:
        return ""
    old, new = ("no mark" if v is None else f"{v:g}" for v in (student.last_mark, mark.value))
    return one_line(f"{student.name}: {old} becomes {new}")


def cell(value: str | float | None) -> str:
    """Format a cell of grades.csv, with an apostrophe before what a spreadsheet would run."""
    if not isinstance(value, str):
        return "" if value is None else f"{round(value, 4):.10g}"
    return ";".join(  # some spreadsheets start a new cell at each semicolon
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part
        for part in one_line(value).split(";")
    )


def _line(marked: MarkedWork) -> Line:
    student, mark = marked.student, marked.mark
    line: Line = {"submission": student.name, "id": student.handin.key, "student": student.person}
    line |= {"status": mark.status, "mark": mark.value, "note": mark.why}
    line["late_percent"] = mark.late_percent or None
    if mark.manual:
        line["out_of"] = mark.out_of
        line |= {f"manual_{part.name}": part.score for part in mark.manual}
    if report := marked.report:
        line |= {"score": report.score, "max_score": report.max_score}
        for id_, check in check_totals(report).items():
            line[id_ if id_ in _BUILT_IN_CHECKS else f"test_{id_}"] = check.score
        line["finding"] = report.findings[0].code if report.findings else None
    return line


def _mention(marked: MarkedWork, attention: Attention) -> None:
    """List what the instructor should know about one student's mark."""
    student, mark, name = marked.student, marked.mark, marked.student.name
    if move := describe_move(student, mark):
        attention.add(Topic.MOVED, move)
    if mark.status in _TOPICS:
        attention.add(_TOPICS[mark.status], name, mark.why)
    elif mark.explanation:
        attention.add(Topic.ADJUSTED, name, f"{mark.value:g} ({mark.why})")
    if mark.outdated:
        attention.add(Topic.OUTDATED, name)
    if marked.report and marked.report.is_unreadable and mark.status != "overridden":
        attention.add(Topic.UNREADABLE, name, marked.report.findings[0].message)
    if student.by_hand:
        attention.add(Topic.BY_HAND, name)
    elif student.code_attempt:
        detail = "the latest attempt has no code, so the earlier code and its time count"
        attention.add(Topic.RESUBMITTED, name, detail)
    elif student.handin.remark:
        attention.add(Topic.RESUBMITTED, name, student.handin.remark)


def _rows_to_fill(
    marked: MarkedWork, comment: str, joined: Join, attention: Attention
) -> dict[int, tuple[float, str]]:
    """Return the share and the comment for each of a student's rows that takes a grade."""
    handin, share, book = marked.student.handin, marked.mark.share, joined.book
    if share is None:
        return {}
    rows = {}
    for row in joined.rows.get(handin.name, []):
        if row.closed:
            attention.add(Topic.CLOSED, row.label, row.closed)
            continue
        rows[row.line] = share, comment
        old, new = row.cells[book.grade].strip(), book.points(share)
        if fold(old) not in NO_GRADE and _number(old) != _number(new):
            attention.add(Topic.REPLACED, row.label, f"{old} becomes {new}")
        for caution in joined.system.cautions(handin, row, _number(new) or 0):
            if caution is not Caution.GROUP:
                attention.add(Topic[caution.name], row.label)
            elif marked.override.ids is None:
                attention.add(Topic.GROUP, handin.name, f"only {row.label} gets the mark")
    return rows


def _fill(joined: Join, shares: dict[int, tuple[float, str]], exports: Exports) -> None:
    book, attention, exports.filled = joined.book, exports.attention, len(shares)
    for name, reason in joined.unmatched.items():
        attention.add(Topic.UNMATCHED, name, reason)
    if not shares:
        return
    if book.comment is None and not joined.system.takes_files:
        detail = "download the grade column on its own, with its comments, to have it filled"
        attention.add(Topic.NO_FEEDBACK, "everyone", detail)
    if book.next_step:
        attention.add(Topic.NEXT_STEP, book.next_step)
    exports.files[f"for-lms/gradebook{book.suffix}"] = book.filled(shares)
    exports.how_to_import = (
        f"Filled {book.header[book.grade]!r}, out of {book.maximum:g}, in {len(shares)} of "
        f"{len(book.rows)} rows. {joined.system.how_to_import} {book.next_step}"
    ).rstrip()


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


@dataclass(frozen=True)
class Outputs:
    """Writes and withdraws exports, and keeps a copy of any that the instructor has edited."""

    folder: OutputFolder
    state: State

    @property
    def _has_begun(self) -> bool:
        """Return whether files with the names of exports are qgrade's."""
        return self.state.has_download or bool(self.state.written)

    def require_free_names(self) -> None:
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
