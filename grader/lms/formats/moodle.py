"""Moodle: "Download all submissions", the offline grading worksheet and the feedback zip."""

import re
from collections.abc import Iterator
from datetime import datetime

from grader.errors import UserError
from grader.lms.comments import as_html, split_comment
from grader.lms.formats.dates import read_date
from grader.lms.gradebook import Gradebook, GradebookOptions, Row, Sheet, cell_at
from grader.lms.names import fold, group_key
from grader.lms.system import NO_OWNER, Caution, Entry, Handin, System, Unmatched

ENTRY = re.compile(
    r"(?P<owner>(?P<person>[^/]+?)(?:_(?P<key>\d+))?)_assignsubmission_(?P<plugin>[a-z]+)"
    r"(?P<joint>_/|/|_)(?P<file>.+)"
)
DEFAULT_GROUP = ("default group", "standard gruppe", "standardgruppe", "groupe par défaut")
BLIND = {"participant", "teilnehmer", "teilnehmerin"}

# The worksheet's column titles, in English, German and French.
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
# The first match is used, because "Date limite" can also be the French for the cut-off date.
DUE = ("Due date", "Fälligkeitsdatum", "Date de remise", "À remettre jusqu'au", "Date limite")
# How a status begins for a draft, and for an attempt that was reopened and not yet handed in.
UNSUBMITTED = ("draft", "entwurf", "brouillon", "reopened", "erneut geöffnet", "rouvert")
NO = ("no", "nein", "non")
PARTICIPANT = re.compile(r"(?:participant|teilnehmer\D*?) ?(\d+)")
RELEASE = (
    "Marking workflow is on, so students see no grade until you set its state to Released. "
    "The worksheet cannot set it."
)


class Moodle(System):
    name = "moodle"
    how_to_import = (
        'Give the gradebook to "Upload grading worksheet" first, and feedback.zip to "Upload '
        'multiple feedback files in a zip" after it. Moodle may skip a student who has an earlier '
        "grade record unless you allow it to update records that were modified more recently."
    )

    def entry(self, path: str) -> Entry | None:
        if not (parts := ENTRY.fullmatch(path)):
            return None
        file = parts["file"] if parts["plugin"] == "file" else None
        # Older importers need the trailing underscore of older downloads.
        ending = "" if parts["joint"] == "/" else "_"
        folder = f"{parts['owner']}_assignsubmission_file{ending}"
        if not parts["key"]:  # the default group, which no feedback zip can reach
            return Entry(path, parts["person"], parts["person"], file)
        return Entry(path, parts["key"], parts["person"], file, feedback_path=folder)

    def report_name(self, entry: Entry) -> str:
        return entry.person if entry.key == entry.person else super().report_name(entry)

    def is_header(self, cells: list[str]) -> bool:
        return all(set(map(fold, titles)) & set(cells) for titles in (IDENTIFIER, GRADE))

    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook:
        identifier, grade, graded = sheet.need(*IDENTIFIER), sheet.need(*GRADE), sheet.need(*GRADED)
        if sheet.find(*SCALE) is not None:
            raise UserError("This assignment is graded on a scale. Change it to points in Moodle.")
        rows, maximum, comment = _students(sheet), sheet.find(*MAXIMUM), sheet.find(*COMMENTS)
        stated = {cell_at(row.cells, maximum) for row in rows} - {""} or {""}
        maxima = {options.maximum(cell, sheet.header[grade]) for cell in stated}
        if len(maxima) > 1:
            raise UserError(f"The worksheet's rows disagree on the maximum: {sorted(stated)}.")
        # Moodle requires `graded`, and ignores a feedback column that comes first.
        identity = [identifier, *(sheet.find(*titles) for titles in (NAME, *OTHER_IDS))]
        columns = [
            index for index in (*identity, grade, maximum, graded, comment) if index is not None
        ]
        next_step = "" if sheet.find(*WORKFLOW) is None else RELEASE
        return Gradebook(
            sheet.header, rows, grade, maxima.pop(), columns, comment=comment, next_step=next_step
        )

    def rows_of(self, handin: Handin, book: Gradebook, options: GradebookOptions) -> list[Row]:
        """Match by number if the name agrees, since a group's number looks like a participant's."""
        if members := book.by_group.get(group_key(handin.person)):
            return _one_group(handin, members)
        rows = super().rows_of(handin, book, options)
        row, name = rows[0], group_key(handin.person).split()
        known = {*group_key(row.person).split(), *BLIND}
        if row.group is not None:  # older versions give each member a copy: Team 7-Tamsin Vell
            group = group_key(row.group).split()
            if name[: len(group)] != group and not BLIND & set(name[:1]):
                raise Unmatched(f"no group in the worksheet is called {handin.person}")
            _refuse_default_group(handin, book.by_group.get(" ".join(group), rows))
        elif row.person and not row.has_name(handin.person) and not set(name) & known:
            raise Unmatched(f"participant {handin.key} is {row.person} in the worksheet")
        return rows

    def cautions(self, handin: Handin, row: Row, points: float) -> Iterator[Caution]:
        if points == 0:
            yield Caution.ZERO
        if split_comment(row.comment).has_persons_words:
            yield Caution.COMMENT

    def feedback_file(self, path: str, text: str, page: bytes) -> tuple[str, bytes] | None:
        return f"{path}/feedback.html", page


