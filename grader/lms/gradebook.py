"""An exported gradebook: its students, the column to fill, and the file to import.

A `Sheet` is the bare table, as an LMS exports it or a spreadsheet saves it. Each LMS's format
turns that into a `Gradebook`.
"""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice

from grader.errors import UserError
from grader.lms.comments import as_html, marked, split_comment
from grader.lms.names import fold, group_key, letters, name_key, words

MAX_BYTES = 50 * 2**20
MAX_CELLS = 10_000_000
MAX_TITLE_ROWS = 30
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Latin-1 accepts any bytes. Every choice can be encoded back to the same bytes.
ENCODINGS = ["utf-8", "cp1252", "latin-1"]
NO_GRADE = ("", "-", "ex", "exempt", "n/a", "needs grading", "needs marking", "in progress")


class ColumnNeeded(UserError):
    """The instructor must say which of the gradebook's columns to fill."""

    def __init__(self, problem: str, columns: list[str]) -> None:
        listing = "".join(f"\n  {column!r}" for column in columns)
        super().__init__(f"{problem} Choose one with --column:{listing}")
        self.columns = columns


@dataclass(frozen=True)
class GradebookOptions:
    """How to fill a gradebook, as given on the command line."""

    column: str | None = None
    out_of: float | None = None
    match_names: bool = False
    titles: tuple[str, ...] = ()  # the assignment's names, which are tried if `column` is None

    def choose(
        self, header: list[str], names: Mapping[int, tuple[str, ...]], note: str = ""
    ) -> int:
        """Return the index of the column to fill, given each grade column's title and id.

        The column must match by name, even if there is no other: an export can be older than the
        assignment. `note` is added to the error when none matches.
        """
        if not names:
            raise UserError("The gradebook has no grade column. Add one in the LMS and export it.")
        wanted = set(map(fold, [self.column] if self.column else self.titles))
        found = [i for i, own in names.items() if wanted & set(map(fold, (header[i], *own)))]
        if len(found) == 1:
            return found[0]
        count = "Several grade columns are" if found else "No grade column is"
        called = f"called {self.column!r}" if self.column else "named after the assignment"
        raise ColumnNeeded(f"{count} {called}. {note}".strip(), [header[i] for i in names])

    def maximum(self, cell: str, column: str) -> float:
        """Return the column's maximum. `--out-of` is used only if the file does not give one."""
        try:
            stated = read_maximum(cell)
        except UserError:
            if self.out_of is None:
                raise
            stated = None
        if stated and self.out_of is not None and stated != self.out_of:
            raise UserError(f"--out-of is {self.out_of:g}, but {column!r} is out of {stated:g}.")
        maximum = stated or self.out_of
        if maximum is None:
            found = f": it has {cell[:30]!r} there" if cell.strip() else ""
            raise UserError(
                f"The gradebook does not say how many points {column!r} is out of{found}. "
                "Give the number with --out-of."
            )
        if not 0 < maximum < math.inf:
            raise UserError("--out-of must be a number above 0.")
        return maximum


@dataclass(frozen=True)
class Row:
    """One student, in a gradebook or in the list that an LMS's API gives."""

    line: int  # the line in the file, or the user id if the row came from an API
    cells: list[str]
    key: str  # the id that the LMS matches on import
    person: str
    other_ids: tuple[str, ...] = ()
    group: str | None = None  # None where the gradebook has no groups
    closed: str = ""  # why no grade may be written here
    comment: str = ""  # the feedback comment that the LMS has, as HTML
    submitted: datetime | None = None
    extension: datetime | None = None  # this student's own deadline
    hold_reason: str = ""  # why a person should look before a mark is sent
    name_is_uncertain: bool = False  # the file's encoding may have changed letters of `person`

    @property
    def label(self) -> str:
        return f"{self.person} ({self.key})" if self.person else self.key

    def has_name(self, name: str) -> bool:
        """Return whether `name` can be this student's, in any word order and spacing."""
        if letters(self.person) == letters(name):
            return True
        if not self.name_is_uncertain or name.isascii():
            return False
        intact = [w for w in re.split("[ ,]", self.person) if w.isascii() and "?" not in w]
        return all(word in "".join(words(name)) for word in words(" ".join(intact)))


