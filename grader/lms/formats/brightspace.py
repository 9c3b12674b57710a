"""D2L Brightspace: the assignment download, the grades import and the feedback zip."""

import re

from grader.lms.formats.dates import read_date
from grader.lms.gradebook import Gradebook, GradebookOptions, Row, Sheet, cell_at
from grader.lms.names import fold, name_key
from grader.lms.system import Entry, Handin, System, Unmatched

# The time has no colon and no leading zero: 105 PM is 13:05.
STAMP = (
    r"(?P<day>[^/_-]{0,20}?\d{4}),?\s(?P<hour>\d\d?)[_:]?(?P<minute>\d\d)(?:[ _]?(?P<half>[AP]M))?"
)
START = r"(?P<key>\d+)-(?P<title>\d+)(?: - |_)(?P<person>[^/]+?)(?: - |_)"
ENTRY = re.compile(rf"(?P<folder>{START}{STAMP})(?P<joint>/| - |_)(?P<file>.+)", re.I)
UNDATED = re.compile(r"(?P<key>\d+)-(?P<title>\d+) - (?P<person>[^/]+) - [^/]*\d[^/]*/(?P<file>.+)")
POINTS = re.compile(r"(?P<title>.+?) Points Grade *(?:<(?P<about>.*)>)?", re.I)
END = "End-of-Line Indicator"


class Brightspace(System):
    name = "brightspace"
    how_to_import = (
        "Import the gradebook under Grades > Import; a linked assignment's grades are published "
        'at once. Give feedback.zip to "Add Feedback Files".'
    )

    def entry(self, path: str) -> Entry | None:
        if parts := ENTRY.fullmatch(path):
            time = read_date(parts["day"], int(parts["hour"]), int(parts["minute"]), parts["half"])
            feedback_path = parts["folder"] + parts["joint"]
        elif parts := UNDATED.fullmatch(path):
            time, feedback_path = None, path[: parts.start("file")]
        else:
            return None
        return Entry(
            path,
            parts["key"],
            parts["person"],
            parts["file"],
            time,
            feedback_path=feedback_path,
            title=parts["title"],
        )

    def is_header(self, cells: list[str]) -> bool:
        graded = fold(END) in cells or any(POINTS.fullmatch(cell) for cell in cells)
        return "orgdefinedid" in cells or ("username" in cells and graded)

    def gradebook(self, sheet: Sheet, options: GradebookOptions) -> Gradebook:
        ids = [i for i in (sheet.find("OrgDefinedId"), sheet.find("Username")) if i is not None]
        names, email = (sheet.find("First Name"), sheet.find("Last Name")), sheet.find("Email")
        found = {i: p for i, cell in enumerate(sheet.header) if (p := POINTS.fullmatch(cell))}
        titles = {index: (parts["title"],) for index, parts in found.items()}
        grade = options.choose(sheet.header, titles)
        points = re.search(r"MaxPoints: *([\d.,]+)", found[grade]["about"] or "", re.I)
        rows = []
        for line, cells in sheet.rows.items():
            own = [id_ for index in ids if (id_ := cell_at(cells, index).removeprefix("#"))]
            if own:
                others = (*own[1:], cell_at(cells, email))
                rows.append(Row(line, [*cells, "#"], own[0], cell_at(cells, *names), others))
        # Beside exported rows, one with no "#", name or second id is a person's, such as a total.
        if any(cell_at(row.cells, *ids).startswith("#") for row in rows):
            rows = [
                r for r in rows if "#" in cell_at(r.cells, *ids) or r.person or any(r.other_ids)
            ]
        return Gradebook(
            [*sheet.header, END],
            rows,
            grade,
            options.maximum(points[1] if points else "", sheet.header[grade]),
            columns=[*ids, grade, len(sheet.header)],  # an import must leave out names
            column_id=fold(found[grade]["title"]),
        )

    def rows_of(self, handin: Handin, book: Gradebook, options: GradebookOptions) -> list[Row]:
        """Match by id if the name agrees, since the download's number may be an internal id."""
        first, *rest = re.split(r" - | ", handin.person, maxsplit=1)
        claims = [(handin.key, handin.person), (handin.key, "".join(rest))]
        if rest:  # some sites put the username or student number before the name
            claims.append((first, rest[0]))
        for id_, name in claims:
            rows = book.by_any_id.get(fold(id_), [])
            # With no names to compare, "tamsin" in "Tamsin Vell" could be anyone's username.
            certain = id_ == handin.key or not id_.istitle()
            if len(rows) == 1 and (rows[0].has_name(name) if rows[0].person else certain):
                return rows
        namesakes = book.by_name.get(name_key(handin.person), [])
        if len(namesakes) == 1 and options.match_names:
            return namesakes
        reason = f"no row has both the id {handin.key} and this name"
        if len(namesakes) == 1:
            reason += f"; --match-names would choose {namesakes[0].label}"
        elif namesakes:
            reason += f"; it could be {' or '.join(row.label for row in namesakes[:5])}"
        raise Unmatched(reason)
