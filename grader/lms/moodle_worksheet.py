"""Moodle's offline grading worksheet."""

import re
from datetime import datetime

from grader.errors import UserError
from grader.lms.comments import as_html
from grader.lms.dates import read_date
from grader.lms.gradebook import Gradebook, GradebookOptions, Row, cell_at
from grader.lms.names import fold
from grader.lms.sheet import Sheet

# Each in English, German and French.
IDENTIFIER = ("Identifier", "ID", "Identifiant")
NAME = ("Full name", "Vollständiger Name", "Nom complet")
GRADE = ("Grade", "Bewertung", "Note")
MAXIMUM = ("Maximum grade", "Bestwertung", "Note maximale")
SCALE = ("Scale", "Skala", "Barème")
GROUP = ("Group", "Gruppe", "Groupe")
CHANGEABLE = (
    "Grade can be changed",
    "Bewertung kann geändert werden",
    "La note peut être modifiée",
)
SUBMITTED = (
    "Last modified (submission)",
    "Zuletzt geändert (Abgabe)",
    "Dernière modification (travail remis)",
)
GRADED = ("Last modified (grade)", "Zuletzt geändert (Bewertung)", "Dernière modification (note)")
COMMENTS = ("Feedback comments", "Feedback als Kommentar", "Feedback par commentaires")
OTHER_IDS = (
    ("Email address", "E-Mail-Adresse", "Adresse de courriel"),
    ("Username", "Anmeldename", "Nom d'utilisateur"),
    ("ID number", "ID-Nummer", "Numéro d'identification"),
)
STATUS = ("Status", "Statut")
WORKFLOW = (
    "Marking workflow state",
    "Status des Bewertungsworkflows",
    "Statut du flux d'évaluation",
)
# The first that a worksheet has: where French has another, "Date limite" is the cut-off date.
DUE = ("Due date", "Fälligkeitsdatum", "Date de remise", "À remettre jusqu'au", "Date limite")
# How a status begins for a draft, and for an attempt that was reopened and not yet handed in.
UNSUBMITTED = ("draft", "entwurf", "brouillon", "reopened", "erneut geöffnet", "rouvert")
NO = ("no", "nein", "non")
PARTICIPANT = re.compile(r"(?:participant|teilnehmer\D*?) ?(\d+)")
RELEASE = (
    "Marking workflow is on, so students see no grade until you set its state to Released. "
    "The worksheet cannot set it."
)


def is_worksheet(header: list[str]) -> bool:
    return all(set(map(fold, titles)) & set(header) for titles in (IDENTIFIER, GRADE))


def read_worksheet(sheet: Sheet, options: GradebookOptions) -> Gradebook:
    identifier, grade, graded = sheet.need(*IDENTIFIER), sheet.need(*GRADE), sheet.need(*GRADED)
    if sheet.find(*SCALE) is not None:
        raise UserError("This assignment is graded on a scale. Change it to points in Moodle.")
    rows, maximum, comment = _students(sheet), sheet.find(*MAXIMUM), sheet.find(*COMMENTS)
    stated = {cell_at(row.cells, maximum) for row in rows} - {""} or {""}
    maxima = {options.maximum(cell, sheet.header[grade]) for cell in stated}
    if len(maxima) > 1:
        raise UserError(f"The worksheet's rows disagree on the maximum: {sorted(stated)}.")
    # Moodle refuses a worksheet without `graded`, and ignores a feedback column that comes first.
    identity = [identifier, *(sheet.find(*titles) for titles in (NAME, *OTHER_IDS))]
    columns = [index for index in (*identity, grade, maximum, graded, comment) if index is not None]
    next_step = "" if sheet.find(*WORKFLOW) is None else RELEASE
    return Gradebook(
        sheet.header, rows, grade, maxima.pop(), columns, comment=comment, next_step=next_step
    )


def _students(sheet: Sheet) -> list[Row]:
    identifier, name, group = sheet.need(*IDENTIFIER), sheet.find(*NAME), sheet.find(*GROUP)
    status, changeable = sheet.find(*STATUS), sheet.find(*CHANGEABLE)
    submitted, comment = sheet.find(*SUBMITTED), sheet.find(*COMMENTS)
    other_ids = [identifier, *(sheet.find(*titles) for titles in OTHER_IDS)]
    later_due_dates, rows = _later_due_dates(sheet), []
    for line, cells in sheet.rows.items():
        cells[identifier] = cells[identifier].strip()  # Moodle counts its bytes
        if not cells[identifier] or not any(cells[:identifier] + cells[identifier + 1 :]):
            continue
        number = PARTICIPANT.fullmatch(fold(cells[identifier]))
        state, *remarks = cell_at(cells, status).split(" - ")
        row = Row(
            line,
            cells,
            number[1] if number else cells[identifier],
            cell_at(cells, name),
            tuple(cell_at(cells, index) for index in other_ids),
            group=None if group is None else cell_at(cells, group),
            closed="locked in Moodle" if fold(cell_at(cells, changeable)) in NO else "",
            comment=_comment(cell_at(cells, comment)),
            submitted=_time(cell_at(cells, submitted)),
            extension=_extension(remarks) or later_due_dates.get(line),
            hold_reason=f'Moodle says "{state}"' if fold(state).startswith(UNSUBMITTED) else "",
        )
        rows.append(row)
    # Where Moodle's own rows are there, any other is a person's, such as a total.
    return [row for row in rows if row.key.isdecimal()] or rows


def _extension(remarks: list[str]) -> datetime | None:
    """The one date in a status, in any language: "Extension granted until: Monday, ..."."""
    times = (_time(remark.partition(": ")[2].rstrip(" -")) for remark in remarks)
    return next(filter(None, times), None)


def _later_due_dates(sheet: Sheet) -> dict[int, datetime]:
    """By line. Once anyone has an override, every row has a due date, most of them the usual."""
    column = next((index for index in map(sheet.find, DUE) if index is not None), None)
    dates = {line: _time(cell_at(cells, column)) for line, cells in sheet.rows.items()}
    usual = min(filter(None, dates.values()), default=datetime.max)
    return {line: date for line, date in dates.items() if date and date > usual}


def _comment(exported: str) -> str:
    """Moodle exports HTML as text: a paragraph ends in three spaces, and ' stays an entity."""
    return as_html(re.sub(" {3,}", "\n", re.sub("&#(?:x27|0?39);", "'", exported)))


def _time(cell: str) -> datetime | None:
    """As in "Monday, 2 March 2026, 9:54 PM"."""
    parts = re.fullmatch(r"(.{6,60}?)[, ]+(\d\d?):(\d\d)(?: ?([ap]m))?", fold(cell))
    return read_date(parts[1], int(parts[2]), int(parts[3]), parts[4]) if parts else None
