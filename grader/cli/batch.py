"""`qgrade batch`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from grader.cli import common, export_grades
from grader.errors import UserError


def batch(
    path: Annotated[
        Path, typer.Argument(help="A folder of submissions or an LMS download, zipped or not.")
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
    from grader.batch.marking import Grader
    from grader.batch.opening import open_record
    from grader.batch.pool import local_workers
    from grader.batch.run import run_batch
    from grader.batch.store import Store
    from grader.lms.download import open_download
    from grader.report.wording import counted

    options, store = common.options_from(quick, full, sandbox, engine, jobs), Store(out)
    if out.resolve() == path.resolve():
        raise UserError("The reports need a folder of their own. Give another --out.")
    book = export_grades.gradebook_from(store, gradebook, column, out_of, match_names)
    pool = cluster_workers(scheduler) if scheduler else local_workers(options.jobs)
    if scheduler:  # a cluster's threads are its cores
        options = replace(options, jobs=1)
    with open_download(path, out) as download, pool as workers, common.progress_bar() as progress:
        known = open_record(store).assignment
        choice = Choice.load(assignment, known, out, same_assignment, progress)
        outcome = run_batch(download, store, Grader(choice, options, workers), book, progress)
    if as_json:
        typer.echo(json.dumps(outcome.lines, indent=2))
        raise typer.Exit(export_grades.exit_status(outcome))
    source = f" from {download.system.name.title()}" if download.system else ""
    count = counted(len(download.work), "submission")
    typer.echo(f"Read {count}{source}, and graded {outcome.regraded} now.")
    export_grades.conclude(outcome, store)
