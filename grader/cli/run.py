"""`qgrade run`."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import (
    AssignmentOption,
    EngineOption,
    FullOption,
    JobsOption,
    JsonOption,
    OutOption,
    QuickOption,
    SandboxOption,
    options_from,
    progress_bar,
)


def run(
    path: Annotated[Path, typer.Argument(help="A folder, .py, .zip or .ipynb.")],
    json: JsonOption = False,
    out: OutOption = Path("reports"),
    assignment: AssignmentOption = None,
    quick: QuickOption = False,
    full: FullOption = False,
    sandbox: SandboxOption = None,
    engine: EngineOption = None,
    jobs: JobsOption = None,
) -> None:
    """Grade one submission."""
    from grader.assignment.store import load_assignment
    from grader.batch.store import Store
    from grader.files import require_writable
    from grader.grading.grade import grade
    from grader.intake.read import read_submission

    options = options_from(quick, full, sandbox, engine, jobs)
    submission = read_submission(path)
    require_writable(out)
    with progress_bar() as progress:
        report = grade(submission, load_assignment(assignment, progress), options, progress)
    store = Store(out)
    earlier = store.report(report.submission) if report.error else None
    if earlier is None or earlier.error:  # a failure never replaces a mark
        store.save_report(report)  # before printing, which a closed pipe can end
    if json:
        typer.echo(report.model_dump_json(indent=2))
    else:
        from grader.report.terminal import print_report

        print_report(report)
    if report.status != "graded":
        raise typer.Exit(1)
