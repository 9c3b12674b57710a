"""Match submissions to the rows of a gradebook, by id."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from grader.errors import UserError
from grader.lms.gradebook import Gradebook, GradebookOptions, Row
from grader.lms.names import fold, letters
from grader.lms.registry import read_gradebook
from grader.lms.system import Handin, System, Unmatched

SEPARATOR = re.compile(r"[-_. ]")
SHORTEST_NUMBER = 4  # in digits, so that the 7 of `team-7` is not taken for an id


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
