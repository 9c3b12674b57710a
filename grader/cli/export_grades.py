"""`qgrade export grades`, and the options and summary that it shares with `qgrade batch`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.common import progress_bar
from grader.errors import UserError

if TYPE_CHECKING:
    from grader.batch.export import Exports
    from grader.batch.joining import GradebookFile
    from grader.batch.store import Store

GradebookOption = Annotated[
    Path | None, typer.Option(help="Your LMS's gradebook export, to be filled in.")
]
ColumnOption = Annotated[
    str | None, typer.Option(help="The gradebook column's title or id, if it has several.")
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
) -> None:
    """Write grades.csv, feedback and the filled gradebook again, without grading."""
    from grader.batch.export import export_folder
    from grader.batch.store import Store

    store = Store(reports)
    if not store.report_names():
        raise UserError(f"There are no reports in {reports}.")
    book = gradebook_from(store, gradebook, column, out_of, match_names)
    with progress_bar() as progress:
        exports = export_folder(store, book, progress)
    conclude(exports, store)


def gradebook_from(
    store: "Store", path: Path | None, column: str | None, out_of: float | None, match_names: bool
) -> "GradebookFile | None":
    from grader.batch.joining import GradebookFile
    from grader.lms.gradebook import GradebookOptions

    options = GradebookOptions(column, out_of, match_names)
    if path is None and options != GradebookOptions():
        raise UserError("--column, --out-of and --match-names need --gradebook.")
    return GradebookFile.read(path, options, store) if path else None


def conclude(exports: "Exports", store: "Store") -> None:
    """Print the summary, and exit."""
    marks = [line["mark"] for line in exports.lines if isinstance(line["mark"], int | float)]
    mean = f", with a mean of {sum(marks) / len(marks):.1f}" if marks else ""
    typer.echo(f"Marks for {len(marks)} of {len(exports.lines)}{mean}.\n")
    if attention := exports.attention.text(most=5):
        typer.echo(attention)
    for path in (store.grades, store.attention, *exports.uploads):
        typer.echo(f"Wrote {path}")
    folder = shlex.quote(str(store.root))
    if any(line["status"] in ("needs-review", "unmarked") for line in exports.lines):
        typer.echo(f"\nTo mark what is held, run: qgrade mark {folder}")
    if exports.filled == 0:
        typer.echo("No row of the gradebook got a grade, so there is no gradebook to import.")
    elif exports.filled:
        typer.echo(f"\n{exports.how_to_import}")
    elif exports.can_push:
        typer.echo(f"\nTo send the marks, run: qgrade push {folder}")
    raise typer.Exit(exit_status(exports))


def exit_status(exports: "Exports") -> int:
    """1 if anyone is not graded, or if a gradebook got no grade though marking has begun."""
    statuses = {line["status"] for line in exports.lines}
    awaits_marking = "unmarked" in statuses and statuses <= {"unmarked", "needs-review"}
    return 1 if exports.failed or (exports.filled == 0 and not awaits_marking) else 0
