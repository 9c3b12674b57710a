"""Read a gradebook from any of the four LMSs, and match submissions to its rows by id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from grader.errors import UserError
from grader.lms.formats.blackboard import Blackboard
from grader.lms.formats.brightspace import Brightspace
from grader.lms.formats.canvas import Canvas
from grader.lms.formats.moodle import Moodle
from grader.lms.gradebook import ColumnNeeded, Gradebook, GradebookOptions, Row, read_sheet
from grader.lms.names import fold, letters
from grader.lms.system import Handin, System, Unmatched

# The most distinctive names and headers come first.
SYSTEMS: dict[str, System] = {s.name: s for s in (Moodle(), Brightspace(), Blackboard(), Canvas())}
CODE_PAGE = (
    "The filled gradebook is not UTF-8: it keeps your file's encoding, so that your comments stay "
    "as they are. If the LMS asks for an encoding, choose that one, such as WINDOWS-1252."
)


SEPARATOR = re.compile(r"[-_. ]")
SHORTEST_NUMBER = 4  # in digits, so that the 7 of `team-7` is not taken for an id


def read_gradebook(data: bytes, options: GradebookOptions) -> tuple[System, Gradebook]:
    """Recognise an export's LMS by its header, and read it."""
    sheet = read_sheet(data, lambda cells: _system_of(cells) is not None)
    if not sheet or not (system := _system_of([fold(cell) for cell in sheet.header])):
        raise UserError(
            "The gradebook has no header row that qgrade knows. It looks for Student and ID "
            "(Canvas), Identifier and Grade (Moodle), Username and a grade column (Blackboard), "
            "or OrgDefinedId (Brightspace).\n"
            "A Moodle grading worksheet must be in English, German or French. To get it in "
            "English, choose English under Language in Moodle's user menu and download it again. "
            "Keep that language until you have uploaded the filled worksheet."
        )
    return system, _with_encoding(system.gradebook(sheet, options), sheet.encoding)


def _system_of(header: list[str]) -> System | None:
    systems = SYSTEMS["canvas"], *SYSTEMS.values()  # a Canvas assignment may be called "Grade"
    return next((system for system in systems if system.is_header(header)), None)


def _with_encoding(book: Gradebook, encoding: str) -> Gradebook:
    """Allow for a file that a spreadsheet saved in a code page, which the file does not name.

    Only its ASCII text is certain. Other names are flagged for `join` to check. If a person's
    comment has other text, the filled file keeps the encoding, so that those bytes are unchanged.
    """
    is_unicode = encoding.startswith("utf")
    rows = [
        replace(row, name_is_uncertain=True)
        if "?" in row.person or not (is_unicode or row.person.isascii())  # Excel's ? for a letter
        else row
        for row in book.rows
    ]
    if is_unicode or all(row.comment.isascii() for row in rows):
        return replace(book, rows=rows)
    return replace(
        book, rows=rows, encoding=encoding, next_step=f"{book.next_step} {CODE_PAGE}".strip()
    )


def grade_columns(data: bytes) -> list[str]:
    """Return the columns to choose from. A Moodle worksheet is of one assignment, so has none."""
    try:
        read_gradebook(data, GradebookOptions())
    except ColumnNeeded as error:
        return error.columns
    return []


@dataclass(frozen=True)
class Join:
    """The result of matching submissions to rows."""

    system: System
    book: Gradebook
    rows: dict[str, list[Row]]  # by submission; each row is in one list at most
    unmatched: dict[str, str]  # the reason, by submission
    absent: list[Row]  # the rows that no submission claims


def join(
    gradebook: bytes,
    options: GradebookOptions,
    source: System | None,
    handins: Sequence[Handin],
    chosen: Mapping[str, Sequence[str]],
) -> Join:
    """Read a gradebook and match the submissions to its rows.

    `source` is the LMS that the submissions came from. `chosen` has the ids that the instructor
    gave for some of them.
    """
    system, book = read_gradebook(gradebook, options)
    if source and source is not system:
        raise UserError(
            f"The submissions are from {source.name.title()}, "
            f"but the gradebook is from {system.name.title()}."
        )
    own_rows = partial(source.rows_of, book=book, options=options) if source else None
    return _check_names(assign(system, book, handins, chosen, own_rows), handins)


