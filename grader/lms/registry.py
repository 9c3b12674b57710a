"""The systems that qgrade knows, and telling which one a gradebook came from."""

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


def read_gradebook(data: bytes, options: GradebookOptions) -> tuple[System, Gradebook]:
    def writers(cells: list[str]) -> list[System]:
        if SYSTEMS["canvas"].is_header(cells):  # where an assignment may be called "Grade"
            return [SYSTEMS["canvas"]]
        return [system for system in SYSTEMS.values() if system.is_header(cells)]

    sheet = read_sheet(data, lambda cells: bool(writers(cells)))
    if sheet is None:
        raise UserError(
            "The gradebook has no header row that qgrade knows. It looks for Student and ID "
            "(Canvas), Identifier and Grade (a Moodle grading worksheet in English, German or "
            "French), Username and a grade column (Blackboard), or OrgDefinedId (Brightspace)."
        )
    system = writers([fold(cell) for cell in sheet.header])[0]
    return system, system.gradebook(sheet, options)


def grade_columns(data: bytes) -> list[str]:
    """Return the columns to choose from. A Moodle worksheet is of one assignment, so has none."""
    try:
        read_gradebook(data, GradebookOptions())
    except ColumnNeeded as error:
        return error.columns
    return []
