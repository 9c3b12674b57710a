"""A gradebook's cells, from a file as an LMS or a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from grader.errors import UserError
from grader.lms.names import fold

MAX_BYTES = 50 * 2**20
MAX_CELLS = 10_000_000
MAX_TITLE_ROWS = 30
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# What another script looks like when it is read as Windows-1252, and Western text never does:
# a word with no ASCII letter, or one of the signs that start a Japanese character.
GARBLED = re.compile(
    r"(?<![A-Za-z\x80-\uffff])[^\x00-\x7f\s]{2,}(?![A-Za-z\x80-\uffff])"
    r"|[\u0192\u02c6\u2030\u2039][^\s,]+"
)


@dataclass(frozen=True)
class Sheet:
    """Every row is as long as the header. Title rows and empty rows and columns are gone."""

    header: list[str]
    rows: dict[int, list[str]]  # by their line in the file
    delimiter: str
    utf16: bool

    def find(self, *titles: str) -> int | None:
        """The column with one of these titles, which is then spelled as the LMS needs it."""
        spelling = {fold(title): title for title in titles}
        found = [index for index, cell in enumerate(self.header) if fold(cell) in spelling]
        if len(found) > 1:
            raise UserError(f"The gradebook has more than one {titles[0]!r} column.")
        for index in found:
            self.header[index] = spelling[fold(self.header[index])]
        return found[0] if found else None

    def need(self, *titles: str) -> int:
        index = self.find(*titles)
        if index is None:
            raise UserError(f"The gradebook has no {titles[0]!r} column. Export it again.")
        return index


def read_sheet(data: bytes, is_header: Callable[[list[str]], bool]) -> Sheet | None:
    """The sheet under the first row that `is_header` accepts, given its folded cells."""
    if len(data) > MAX_BYTES:
        raise UserError(f"The gradebook is larger than {MAX_BYTES >> 20} MB.")
    if not data.strip():
        raise UserError("The gradebook is an empty file.")
    if data.startswith(WORKBOOK_SIGNATURES):
        raise UserError("The gradebook is a workbook or a zip. Export or save it as CSV.")
    from bs4.dammit import UnicodeDammit  # slow to import, and only a gradebook needs it

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    csv.field_size_limit(MAX_BYTES)  # Moodle puts a student's whole online text in one cell
    lines = io.StringIO(decoded.unicode_markup, newline="").readlines()
    for delimiter in ",;\t|":
        for start, line in enumerate(islice(lines, MAX_TITLE_ROWS)):
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header([fold(cell) for cell in header]):
                rows = _rows(lines, start, delimiter)
                encoding = decoded.original_encoding or ""
                if not encoding.startswith("utf"):
                    _require_western(rows)
                utf16 = encoding.startswith("utf-16")
                return Sheet(*_rectangle(rows.pop(start + 1), rows), delimiter, utf16)
    return None


def _require_western(rows: dict[int, list[str]]) -> None:
    for line, cells in rows.items():
        if garbled := GARBLED.search(",".join(cells)):
            raise UserError(
                f"The gradebook's encoding is neither UTF-8 nor Windows-1252: line {line} would "
                f'read {garbled[0][:20]!r}. Export it again, or save it as "CSV UTF-8".'
            )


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
    """A column's maximum, with either decimal mark. None if the cell holds no number."""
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