@dataclass(frozen=True)
class Gradebook:
    """An export in which the column to fill has been chosen."""

    header: list[str]
    rows: list[Row]
    grade: int  # the column to fill
    maximum: float
    columns: list[int]  # the columns to write. Other grades are left out, since they may be stale
    preamble: list[list[str]] = field(default_factory=list)  # rows that are not students
    column_id: str = ""  # identifies the column, if the LMS exports all assignments in one file
    next_step: str = ""  # what the instructor must do after the import
    comment: int | None = None  # the column of feedback comments
    constants: dict[int, str] = field(default_factory=dict)  # cells that every written row needs
    decimal_mark: str = "."
    delimiter: str = ","
    quote_all: bool = False
    encoding: str = "utf-8"
    suffix: str = ".csv"

    def __post_init__(self) -> None:
        if not self.rows:
            raise UserError("The gradebook has a header but no students.")
        for first, *others in self.by_key.values():
            if others:
                raise UserError(
                    f"Lines {first.line} and {others[0].line} of the gradebook have the same id, "
                    f"{first.key!r}. Export it again, and upload it without saving it in between."
                )

    @cached_property
    def by_key(self) -> dict[str, list[Row]]:
        return _index([(row.key, row) for row in self.rows])

    @cached_property
    def by_any_id(self) -> dict[str, list[Row]]:
        return _index([(id_, row) for row in self.rows for id_ in (row.key, *row.other_ids)])

    @cached_property
    def by_group(self) -> dict[str, list[Row]]:
        return _index([(group_key(row.group or ""), row) for row in self.rows])

    @cached_property
    def by_name(self) -> dict[str, list[Row]]:
        return _index([(name_key(row.person), row) for row in self.rows])

    def points(self, share: float) -> str:
        """Format a share of the maximum. It never rounds above that, which Moodle would skip."""
        ceiling = math.floor(round(self.maximum * 100, 6)) / 100
        return f"{min(share * self.maximum, ceiling):.2f}".replace(".", self.decimal_mark)

    def filled(self, marks: Mapping[int, tuple[float, str]]) -> bytes:
        """Return the file to import, given a share of the maximum and a comment for some lines.

        Other students' rows are left out, since importing a row can clear or undo a grade.
        """
        table = [self.header, *self.preamble]
        for row in self.rows:
            if row.line in marks:
                share, comment = marks[row.line]
                changes = {**self.constants, self.grade: self.points(share)}
                if self.comment is not None:  # both systems that take one here store HTML
                    ours = as_html(marked(comment))
                    if not self.encoding.startswith("utf"):
                        ours = ours.encode("ascii", "xmlcharrefreplace").decode()
                    changes[self.comment] = split_comment(row.comment).replacing_ours(ours)
                table.append([changes.get(index, cell) for index, cell in enumerate(row.cells)])
        kept = ([cells[index] for index in self.columns] for cells in table)
        return write_csv(kept, self.delimiter, self.quote_all).encode(self.encoding)


def cell_at(cells: list[str], *columns: int | None) -> str:
    """Join the text of these columns, skipping any that is None."""
    return " ".join(cells[index].strip() for index in columns if index is not None).strip()


def _index(pairs: list[tuple[str, Row]]) -> dict[str, list[Row]]:
    index: dict[str, dict[int, Row]] = defaultdict(dict)
    for key, row in pairs:
        if key:
            index[fold(key)][row.line] = row
    return {key: list(rows.values()) for key, rows in index.items()}


