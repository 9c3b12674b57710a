"""Blackboard Learn: the assignment download and the "Work Offline" grade file."""

import re
from dataclasses import replace
from datetime import datetime

from grader.errors import UserError
from grader.lms.comments import as_html
from grader.lms.gradebook import Gradebook, GradebookOptions, Row, Sheet, cell_at
from grader.lms.names import fold
from grader.lms.system import Entry, Read, System

ENTRY = re.compile(
    r"(?P<owner>[^/]+?_[^/]+?)_attempt_(?P<stamp>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>[^/]+))"
)
RECEIPT_NAME = re.compile(r"\A[^:\n]{1,30}: *(?P<person>.*) \((?P<user>[^()\n]+)\) *\r?$", re.M)
# The labels are translated, so the pairs are known by their indent.
RECEIPT_FILE = re.compile(r"^\t[^:\n]+: ?([^\r\n]+)\r?\n\t[^:\n]+: ?([^\r\n]+)", re.M)
GRADE = re.compile(r"(?P<title>.*?) *(?:\[(?P<about>[^\[\]]*)\])? *\| *(?P<id>\d+)")
POINTS = re.compile(r"[^:]*: *(?P<points>[\d.,]+) *(?P<kind>.*)")
USERNAME = ("Username", "User Name")
IDENTITY = ("Last Name", "First Name", "Student ID", "Last Access", "Availability")
COMMENTS = ("Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format")
EXEMPT = ("ex", "exempt", "exempted")


class Blackboard(System):
    name = "blackboard"
    takes_files = False
    how_to_import = 'Give the gradebook to "Work Offline > Upload", or to "Upload Gradebook".'

    def entry(self, path: str) -> Entry | None:
        if not (parts := ENTRY.fullmatch(path)):
            return None
        try:
            stamp = datetime.strptime(parts["stamp"], "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            return None
        # Title and username may both hold underscores. `refine` finds where one ends.
        return Entry(path, parts["owner"], "", parts["file"], stamp)

    def refine(self, entries: list[Entry], read: Read) -> list[Entry]:
        """Take the username, the student's name and the original file names from the receipts."""
        owner, present = entries[0].key, {entry.path for entry in entries}
        person, user, originals, hold_reasons = "", "", {}, {}
        for receipt in (entry for entry in entries if entry.file is None):
            text = read(receipt.path).decode("utf-8-sig", errors="replace")
            name = RECEIPT_NAME.search(text)
            if name and owner.lower().endswith(f"_{name['user'].lower()}"):
                person, user = name["person"], name["user"]
            # A student's comment can imitate these lines, so they count only for that attempt.
            attempt = receipt.path.removesuffix(".txt") + "_"
            for original, stored in RECEIPT_FILE.findall(text):
                if stored.startswith(attempt) and stored in present:
                    originals[stored] = re.split(r"[/\\]", original)[-1]
                elif stored.startswith(attempt):
                    hold_reasons[receipt.submitted] = (
                        f"the receipt lists {original}, which is missing"
                    )
        if not user and owner.count("_") == 1:
            user = owner.partition("_")[2]
        return [
            replace(
                entry,
                key=user or owner,
                person=person,
                file=originals.get(entry.path) or entry.file,
                title=owner[: -len(user) - 1] if user else "",
                hold_reason=hold_reasons.get(entry.submitted, ""),
            )
            for entry in entries
        ]

    def report_name(self, entry: Entry) -> str:
        return entry.key

    def is_header(self, cells: list[str]) -> bool:
        graded = any("|" in cell or "[" in cell for cell in cells) or "last name" in cells
        return bool(set(map(fold, USERNAME)) & set(cells)) and graded and len(cells) > 1

    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook:
        username, student_id = sheet.need(*USERNAME), sheet.find("Student ID")
        names = sheet.find("First Name"), sheet.find("Last Name")
        # A header without its id would make a new column, worth nothing.
        found = {
            i: parts for i, cell in enumerate(sheet.header) if (parts := GRADE.fullmatch(cell))
        }
        # Calculated columns, which take no grades, are out of "up to" some points.
        titles = {i: (p["title"], p["id"]) for i, p in found.items() if "up to" not in fold(p[0])}
        grade = options.choose(sheet.header, titles)
        about = POINTS.fullmatch(found[grade]["about"] or "")
        if about and fold(about["kind"]) in ("percentage", "letter", "text", "complete/incomplete"):
            raise UserError(
                f"Blackboard shows {found[grade]['title']!r} as {about['kind']}. "
                "Set its display to Score and download it again."
            )
        maximum = options.maximum(about["points"] if about else "", sheet.header[grade])
        end = min((index for index in found if index > grade), default=len(sheet.header))
        # Comment columns belong to the grade column before them, unless there is only one.
        nearby = range(grade + 1, end) if len(titles) > 1 else range(len(sheet.header))
        by_title = {fold(sheet.header[index]): index for index in nearby}
        own = {title: by_title[fold(title)] for title in COMMENTS if fold(title) in by_title}
        for title, index in own.items():
            sheet.header[index] = title
        comment, form = own.get("Feedback to Learner"), own.get("Feedback Format")
        rows = [
            Row(
                line,
                cells,
                cell_at(cells, username),
                cell_at(cells, *names),
                (cell_at(cells, student_id),),
                closed="exempt in Blackboard" if fold(cells[grade]) in EXEMPT else "",
                comment=_comment(cell_at(cells, comment), cell_at(cells, form)),
            )
            for line, cells in sheet.rows.items()
            if cell_at(cells, username)
        ]
        identity = [username, *(i for i in map(sheet.find, IDENTITY) if i is not None)]
        tabs = sheet.delimiter == "\t"
        return Gradebook(
            sheet.header,
            rows,
            grade,
            maximum,
            columns=[*sorted(identity), grade, *own.values()],
            column_id=found[grade]["id"],
            comment=comment,
            constants={} if comment is None or form is None else {form: "SMART_TEXT"},
            delimiter="\t" if tabs else ",",
            quote_all=True,
            encoding="utf-16" if sheet.encoding.startswith("utf-16") else "utf-8",
            suffix=".xls" if tabs else ".csv",
        )


def _comment(text: str, form: str) -> str:
    """Return a comment as HTML, since every comment is written back as smart text."""
    return as_html(text) if form == "PLAIN_TEXT" else text
