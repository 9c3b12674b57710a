"""Which rows of a gradebook get which submission's mark. Ids decide, and nothing is guessed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from grader.errors import UserError
from grader.lms.gradebook import Gradebook, GradebookOptions, Row
from grader.lms.registry import read_gradebook
from grader.lms.sheet import fold
from grader.lms.system import Handin, System, Unmatched


@dataclass(frozen=True)
class Join:
    system: System
    book: Gradebook
    rows: dict[str, list[Row]]  # by submission; each row is in one list at most
    unmatched: dict[str, str]  # why, by submission
    absent: list[Row]  # that no submission claims


def join(
    gradebook: bytes,
    options: GradebookOptions,
    source: System | None,
    handins: Sequence[Handin],
    chosen: Mapping[str, Sequence[str]],
) -> Join:
    """`source` made the download. `chosen` has the ids that the instructor gave a submission."""
    system, book = read_gradebook(gradebook, options)
    if source and source is not system:
        raise UserError(
            f"The submissions are from {source.name.title()}, "
            f"but the gradebook is from {system.name.title()}."
        )
    rows, unmatched = {}, {}
    claims: dict[int, list[str]] = defaultdict(list)
    for handin in handins:
        try:
            if source and handin.name not in chosen:
                found = source.rows_of(handin, book, options)
            else:
                found = [_row(id_, book) for id_ in chosen.get(handin.name, [handin.key])]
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


def _row(id_: str, book: Gradebook) -> Row:
    rows = book.by_any_id.get(fold(id_).removeprefix("#"), [])
    if len(rows) != 1:
        raise Unmatched(f"{'several rows have' if rows else 'no row has'} the id {id_}")
    return rows[0]
