"""`qgrade view` and `qgrade schema`."""

import json
import os
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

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
    from grader.batch.record import ClassRecord
    from grader.report.models import Report, read_report
    from grader.report.terminal import print_report

    report = read_report(path)
    if isinstance(report, Report):
        # Any other folder's files, such as those of a home folder, are none of qgrade's business.
        marks = (".batch", "history/record.jsonl", "overrides.toml")
        is_in_class = any((path.parent / name).exists() for name in marks)
        record = ClassRecord.open(path.parent if is_in_class else path)  # a file has no students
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
    from grader.files import write_atomically
    from grader.report import pages
    from grader.report.models import read_folder
    from grader.report.terminal import print_class

    if student and not out:
        raise UserError("A class has no student's version. Name one report, or add --html.")
    record = ClassRecord.open(folder)
    record.check(removals_too=False)
    rows, skipped = [], list[str]()
    for path, report in read_folder(folder, skipped):
        marked, link = record.marked_report(path.stem, report), ""
        if out and student:
            for name in (*marked.student.former_names, path.stem):
                earlier = pages.page_path(path.with_stem(name), out / pages.STUDENT_FOLDER)
                earlier.unlink(missing_ok=True)  # its mark may be held now
            if seen := marked.for_student():
                pages.write_page(seen, path, out)
            else:
                skipped.append(one_line(marked.why_no_feedback))
        elif out:
            page = pages.write_page(marked.for_instructor(), path, out, in_class=True)
            link = quote(os.fsencode(page.relative_to(out).as_posix()))
        rows.append(marked.summary(link))
    for message in skipped:
        typer.echo(f"Left out: {message}", err=True)
    if not rows:
        raise UserError(f"{one_line(str(folder))} holds no reports. `qgrade run` writes them.")
    absent = (record.marked(each.name) for each in record.state.in_order() if each.is_absent)
    rows += [marked.summary() for marked in absent if marked]
    if not out:
        print_class(rows)
        return None
    if student:
        return out / pages.STUDENT_FOLDER
    write_atomically(out / pages.LECTURE_PAGE, pages.lecture_page(rows))
    write_atomically(out / pages.CLASS_PAGE, pages.class_page(rows, skipped, pages.LECTURE_PAGE))
    return out / pages.CLASS_PAGE


def schema(
    student: Annotated[bool, typer.Option("--student", help="Of the student's version.")] = False,
) -> None:
    """Print the JSON Schema of a report."""
    from grader.report.models import Report, StudentReport

    model = StudentReport if student else Report
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    typer.echo(json.dumps(dialect | model.model_json_schema(), indent=2))
