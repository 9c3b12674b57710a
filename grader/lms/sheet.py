"""Read and write CSV files, as an LMS exports them or a spreadsheet saves them."""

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
# Latin-1 accepts any bytes. Every choice can be encoded back to the same bytes.
ENCODINGS = ["utf-8", "cp1252", "latin-1"]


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