def assign(
    system: System,
    book: Gradebook,
    handins: Sequence[Handin],
    chosen: Mapping[str, Sequence[str]],
    own_rows: Callable[[Handin], list[Row]] | None,
) -> Join:
    """Match submissions to rows, by `own_rows` if it is given, or else by their names as ids."""
    ids = {h.name: chosen.get(h.name, [h.key]) for h in handins if h.name in chosen or not own_rows}
    # A name that is not an id may contain one, as `lab3-mtan` does.
    inside = _distinct_parts(
        [h.key for h in handins if ids.get(h.name) == [h.key] and fold(h.key) not in book.by_any_id]
    )
    rows, unmatched = {}, {}
    claims: dict[int, list[str]] = defaultdict(list)
    for handin in handins:
        try:
            if own_rows and handin.name not in ids:
                found = own_rows(handin)
            else:
                found = [_row(id_, inside.get(id_, []), book) for id_ in ids[handin.name]]
        except Unmatched as reason:
            unmatched[handin.name] = str(reason)
            continue
        rows[handin.name] = list({row.line: row for row in found}.values())
        for row in rows[handin.name]:
            claims[row.line].append(handin.name)
    for name, found in list(rows.items()):
        for row in found:
            if len(rivals := claims[row.line]) > 1:
                other = next(rival for rival in rivals if rival != name)
                unmatched[name] = f"{other} also belongs to {row.label}"
                rows.pop(name, None)
    return Join(system, book, rows, unmatched, [r for r in book.rows if r.line not in claims])


def _check_names(joined: Join, handins: Sequence[Handin]) -> Join:
    """Blank each uncertain name that its submission does not confirm, so none is passed on garbled.

    Every LMS matches an imported row by its id, and does not need the name.
    """
    names = {row.line: h.person for h in handins for row in joined.rows.get(h.name, [])}

    def check(row: Row) -> Row:
        name = names.get(row.line, "")
        if not row.name_is_uncertain or (name and letters(name) == letters(row.person)):
            return row
        parts = {cell for cell in row.cells if cell.strip() in row.person} - {row.key}
        uncertain = {cell for cell in parts if "?" in cell or not cell.isascii()}
        cells = ["" if cell in uncertain else cell for cell in row.cells]
        return replace(row, cells=cells, person=name if row.has_name(name) else "")

    return replace(
        joined,
        book=replace(joined.book, rows=list(map(check, joined.book.rows))),
        rows={name: list(map(check, rows)) for name, rows in joined.rows.items()},
        absent=list(map(check, joined.absent)),
    )


def _distinct_parts(names: list[str]) -> dict[str, list[str]]:
    """List each name's possible ids: what is left without the words that most names share."""
    cuts = {name: list(SEPARATOR.finditer(name)) for name in names}
    heads = Counter(name[: cut.end()] for name in cuts for cut in cuts[name])
    tails = Counter(name[cut.start() :] for name in cuts for cut in cuts[name])
    most, parts = max(1, len(cuts) / 2), {}
    for name, own in cuts.items():
        starts = [0, *(cut.end() for cut in own if heads[name[: cut.end()]] > most)]
        ends = [len(name), *(cut.start() for cut in own if tails[name[cut.start() :]] > most)]
        part = name[max(starts) : min(ends)]
        if part and not (part.isdecimal() and len(part) < SHORTEST_NUMBER):
            # A shared word may be part of the id, as in email addresses, so try it both ways.
            parts[name] = [name[start:end] for start in starts for end in ends]
    return parts


def _row(id_: str, parts: list[str], book: Gradebook) -> Row:
    ids = [fold(each).removeprefix("#") for each in (id_, *parts)]
    rows = list({row.line: row for each in ids for row in book.by_any_id.get(each, [])}.values())
    if len(rows) != 1:
        raise Unmatched(f"{'several rows have' if rows else 'no row has'} the id {id_}")
    return rows[0]