@dataclass(frozen=True)
class Sheet:
    """A table without title rows, empty rows or untitled columns. All rows have one length."""

    header: list[str]
    rows: dict[int, list[str]]  # by their line in the file
    delimiter: str
    encoding: str

    def find(self, *titles: str) -> int | None:
        """Return the column with one of these titles, and respell its header as the LMS needs."""
        spelling = {fold(title): title for title in titles}
        found = [index for index, cell in enumerate(self.header) if fold(cell) in spelling]
        if len(found) > 1:
            raise UserError(f"The gradebook has more than one {titles[0]!r} column.")
        for index in found:
            self.header[index] = spelling[fold(self.header[index])]
        return found[0] if found else None

    def need(self, *titles: str) -> int:
        """Like `find`, but raise UserError if there is no such column."""
        index = self.find(*titles)
        if index is None:
            raise UserError(f"The gradebook has no {titles[0]!r} column. Export it again.")
        return index


def read_sheet(data: bytes, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """Return the table under the first row whose folded cells `is_header` accepts, if any."""
    if len(data) > MAX_BYTES:
        raise UserError(f"The gradebook is larger than {MAX_BYTES >> 20} MB.")
    if not data.strip():
        raise UserError("The gradebook is an empty file.")
    if data.startswith(WORKBOOK_SIGNATURES):
        raise UserError("The gradebook is a workbook or a zip. Export or save it as CSV.")
    from bs4.dammit import UnicodeDammit  # slow to import, and only a gradebook needs it

    decoded = UnicodeDammit(data, user_encodings=ENCODINGS)
    csv.field_size_limit(MAX_BYTES)  # Moodle puts a student's whole online text in one cell
    lines = io.StringIO(decoded.unicode_markup, newline="").readlines()
    for delimiter in ",;\t|":
        for start, line in enumerate(islice(lines, MAX_TITLE_ROWS)):
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header([fold(cell) for cell in header]):
                rows = _rows(lines, start, delimiter)
                encoding = decoded.original_encoding or "utf-8"
                return Sheet(*_rectangle(rows.pop(start + 1), rows), delimiter, encoding)
    return None


def _rows(lines: list[str], start: int, delimiter: str) -> dict[int, list[str]]:
    padded = f'{delimiter} "' in lines[start] or f"{delimiter} " in lines[start][:40]
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=padded, strict=True)
    rows, line = {}, start + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows[line] = cells
            line = start + reader.line_num + 1
    except csv.Error:
        raise UserError(f"Line {line} of the gradebook has a stray quotation mark.") from None
    return rows


def _rectangle(
    header: list[str], rows: dict[int, list[str]]
) -> tuple[list[str], dict[int, list[str]]]:
    """Drop untitled columns and repeated headers, and pad short rows."""
    if not rows:
        raise UserError("The gradebook has a header but no students.")
    titled = [index for index, title in enumerate(header) if title.strip()]
    if len(titled) * len(rows) > MAX_CELLS:
        raise UserError(f"The gradebook has more than {MAX_CELLS:,} cells.")
    kept = {}
    for line, cells in rows.items():
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UserError(
                f"Line {line} of the gradebook has {len(cells)} cells, but the header has "
                f"{len(header)}. A cell that holds the separator needs quotation marks."
            )
        if cells != header:
            kept[line] = [cells[index] if index < len(cells) else "" for index in titled]
    return [header[index].strip() for index in titled], kept


def read_maximum(cell: str) -> float | None:
    """Read a column's maximum, with either decimal mark. Return None if it is not a number."""
    text = re.sub(r"[\s']", "", cell)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise UserError(
            f"The gradebook's maximum {cell.strip()!r} has a decimal mark or a thousands "
            "separator, and it is unclear which. Give the number with --out-of."
        )
    if not (parts := re.fullmatch(r"(\d[\d.,]{0,12}?)(?:[.,](\d{1,12}))?", text)):
        return None
    return float(f"{re.sub('[.,]', '', parts[1])}.{parts[2] or 0}")


def write_csv(rows: Iterable[list[str]], delimiter: str = ",", quote_all: bool = False) -> str:
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)  # type: ignore[arg-type]
    return text.getvalue()
