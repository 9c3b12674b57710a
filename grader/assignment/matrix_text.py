"""Reads a table of numbers from text, as spreadsheets, pandas, NumPy and MATLAB save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.errors import UserError

_SEPARATORS = (",", ";", "\t", "|", " ")
_DIRECTIONS = ["up", "right", "down", "left"]
_SAMPLE_CHARACTERS = 20_000
_SPELLINGS = str.maketrans("\u2212\u2013\u00a0\u202f\u2019'", "--    ")  # minus signs; grouping
_COMMENT = re.compile(r"%|#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?(?:inf|infinity|nan|(?:(?:[1-9]\d{{0,2}}(?:[ {group}]\d{{3}})+|\d+)"
        rf"(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?)",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, group in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def numbers(self) -> int:
        return sum(map(_is_number, self.cells))

    @property
    def has_text(self) -> bool:
        return self.numbers < sum(map(bool, self.cells))


def parse_table(text: str, shape: tuple[int, int]) -> NDArray[np.float64]:
    """Return the numbers, without titles, headers or an index column.

    An empty cell gives NaN. The caller checks the shape.
    """
    if "\0" in text:
        raise UserError('the file is not UTF-8 text. Save it as "CSV UTF-8".')
    sample = text[:_SAMPLE_CHARACTERS]
    separator = max(_SEPARATORS, key=lambda s: sum(row.numbers for row in _rows(sample, s)))
    header, body = _split(_rows(text, separator), shape)
    filled = sorted({n for row in body for n, cell in enumerate(row.cells) if cell})
    if len(filled) * len(body) > len(text):
        raise UserError("the rows differ in length.")
    if header and len(header.cells) < max(filled) + 1 and len(header.cells) == shape[1]:
        header = Row(header.line, ["", *header.cells])  # R and pandas may not head the index
    header = header and _only_columns(header, filled)
    body = [_only_columns(row, filled) for row in body]
    if len(body) == shape[0] + 1 and _counts(body[0].cells[-shape[1] :]):
        header, body = body[0], body[1:]
    numeric = [n for n in range(len(filled)) if any(_is_number(row.cells[n]) for row in body)]
    columns = _named_columns(header.cells if header else [], shape[1]) or numeric
    for n in sorted(numeric, key=columns.__contains__):
        by_index = sorted(body, key=lambda row: (len(row.cells[n]), row.cells[n]))
        if _counts([row.cells[n] for row in by_index]):
            is_spare = n not in columns or len(columns) > shape[1]
            # In a few rows, rewards of 1, 2, 3 may be chance; in many, they number the states.
            if is_spare or (n == 0 and len(body) >= 10 and by_index == body):
                body, columns = by_index, [column for column in columns if column != n]
                break
    return _values([_only_columns(row, columns) for row in body], separator)


def _named_columns(header: list[str], count: int) -> list[int]:
    """Return the actions' columns, if the header names them `up`, `right`... or `a1`, `a2`..."""
    names = [cell.lower() for cell in header]
    stems = {name.rstrip("0123456789") for name in names[: 2 * count]}
    numbered = (
        [f"{stem}{first + n}" for n in range(count)] for stem in sorted(stems) for first in (0, 1)
    )
    for wanted in (_DIRECTIONS, *numbered):
        others = [name for name in names if name not in wanted and name[-1:].isdigit()]
        if all(names.count(name) == 1 for name in wanted) and not others:
            return [names.index(name) for name in wanted]
    return []


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [_cleaned(cell) for cell in cells]) for cells in reader]
    except csv.Error:
        raise UserError(f"line {reader.line_num} has a quote that is never closed.") from None
    return [row for row in rows if row.cells not in ([], [""]) and not _COMMENT.match(row.cells[0])]


