"""Canvas: "Download Submissions", "Re-upload Submissions" and the gradebook CSV."""

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from grader.errors import UserError
from grader.intake.wanted import Wanted
from grader.lms.gradebook import Gradebook, GradebookOptions, Row, Sheet, cell_at
from grader.lms.names import fold
from grader.lms.system import Caution, Entry, Handin, System, Unmatched

# The student's part of a name may hold digits and underscores too, so these match from the left.
UPLOAD = r"_(?:(?P<attachment>\d+)_(?P<file>[^/]+)|(?:text|link)\.html)"
ANONYMOUS = re.compile(rf"(?P<late>(?i:late)_)?(?P<key>anon_[^\W_]{{5}}){UPLOAD}")
NAMED = re.compile(rf"(?P<person>[^/]*?)_(?P<late>(?i:late)_)?(?P<key>\d+){UPLOAD}")
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
RENAMED = re.compile(rf"(?P<stem>.+?)-(?:\d|{UUID})(?P<suffix>\.py|\.ipynb)")
TOTAL = re.compile(r"(current|final) (score|points|grade)|^override (score|grade|status)", re.I)
ASSIGNMENT = re.compile(r"(.*?) ?\((\d+)\)")
NAME_COLUMNS = ("Student", "LastName", "FirstName")
ID_COLUMNS = ("ID", "SIS User ID", "SIS Login ID", "Integration ID")
CLOSED = {"ex": "excused in Canvas", "n/a": "not assigned in Canvas, or anonymous and not posted"}


class Canvas(System):
    name = "canvas"
    how_to_import = (
        "Import the gradebook under Grades > Import. Give feedback.zip to "
        '"Re-Upload Submissions" once: each upload adds a comment.'
    )

    def entry(self, path: str) -> Entry | None:
        if not (parts := ANONYMOUS.fullmatch(path) or NAMED.fullmatch(path)):
            return None
        person, file = parts.groupdict().get("person", ""), parts["file"]
        late = bool(parts["late"])
        return Entry(
            path, parts["key"], person, file, late=late, feedback_path=path if file else ""
        )

    def own_names(self, names: list[str], wanted: Wanted) -> list[str]:
        """Undo the suffix in `agent-1.py`, which Canvas adds to a name that was used before."""
        originals = [_original_name(name, wanted, len(names) > 1) for name in names]
        uses = Counter(originals)
        return [new if uses[new] == 1 else old for old, new in zip(names, originals, strict=True)]

    def identities(self, handin: Handin) -> tuple[str, ...]:
        """Add the attachment's id, which stays the same when anonymous work gets a user id."""
        parts = ANONYMOUS.fullmatch(handin.feedback_path) or NAMED.fullmatch(handin.feedback_path)
        if not parts:
            return super().identities(handin)
        attachment = f"attachment {parts['attachment']}"
        return (attachment,) if parts.re is ANONYMOUS else (handin.key, attachment)

    def is_header(self, cells: list[str]) -> bool:
        return "id" in cells and ("student" in cells or "lastname" in cells)

    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook:
        names = [sheet.find(title) for title in NAME_COLUMNS]
        ids = [sheet.find(title) for title in ID_COLUMNS]
        identity = [*names, *ids, sheet.find("Root Account"), sheet.need("Section")]
        fixed = [index for index in identity if index is not None]
        others = [index for index in range(len(sheet.header)) if index not in fixed]
        titles = _assignments(sheet.header, others)
        grade = _choose_column(sheet.header, titles, options)
        id_column, rows, preamble, points = sheet.need("ID"), [], [], ""
        for line, cells in sheet.rows.items():
            key, person = cell_at(cells, id_column), cell_at(cells, *names)
            if "points possible" in fold(person) and not key:
                points = cells[grade]
                cells[fixed[0]] = re.sub("(?i)points possible", "Points Possible", cells[fixed[0]])
                preamble.append(cells)
            elif key:
                key = cells[id_column] = key.removesuffix(".0")  # as pandas saves an id
                if not key.isdecimal():
                    raise UserError(
                        f"Line {line} of the gradebook has the ID {key!r}, but Canvas's are whole "
                        "numbers. Export it again, and do not save it from a spreadsheet."
                    )
                other_ids = tuple(cell_at(cells, index) for index in ids[1:])
                closed = CLOSED.get(fold(cells[grade]), "")
                rows.append(Row(line, cells, key, person, other_ids, closed=closed))
            elif set(cells) <= {"", "Manual Posting", "Muted"}:
                preamble.append(cells)
        return Gradebook(
            sheet.header,
            rows,
            grade,
            options.maximum(points, sheet.header[grade]),
            columns=[*fixed, grade],  # Canvas finds a student by the position of these
            preamble=preamble,
            column_id="".join(titles[grade][1:]),
            decimal_mark="," if re.search(r",\d\d$", points) else ".",
            delimiter=";" if sheet.delimiter == ";" else ",",
        )

    def rows_of(self, handin: Handin, book: Gradebook, options: GradebookOptions) -> list[Row]:
        if handin.key.startswith("anon_"):
            raise Unmatched("it is anonymous; post the grades in Canvas, then download again")
        members = [row for user in handin.members for row in book.by_key.get(str(user), [])]
        rows = members or super().rows_of(handin, book, options)
        # team_7_4021_88310_agent.py is from user 4021 of "team_7", though it reads as user 7.
        parts = NAMED.fullmatch(handin.feedback_path)
        if parts and re.match(r"\d+_", parts["file"]) and not rows[0].has_name(handin.person):
            raise Unmatched(f"it is unclear which number in {handin.feedback_path} is the user id")
        return rows

    def cautions(self, handin: Handin, row: Row, points: float) -> Iterator[Caution]:
        """Warn of a likely group: a download has its name and only one member's id."""
        if handin.person and not handin.members and not row.has_name(handin.person):
            yield Caution.GROUP

    def feedback_file(self, path: str, text: str, page: bytes) -> tuple[str, bytes] | None:
        """Make a file of the upload's type, since the student gets it under the upload's name."""
        if (content := _as_type(PurePosixPath(path).suffix.lower(), text, page)) is None:
            return None
        start, _, last = path.rpartition("_")
        # Canvas takes a last field that starts with "link" for a URL entry, and skips it.
        if last.startswith("link"):
            last = f"feedback-{last}"
        return f"{start}_{last}", content


