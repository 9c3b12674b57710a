"""`qgrade view`."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.errors import UserError
from grader.report.escaping import one_line

if TYPE_CHECKING:
    from grader.batch.standing import Standing
    from grader.report.student import StudentReport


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
    from grader.batch.record import Record
    from grader.batch.standing import Standings
    from grader.batch.store import Store
    from grader.report.models import Report
    from grader.report.stored import read_report
    from grader.report.terminal import print_report

    report = read_report(path)
    if isinstance(report, Report):
        store = Store(path.parent)
        # Any other folder's files, such as those of a home folder, are none of qgrade's business.
        is_output = store.state.exists() or store.overrides.exists()
        standing = Standings(store, None if is_output else Record()).of(path.stem, report)
        if not student:
            report = standing.for_instructor()
        elif seen := standing.for_student():
            report = seen
        else:
            raise UserError(one_line(standing.withheld))
    if out:
        from grader.report.site import write_page

        return write_page(report, path, out)
    print_report(report)
    return None


def _view_folder(folder: Path, out: Path | None, student: bool) -> Path | None:
    from grader.batch.standing import Standings
    from grader.batch.store import Store
    from grader.report.class_terminal import print_class
    from grader.report.stored import read_folder

    if student and not out:
        raise UserError("A class has no student's version. Name one report, or add --html.")
    skipped: list[str] = []
    found = read_folder(folder, skipped)
    try:
        if not (first := next(found, None)):
            raise UserError(f"{one_line(str(folder))} holds no reports. `qgrade run` writes them.")
        standings = Standings(Store(folder))
        each = ((path, standings.of(path.stem, report)) for path, report in chain([first], found))
        absent = [entry for _, entry in standings.absent()]
        if not out:
            print_class(chain((standing.entry() for _, standing in each), absent))
            return None
        from grader.report.site import write_class, write_students

        if student:
            return write_students(_students_versions(each, skipped), out)
        return write_class(
            ((p, s.for_instructor(), s.entry()) for p, s in each), absent, skipped, out
        )
    finally:
        for message in skipped:
            typer.echo(f"Left out: {message}", err=True)


def _students_versions(
    standings: Iterable[tuple[Path, "Standing"]], skipped: list[str]
) -> Iterator[tuple[Path, "StudentReport | None"]]:
    for path, standing in standings:
        for name in standing.student.former_names:
            yield path.with_stem(name), None
        if (seen := standing.for_student()) is None:
            skipped.append(one_line(standing.withheld))
        yield path, seen
