"""List the systems that qgrade knows, and read a gradebook from any of them."""

from dataclasses import replace

from grader.errors import UserError
from grader.lms.blackboard import Blackboard
from grader.lms.brightspace import Brightspace
from grader.lms.canvas import Canvas
from grader.lms.gradebook import ColumnNeeded, Gradebook, GradebookOptions
from grader.lms.moodle import Moodle
from grader.lms.names import fold
from grader.lms.sheet import read_sheet
from grader.lms.system import System

# The most distinctive names and headers come first.
SYSTEMS: dict[str, System] = {s.name: s for s in (Moodle(), Brightspace(), Blackboard(), Canvas())}
CODE_PAGE = (
    "The filled gradebook is not UTF-8: it keeps your file's encoding, so that your comments stay "
    "as they are. If the LMS asks for an encoding, choose that one, such as WINDOWS-1252."
)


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
