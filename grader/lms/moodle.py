"""Moodle: "Download all submissions", the offline grading worksheet and the feedback zip."""

import re
from datetime import datetime

from grader.errors import UserError
from grader.lms.dates import read_date
from grader.lms.gradebook import Gradebook, GradebookOptions, Row, cell_at, words
from grader.lms.sheet import Sheet, fold
from grader.lms.system import Entry, Feedback, Handin, System, Unmatched

ENTRY = re.compile(
    r"(?P<owner>(?P<person>[^/]+?)(?:_(?P<key>\d+))?)_assignsubmission_(?P<plugin>[a-z]+)"
    r"(?P<joint>_/|/|_)(?P<file>.+)"
)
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
NO = ("no", "nein", "non")
PARTICIPANT = re.compile(r"(?:participant|teilnehmer\D*?) ?(\d+)")
BLIND = {"participant", "teilnehmer", "teilnehmerin"}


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
        folder = f"{parts['owner']}_assignsubmission_file{'_' * (parts['joint'] != '/')}"
        if not parts["key"]:  # the default group, which no feedback zip can reach
            return Entry(path, parts["person"], parts["person"], file)
        return Entry(path, parts["key"], parts["person"], file, address=folder)

    def report_name(self, entry: Entry) -> str:
        return entry.person if entry.key == entry.person else super().report_name(entry)

    def is_header(self, cells: list[str]) -> bool:
        return all(set(map(fold, titles)) & set(cells) for titles in (IDENTIFIER, GRADE))

    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook:
        identifier, grade = sheet.need(*IDENTIFIER), sheet.need(*GRADE)
        sheet.need(*GRADED)  # Moodle refuses a worksheet without it
        if sheet.find(*SCALE) is not None:
            raise UserError("This assignment is graded on a scale. Change it to points in Moodle.")
        name, group, changeable = sheet.find(*NAME), sheet.find(*GROUP), sheet.find(*CHANGEABLE)
        submitted, maximum = sheet.find(*SUBMITTED), sheet.find(*MAXIMUM)
        other_ids = [identifier, *(sheet.find(*titles) for titles in OTHER_IDS)]
        rows = []
        for line, cells in sheet.rows.items():
            cells[identifier] = cells[identifier].strip()  # Moodle counts its bytes
            if cells[identifier] and any(cells[:identifier] + cells[identifier + 1 :]):
                number = PARTICIPANT.fullmatch(fold(cells[identifier]))
                row = Row(
                    line,
                    cells,
                    number[1] if number else cells[identifier],
                    cell_at(cells, name),
                    tuple(cell_at(cells, index) for index in other_ids),
                    group=None if group is None else cell_at(cells, group),
                    closed="locked in Moodle" * (fold(cell_at(cells, changeable)) in NO),
                    submitted=_time(cell_at(cells, submitted)),
                )
                rows.append(row)
        # Where Moodle's own rows are there, any other is a person's, such as a total.
        rows = [row for row in rows if row.key.isdecimal()] or rows
        stated = {cell_at(row.cells, maximum) for row in rows} - {""} or {""}
        maxima = {options.maximum(cell, sheet.header[grade]) for cell in stated}
        if len(maxima) > 1:
            raise UserError(f"The worksheet's rows disagree on the maximum: {sorted(stated)}.")
        comment = sheet.find(*COMMENTS)
        # Moodle ignores a feedback column that comes first.
        order = [*range(1, len(sheet.header)), 0] if comment == 0 else None
        return Gradebook(sheet.header, rows, grade, maxima.pop(), columns=order, comment=comment)

    def rows_of(self, handin: Handin, book: Gradebook, options: GradebookOptions) -> list[Row]:
        """A group's number looks just like a participant's, so the name must agree as well."""
        name = words(handin.person)
        if members := book.by_group.get(" ".join(name)):
            if len({row.group for row in members}) > 1:
                raise Unmatched(f"several groups have a name like {handin.person}")
            return members
        rows = super().rows_of(handin, book, options)
        row, group = rows[0], words(rows[0].group or "")
        if row.group is not None:  # older versions give each member a copy: Team 7-Tamsin Vell
            if name[: len(group)] != group and not BLIND & set(name[:1]):
                raise Unmatched(f"no group in the worksheet is called {handin.person}")
        elif row.person and not set(name) & (set(words(row.person)) | BLIND):
            raise Unmatched(f"participant {handin.key} is {row.person} in the worksheet")
        return rows

    def feedback_file(self, handin: Handin, feedback: Feedback) -> tuple[str, bytes] | None:
        return (f"{handin.address}/feedback.html", feedback.page()) if handin.address else None


def _time(cell: str) -> datetime | None:
    """As in "Monday, 2 March 2026, 9:54 PM"."""
    parts = re.fullmatch(r"(.{6,60}?)[, ]+(\d\d?):(\d\d)(?: ?([ap]m))?", fold(cell))
    return read_date(parts[1], int(parts[2]), int(parts[3]), parts[4]) if parts else None