def _original_name(name: str, wanted: Wanted, has_other_files: bool) -> str:
    """Remove Canvas's suffix only if grading needs that, since any name may end in a number."""
    if name in wanted.files or not (parts := RENAMED.fullmatch(name)):
        return name
    first = parts["stem"] + parts["suffix"]
    is_module = re.fullmatch(r"\w+\.py", first)
    return first if first in wanted.files or (is_module and has_other_files) else name


def _assignments(header: list[str], columns: list[int]) -> dict[int, tuple[str, ...]]:
    """Return the title and id of each assignment's column. A hand-made file may have no ids."""
    with_id = {i: parts.groups() for i in columns if (parts := ASSIGNMENT.fullmatch(header[i]))}
    if with_id:
        return with_id
    return {index: () for index in columns if not TOTAL.search(header[index])}


def _choose_column(
    header: list[str], titles: dict[int, tuple[str, ...]], options: GradebookOptions
) -> int:
    """Return the column to fill, unless Canvas would ignore that column in an import."""
    ignored = {
        index: f"Canvas's import can take {header[index]!r} for a total and ignore it. "
        "To fill that column, rename the assignment and export the gradebook again."
        for index in titles
        if TOTAL.search(header[index])
    }
    grade = options.choose(header, titles, note=" ".join(ignored.values()))
    if grade in ignored:
        raise UserError(ignored[grade])
    return grade


def _as_type(suffix: str, text: str, page: bytes) -> bytes | None:
    """Render feedback as a file with this suffix, or return None for an unknown type."""
    if suffix == ".py":
        return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines()).encode()
    if suffix in (".txt", ""):
        return text.encode()
    if suffix == ".ipynb":  # a raw cell, which no viewer renders as markup
        cell = {"cell_type": "raw", "metadata": {}, "source": text}
        notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        return json.dumps(notebook).encode()
    if suffix == ".zip":
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("feedback.html", page)
        return packed.getvalue()
    return None