def _cleaned(cell: str) -> str:
    cell = cell.translate(_SPELLINGS).strip()
    return f"-{cell[1:-1]}" if cell[:1] + cell[-1:] == "()" else cell  # the accounting format


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _split(rows: list[Row], shape: tuple[int, int]) -> tuple[Row | None, list[Row]]:
    """Return the header row, if there is one, and the rows of numbers."""
    counts = [row.numbers for row in rows]
    if not any(counts):
        raise UserError("the file holds no numbers.")
    usual = Counter(filter(None, counts)).most_common(1)[0][0]
    full = [n for n, count in enumerate(counts) if 2 * count > usual]
    readings = list(_readings(rows, full[0], full[-1]))

    def fits(body: list[Row]) -> bool:
        is_headed = _counts(body[0].cells[-shape[1] :])
        return len(body) == (shape[0] + 1 if is_headed else shape[0])

    body = next(filter(fits, readings), readings[0])
    above = [row for row in rows if row.line < body[0].line and any(row.cells)]
    return above[-1] if above else None, body


def _readings(rows: list[Row], first: int, last: int) -> Iterator[list[Row]]:
    """Yield each list of rows that may be the table, the likeliest first.

    `first` and `last` are rows that are mostly numbers. Illegal moves may be left empty, so a
    corner's row can be sparse, and a terminal state's can be blank.
    """
    body = [row for row in rows[first : last + 1] if row.numbers]
    if len(body) > 1 and body[-1].cells[0].lower().rstrip(":") in ("total", "totals", "sum"):
        body.pop()
    yield body
    above = list(takewhile(lambda row: row.numbers and not row.has_text, reversed(rows[:first])))
    below = list(takewhile(lambda row: not row.has_text, rows[last + 1 :]))
    with_gaps = [*reversed(above), *rows[first : last + 1], *below]
    yield [row for row in with_gaps if row.numbers]
    yield [row for row in with_gaps if row.numbers or not any(row.cells)]


def _only_columns(row: Row, columns: list[int]) -> Row:
    return Row(row.line, [row.cells[n] if n < len(row.cells) else "" for n in columns])


def _counts(cells: list[str]) -> bool:
    """Return whether the cells count upward from 0 or from 1."""
    whole = [cell.removesuffix(".0") for cell in cells]
    return any(whole == [str(first + n) for n in range(len(cells))] for first in (0, 1))


def _values(body: list[Row], separator: str) -> NDArray[np.float64]:
    """Convert the rows' cells to numbers."""
    for number, row in enumerate(body, 1):
        for column, cell in enumerate(row.cells, 1):
            if cell and not _is_number(cell):
                where = f"row {number}, column {column} (line {row.line})"
                raise UserError(f"{where} is {cell[:30]!r}, not a number.")
    filled = [(row.line, cell) for row in body for cell in row.cells if cell]
    plain = str.maketrans({" ": None, ".": None, ",": None, _decimal_mark(filled, separator): "."})
    return np.array([[float(cell.translate(plain) or "nan") for cell in row.cells] for row in body])


def _decimal_mark(cells: list[tuple[int, str]], separator: str) -> str:
    """Return the table's decimal mark, or raise UserError if it is ambiguous, as in `1,234`."""
    against = {
        mark: next((cell for cell in cells if not pattern.fullmatch(cell[1])), None)
        for mark, pattern in _NUMBER.items()
    }
    if against["."] and against[","]:
        examples = " and ".join(
            f"{cell} (line {line})" for line, cell in filter(None, against.values())
        )
        raise UserError(f"decimal commas and points are mixed: {examples}.")
    if against["."] or against[","]:
        return "," if against["."] else "."
    for mark in (",", "."):
        marked = [cell for cell in cells if mark in cell[1]]
        if len(marked) == len(cells):  # a fixed three decimals
            return mark
        if marked and (mark, separator) != (".", ","):
            line, cell = marked[0]
            raise UserError(
                f"{cell} (line {line}) may be a whole number or have three decimals. "
                "Save the numbers with no thousands separator, or with four decimals."
            )
    return "."
