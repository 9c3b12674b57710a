"""`qgrade view`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from grader.errors import UserError
from grader.report.escaping import one_line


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
    from grader.report.models import Report
    from grader.report.stored import read_report
    from grader.report.student import for_student
    from grader.report.terminal import print_report

    report = read_report(path)
    if student and isinstance(report, Report):
        report = for_student(report)
    if out:
        from grader.report.site import write_page

        return write_page(report, path, out)
    print_report(report)
    return None


def _view_folder(folder: Path, out: Path | None, student: bool) -> Path | None:
    from grader.report.class_terminal import print_class
    from grader.report.cohort import Entry
    from grader.report.stored import read_folder

    if student and not out:
        raise UserError("A class has no student's version. Name one report, or add --html.")
    skipped: list[str] = []
    found = read_folder(folder, skipped)
    try:
        if not (first := next(found, None)):
            raise UserError(f"{one_line(str(folder))} holds no reports. `qgrade run` writes them.")
        reports = chain([first], found)
        if out:
            from grader.report.site import write_class, write_students

            return write_students(reports, out) if student else write_class(reports, skipped, out)
        print_class(Entry.of(report) for _, report in reports)
        return None
    finally:
        for message in skipped:
            typer.echo(f"Left out: {message}", err=True)
