"""Moodle: "Download all submissions", whose rows they belong to, and the feedback zip."""

import re
from collections.abc import Iterator

from grader.lms.comments import split_comment
from grader.lms.gradebook import Gradebook, GradebookOptions, Row
from grader.lms.moodle_worksheet import is_worksheet, read_worksheet
from grader.lms.names import group_key
from grader.lms.sheet import Sheet
from grader.lms.system import NO_OWNER, Caution, Entry, Feedback, Handin, System, Unmatched

ENTRY = re.compile(
    r"(?P<owner>(?P<person>[^/]+?)(?:_(?P<key>\d+))?)_assignsubmission_(?P<plugin>[a-z]+)"
    r"(?P<joint>_/|/|_)(?P<file>.+)"
)
DEFAULT_GROUP = ("default group", "standard gruppe", "standardgruppe", "groupe par défaut")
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
        ending = "" if parts["joint"] == "/" else "_"
        folder = f"{parts['owner']}_assignsubmission_file{ending}"
        if not parts["key"]:  # the default group, which no feedback zip can reach
            return Entry(path, parts["person"], parts["person"], file)
        return Entry(path, parts["key"], parts["person"], file, feedback_path=folder)

    def report_name(self, entry: Entry) -> str:
        return entry.person if entry.key == entry.person else super().report_name(entry)

    def is_header(self, cells: list[str]) -> bool:
        return is_worksheet(cells)

    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook:
        return read_worksheet(sheet, options)

    def rows_of(self, handin: Handin, book: Gradebook, options: GradebookOptions) -> list[Row]:
        """A group's number looks just like a participant's, so the name must agree as well."""
        if members := book.by_group.get(group_key(handin.person)):
            return _one_group(handin, members)
        rows = super().rows_of(handin, book, options)
        row, name = rows[0], group_key(handin.person).split()
        if row.group is not None:  # older versions give each member a copy: Team 7-Tamsin Vell
            group = group_key(row.group).split()
            if name[: len(group)] != group and not BLIND & set(name[:1]):
                raise Unmatched(f"no group in the worksheet is called {handin.person}")
            _refuse_default_group(handin, book.by_group.get(" ".join(group), rows))
        elif row.person and not set(name) & (set(group_key(row.person).split()) | BLIND):
            raise Unmatched(f"participant {handin.key} is {row.person} in the worksheet")
        return rows

    def cautions(self, handin: Handin, row: Row, points: float) -> Iterator[Caution]:
        if points == 0:
            yield Caution.ZERO
        if split_comment(row.comment).has_persons_words:
            yield Caution.COMMENT

    def feedback_file(self, handin: Handin, feedback: Feedback) -> tuple[str, bytes] | None:
        return (
            (f"{handin.feedback_path}/feedback.html", feedback.page())
            if handin.feedback_path
            else None
        )


def _one_group(handin: Handin, members: list[Row]) -> list[Row]:
    """Groups may share a name, but only the members of one share a time of submission."""
    _refuse_default_group(handin, members)
    if len({(row.group, row.submitted) for row in members}) > 1:
        raise Unmatched(f"several groups have a name like {handin.person}")
    return members


def _refuse_default_group(handin: Handin, members: list[Row]) -> None:
    """All who are in no group share one submission, whichever of them handed it in."""
    is_default = handin.key == handin.person or group_key(members[0].group or "") in DEFAULT_GROUP
    if is_default and len(members) > 1:
        labels = " or ".join(row.label for row in members[:5])
        raise Unmatched(f"{NO_OWNER}, such as {labels}")
