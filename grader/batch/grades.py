"""grades.csv: a line for each submission."""

from typing import get_args

from grader.batch.marks import Mark
from grader.batch.record import Student
from grader.findings import CheckId
from grader.lms.sheet import write_csv
from grader.report.cohort import check_totals
from grader.report.escaping import one_line
from grader.report.models import Report

COLUMNS = [
    *("submission", "id", "student", "status", "mark", "score", "max_score", *get_args(CheckId)),
    *("finding", "late_percent", "note", "identical_to"),
]
Line = dict[str, str | float | None]


def line_for(student: Student, report: Report | None, mark: Mark) -> Line:
    line: Line = dict.fromkeys(COLUMNS)
    line |= {"submission": student.name, "id": student.handin.key, "student": student.person}
    line |= {"status": mark.status, "mark": mark.value, "note": mark.why}
    line["late_percent"] = mark.late_percent or None
    if report:
        line |= {"score": report.score, "max_score": report.max_score}
        for id_, (score, _) in check_totals(report).items():
            line[id_] = score
        line["finding"] = report.findings[0].code if report.findings else None
    if mark.manual:
        line["out_of"] = mark.out_of
        line |= {f"manual_{part.name}": part.score for part in mark.manual}
    return line


def grades_csv(lines: list[Line]) -> bytes:
    columns = list(lines[0]) if lines else COLUMNS  # manual parts add to them
    text = write_csv([columns, *([cell(line[key]) for key in columns] for line in lines)])
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs it for accents


def cell(value: str | float | None) -> str:
    if not isinstance(value, str):
        return "" if value is None else f"{round(value, 4):.10g}"
    # An apostrophe keeps a spreadsheet from running what follows. One that splits at semicolons
    # starts a cell after each.
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part
        for part in one_line(value).split(";")
    )
