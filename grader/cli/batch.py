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
    from grader.batch.store import Store
    from grader.intake.wanted import Wanted
    from grader.lms.download import Download


def batch(
    path: Annotated[
        str,
        typer.Argument(
            help="A folder of submissions, an LMS download, or the address of an assignment's "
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

    from grader.batch.choice import Choice
    from grader.batch.cluster import cluster_workers
    from grader.batch.grading import Grader
    from grader.batch.opening import open_record
    from grader.batch.pool import local_workers
    from grader.batch.run import run_batch
    from grader.batch.store import Store
    from grader.report.wording import counted

    options, store = common.options_from(quick, full, sandbox, engine, jobs), Store(out)
    if out.resolve() == Path(path).resolve():
        raise UserError("The reports need a folder of their own. Give another --out.")
    book = export_grades.gradebook_from(store, gradebook, column, out_of, match_names)
    pool = cluster_workers(scheduler) if scheduler else local_workers(options.jobs)
    if scheduler:  # a cluster's threads are its cores
        options = replace(options, jobs=1)
    with common.progress_bar(in_logs_too=True) as progress:
        known = open_record(store).assignment
        choice = Choice.load(assignment, known, out, same_assignment, progress)
        with _opened(path, choice.assignment.wanted, store, progress) as download, pool as workers:
            exports = run_batch(download, store, Grader(choice, options, workers), book, progress)
    if as_json:
        typer.echo(json.dumps(exports.lines, indent=2))
        raise typer.Exit(export_grades.exit_status(exports))
    source = f" from {download.system.name.title()}" if download.system else ""
    count = counted(len(download.work), "submission")
    typer.echo(f"Read {count}{source}, and graded {exports.regraded} now.")
    export_grades.conclude(exports, store)


@contextmanager
def _opened(
    path: str, wanted: "Wanted", store: "Store", progress: Progress
) -> Iterator["Download"]:
    from grader.batch.overrides import class_deadline
    from grader.lms.download import open_download
    from grader.lms.remote.connection import connect, fetch_download
    from grader.lms.remote.urls import is_url

    if not is_url(path):
        with open_download(Path(path), wanted, store.root) as download:
            yield download
        return
    with connect(path) as remote:
        progress("Listing the class", 0, 1)
        deadline = class_deadline(store.overrides)
        with fetch_download(remote, wanted, store.fetched, deadline) as download:
            yield download
