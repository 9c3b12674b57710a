"""`qgrade view` and `qgrade schema`."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.errors import UserError
from grader.report.escaping import one_line

if TYPE_CHECKING:
    from grader.batch.marks import MarkedWork
    from grader.report.models import StudentReport


def view(
    path: Annotated[Path, typer.Argument(help="A JSON report, or a folder of them.")],
    html: Annotated[bool, typer.Option("--html", help="Write pages for a browser.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(help="Where pages go. Implies --html.", show_default="pages, by the reports"),
    ] = None,
    student: Annotated[
        bool, typer.Option("--student", help="Leave out what students may not see.")
    ] = False,
) -> None:
    """Show a report or a class, in the terminal or as pages."""
    try:
        if not path.exists():
            raise UserError(f"{one_line(str(path))} does not exist.")
        if html and not out:
            out = (path if path.is_dir() else path.parent) / "pages"
        written = (_view_folder if path.is_dir() else _view_file)(path, out, student)
    except BrokenPipeError:
        raise  # as from `| head`, which typer ends quietly
    except OSError as error:
        raise UserError(f"Cannot use {one_line(str(out or path))}: {error.strerror}.") from error
    if written:
        typer.echo(one_line(str(written)))


def _view_file(path: Path, out: Path | None, student: bool) -> Path | None:
    from grader.batch.record import ClassRecord
    from grader.report.models import Report, read_report
    from grader.report.terminal import print_report

    report = read_report(path)
    if isinstance(report, Report):
        # Any other folder's files, such as those of a home folder, are none of qgrade's business.
        marks = (".batch", "history/record.jsonl", "overrides.toml")
        record = ClassRecord(path.parent, blank=not any((path.parent / m).exists() for m in marks))
        record.check(removals_too=False)
        marked = record.marked_report(path.stem, report)
        if not student:
            report = marked.for_instructor()
        elif seen := marked.for_student():
            report = seen
        else:
            raise UserError(one_line(marked.why_no_feedback))
    if out:
        from grader.report.pages import write_page

        return write_page(report, path, out)
    print_report(report)
    return None


def _view_folder(folder: Path, out: Path | None, student: bool) -> Path | None:
    from grader.batch.record import ClassRecord
    from grader.report.models import read_folder
    from grader.report.terminal import print_class

    if student and not out:
        raise UserError("A class has no student's version. Name one report, or add --html.")
    skipped: list[str] = []
    found = read_folder(folder, skipped)
    try:
        if not (first := next(found, None)):
            raise UserError(f"{one_line(str(folder))} holds no reports. `qgrade run` writes them.")
        record = ClassRecord.open(folder)
        record.check(removals_too=False)
        each = ((p, record.marked_report(p.stem, report)) for p, report in chain([first], found))
        names = [student.name for student in record.state.in_order() if student.is_absent]
        absent = [marked.summary() for marked in map(record.marked, names) if marked]
        if not out:
            print_class(chain((marked.summary() for _, marked in each), absent))
            return None
        from grader.report.pages import write_class, write_students

        if student:
            return write_students(_students_versions(each, skipped), out)
        return write_class(
            ((p, s.for_instructor(), s.summary()) for p, s in each), absent, skipped, out
        )
    finally:
        for message in skipped:
            typer.echo(f"Left out: {message}", err=True)


def _students_versions(
    everyone: Iterable[tuple[Path, "MarkedWork"]], skipped: list[str]
) -> Iterator[tuple[Path, "StudentReport | None"]]:
    for path, marked in everyone:
        for name in marked.student.former_names:
            yield path.with_stem(name), None
        if (seen := marked.for_student()) is None:
            skipped.append(one_line(marked.why_no_feedback))
        yield path, seen


def schema(
    student: Annotated[bool, typer.Option("--student", help="Of the student's version.")] = False,
) -> None:
    """Print the JSON Schema of a report."""
    from grader.report.models import Report, StudentReport

    model = StudentReport if student else Report
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    typer.echo(json.dumps(dialect | model.model_json_schema(), indent=2))
