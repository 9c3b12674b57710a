"""`qgrade export grades`, and the options and summary that it shares with `qgrade batch`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.common import progress_bar
from grader.errors import UserError

if TYPE_CHECKING:
    from grader.batch.exports.export import Exports
    from grader.batch.record import ClassRecord
    from grader.lms.gradebook import GradebookOptions

GradebookOption = Annotated[
    Path | None, typer.Option(help="Your LMS's gradebook export, to be filled in.")
]
ColumnOption = Annotated[
    str | None, typer.Option(help="The title or id of the gradebook's column to fill.")
]
OutOfOption = Annotated[
    float | None, typer.Option(help="The column's maximum, if the gradebook does not give it.")
]
MatchNamesOption = Annotated[
    bool,
    typer.Option("--match-names", help="Brightspace: where ids fail, accept a unique full name."),
]


def export_grades(
    reports: Annotated[Path, typer.Argument(help="A folder of reports.")] = Path("reports"),
    gradebook: GradebookOption = None,
    column: ColumnOption = None,
    out_of: OutOfOption = None,
    match_names: MatchNamesOption = False,
    restore_removed: Annotated[
        bool,
        typer.Option("--restore-removed", help="Put back values that overrides.toml has lost."),
    ] = False,
    confirm_removed: Annotated[
        bool, typer.Option("--confirm-removed", help="Accept that overrides.toml has lost them.")
    ] = False,
    confirm_overrides: Annotated[
        bool,
        typer.Option(
            "--confirm-overrides", help="Let every override stand for the present files and points."
        ),
    ] = False,
) -> None:
    """Write grades.csv, feedback and the filled gradebook again, without grading."""
    from grader.batch.record import ClassRecord

    if not any(reports.glob("*.json")):
        raise UserError(f"There are no reports in {reports}.")
    if restore_removed and confirm_removed:
        raise UserError("Give --restore-removed or --confirm-removed, not both.")
    book = read_gradebook(reports, gradebook, column, out_of, match_names)
    with progress_bar() as progress, ClassRecord.edit(reports, progress) as record:
        if book:
            record.set_gradebook(*book, any_column=True)
        if restore_removed:
            record.restore_removed()
        if confirm_removed:
            record.confirm_removed()
        if confirm_overrides:
            record.confirm_overrides()
        exports = record.export()
    print_summary(exports, record)
    raise typer.Exit(exit_status(exports, bool(book)))


def read_gradebook(
    out: Path, path: Path | None, column: str | None, out_of: float | None, match_names: bool
) -> "tuple[bytes, GradebookOptions] | None":
    from grader.batch.exports.export import WITH_MARKS
    from grader.lms.gradebook import GradebookOptions
    from grader.lms.sheet import MAX_BYTES

    options = GradebookOptions(column, out_of, match_names)
    if path is None:
        if options != GradebookOptions():
            raise UserError("--column, --out-of and --match-names need --gradebook.")
        return None
    if path.resolve() in [(out / name).resolve() for name in WITH_MARKS]:
        raise UserError(f"qgrade writes {path} itself. Keep the LMS's export somewhere else.")
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1), options
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def print_summary(exports: "Exports", record: "ClassRecord") -> None:
    from grader.batch.exports.export import ATTENTION, GRADES
    from grader.report.escaping import one_line

    marks = [d.mark.value for d in exports.deliveries.values() if d.mark.value is not None]
    mean = f", with a mean of {sum(marks) / len(marks):.1f}" if marks else ""
    typer.echo(f"Marks for {len(marks)} of {len(exports.lines)}{mean}.")
    if record.facts.covers:
        typer.echo(f"Graded: {one_line(record.facts.covers)}")
    attention = exports.attention.text(most=5)
    typer.echo(attention and f"\n{attention}")
    for name in dict.fromkeys([GRADES, ATTENTION, *exports.files]):
        typer.echo(f"Wrote {record.root / name}")
    folder = shlex.quote(str(record.root))
    if any(line["status"] in ("needs-review", "unmarked") for line in exports.lines):
        typer.echo(f"\nTo mark what is held, run: qgrade mark {folder}")
    if exports.filled == 0:
        typer.echo("No row of the gradebook got a grade, so there is no gradebook to import.")
    elif exports.filled:
        typer.echo(f"\n{exports.how_to_import}")
    if record.state.url:
        typer.echo(f"\nTo send the marks, run: qgrade push {folder}")


def exit_status(exports: "Exports", gave_gradebook: bool) -> int:
    """Return 1 if anyone is not graded, or if a gradebook got no grade though marking has begun."""
    statuses = {line["status"] for line in exports.lines}
    awaits_marking = "unmarked" in statuses and statuses <= {"unmarked", "needs-review"}
    is_empty = gave_gradebook and exports.filled == 0 and not awaits_marking
    return 1 if exports.failed or is_empty else 0