def _one_group(handin: Handin, members: list[Row]) -> list[Row]:
    """Check that the rows are one group's. Groups may share a name, but not a submission time."""
    _refuse_default_group(handin, members)
    if len({(row.group, row.submitted) for row in members}) > 1:
        raise Unmatched(f"several groups have a name like {handin.person}")
    return members


def _refuse_default_group(handin: Handin, members: list[Row]) -> None:
    """Raise Unmatched for the one submission that all students in no group share."""
    is_default = handin.key == handin.person or group_key(members[0].group or "") in DEFAULT_GROUP
    if is_default and len(members) > 1:
        labels = " or ".join(row.label for row in members[:5])
        raise Unmatched(f"{NO_OWNER}, such as {labels}")


def _students(sheet: Sheet) -> list[Row]:
    identifier, name, group = sheet.need(*IDENTIFIER), sheet.find(*NAME), sheet.find(*GROUP)
    status, changeable = sheet.find(*STATUS), sheet.find(*CHANGEABLE)
    submitted, comment = sheet.find(*SUBMITTED), sheet.find(*COMMENTS)
    other_ids = [identifier, *(sheet.find(*titles) for titles in OTHER_IDS)]
    later_due_dates, rows = _later_due_dates(sheet), []
    for line, cells in sheet.rows.items():
        cells[identifier] = cells[identifier].strip()  # Moodle finds the id by its position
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
    # Beside Moodle's numbered rows, any other row was added by a person, such as a total.
    return [row for row in rows if row.key.isdecimal()] or rows


def _extension(remarks: list[str]) -> datetime | None:
    """Find the date in a status such as "Extension granted until: Monday, ..."."""
    times = (_time(remark.partition(": ")[2].rstrip(" -")) for remark in remarks)
    return next(filter(None, times), None)


def _later_due_dates(sheet: Sheet) -> dict[int, datetime]:
    """Return, by line, the due dates that are later than the class's, which is the earliest."""
    column = next((index for index in map(sheet.find, DUE) if index is not None), None)
    dates = {line: _time(cell_at(cells, column)) for line, cells in sheet.rows.items()}
    usual = min(filter(None, dates.values()), default=datetime.max)
    return {line: date for line, date in dates.items() if date and date > usual}


def _comment(exported: str) -> str:
    """Restore a comment's HTML. The export ends a paragraph with three spaces, and escapes '."""
    return as_html(re.sub(" {3,}", "\n", re.sub("&#(?:x27|0?39);", "'", exported)))


def _time(cell: str) -> datetime | None:
    """Read a time such as "Monday, 2 March 2026, 9:54 PM"."""
    parts = re.fullmatch(r"(.{6,60}?)[, ]+(\d\d?):(\d\d)(?: ?([ap]m))?", fold(cell))
    return read_date(parts[1], int(parts[2]), int(parts[3]), parts[4]) if parts else None
