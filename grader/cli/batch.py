"""`qgrade batch`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli import common, export_grades
from grader.errors import UserError
from grader.options import Progress

if TYPE_CHECKING:
    from grader.batch.record import ClassRecord
    from grader.intake.wanted import Wanted
    from grader.lms.download import Download


def batch(
    path: Annotated[
        str,
        typer.Argument(
            help="A folder of submissions, an LMS download, or the URL of an assignment's "
            "page in Moodle or Canvas."
        ),
    ],
    out: common.OutOption = Path("reports"),
    gradebook: export_grades.GradebookOption = None,
    column: export_grades.ColumnOption = None,
    out_of: export_grades.OutOfOption = None,
    match_names: export_grades.MatchNamesOption = False,
    assignment: common.OwnAssignmentOption = None,
    same_assignment: common.SameAssignmentOption = False,
    quick: common.QuickOption = False,
    full: common.FullOption = False,
    sandbox: common.SandboxOption = None,
    engine: common.EngineOption = None,
    jobs: common.JobsOption = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask cluster.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the lines of grades.csv as JSON, and no more.")
    ] = False,
) -> None:
    """Grade a class. Running it again grades only what is missing or changed."""
    import json

    from grader.batch.grading import Grader
    from grader.batch.record import ClassRecord
    from grader.batch.storage.identity import ChosenAssignment
    from grader.batch.workers import cluster_workers, local_workers
    from grader.report.wording import counted

    options = common.options_from(quick, full, sandbox, engine, jobs)
    if out.resolve() == Path(path).resolve():
        raise UserError("The reports need a folder of their own. Give another --out.")
    book = export_grades.read_gradebook(out, gradebook, column, out_of, match_names)
    pool = cluster_workers(scheduler) if scheduler else local_workers(options.jobs)
    if scheduler:  # a cluster's threads are its cores
        options = replace(options, jobs=1)
    with common.progress_bar(in_logs_too=True) as progress:
        record = ClassRecord.open(out)
        known = record.state.assignment
        chosen = ChosenAssignment.load(assignment, known, out, same_assignment, progress)
        with (
            _opened(path, chosen.assignment.wanted, record, progress) as download,
            pool as workers,
            ClassRecord.edit(out, progress) as record,
        ):
            record.use(chosen)
            record.add(download)
            if book:
                record.set_gradebook(*book, any_column=False)
            record.check()
            graded = record.grade(Grader(options, workers))
            exports = record.export()
    if as_json:
        typer.echo(json.dumps(exports.lines, indent=2))
    else:
        source = f" from {download.system.name.title()}" if download.system else ""
        count, successes = counted(len(download.work), "submission"), [*graded.values()].count(None)
        typer.echo(f"Read {count}{source}, and graded {successes} now.")
        export_grades.print_summary(exports, record)
    raise typer.Exit(export_grades.exit_status(exports, bool(book)))


@contextmanager
def _opened(
    path: str, wanted: "Wanted", record: "ClassRecord", progress: Progress
) -> Iterator["Download"]:
    from grader.lms.download import open_download

    if path.lower().startswith(("http://", "https://")):
        from grader.lms.remote.connection import connect, fetch_download

        with connect(path) as remote:
            progress("Listing the class", 0, 1)
            yield fetch_download(
                remote, wanted, record.fetch_once, record.overrides.parsed.deadline
            )
    else:
        with open_download(Path(path), wanted, record.root) as download:
            yield download
