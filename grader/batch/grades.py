"""grades.csv: a line for each submission."""

from typing import get_args

from grader.batch.marks import Mark
from grader.lms.sheet import write_csv
from grader.lms.system import Handin
from grader.report.escaping import one_line
from grader.report.models import CheckId, Report

COLUMNS = [
    *("submission", "id", "student", "status", "mark", "score", "max_score", *get_args(CheckId)),
    *("finding", "late_percent", "note", "identical_to"),
]
Line = dict[str, str | float | None]


def line_for(handin: Handin, person: str, report: Report | None, mark: Mark) -> Line:
    line: Line = dict.fromkeys(COLUMNS)
    line |= {"submission": handin.name, "id": handin.key, "student": person}
    line |= {"status": mark.status, "mark": mark.value, "note": mark.why}
    line["late_percent"] = mark.late_percent or None
    if report:
        line |= {"score": report.score, "max_score": report.max_score}
        line |= {check.id: check.score for check in report.checks}
        line["finding"] = report.findings[0].code if report.findings else None
    return line


def grades_csv(lines: list[Line]) -> bytes:
    text = write_csv([COLUMNS, *([_cell(line[key]) for key in COLUMNS] for line in lines)])
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs it for accents


def _cell(value: str | float | None) -> str:
    if not isinstance(value, str):
        return "" if value is None else f"{round(value, 4):.10g}"
    # An apostrophe keeps a spreadsheet from running what follows. One that splits at semicolons
    # starts a cell after each.
    parts = one_line(value).split(";")
    return ";".join("'" * part.lstrip(' "').startswith(tuple("=+-@")) + part for part in parts)
