"""`qgrade run`."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import (
    EngineOption,
    FullOption,
    JobsOption,
    JsonOption,
    OutOption,
    OwnAssignmentOption,
    QuickOption,
    SameAssignmentOption,
    SandboxOption,
    options_from,
    progress_bar,
)


def run(
    path: Annotated[Path, typer.Argument(help="A folder, .py, .zip or .ipynb.")],
    json: JsonOption = False,
    out: OutOption = Path("reports"),
    name: Annotated[
        str | None, typer.Option(help="Whose work it is.", show_default="from the path")
    ] = None,
    assignment: OwnAssignmentOption = None,
    same_assignment: SameAssignmentOption = False,
    quick: QuickOption = False,
    full: FullOption = False,
    sandbox: SandboxOption = None,
    engine: EngineOption = None,
    jobs: JobsOption = None,
) -> None:
    """Grade one submission."""
    from grader.batch.choice import Choice
    from grader.batch.opening import open_record
    from grader.batch.single import Single
    from grader.batch.store import Store
    from grader.files import require_writable
    from grader.grading.grade import grade
    from grader.intake.read import read_submission

    options = options_from(quick, full, sandbox, engine, jobs)
    store = Store(out)
    require_writable(out)
    with progress_bar() as progress:
        known = open_record(store).assignment
        choice = Choice.load(assignment, known, out, same_assignment, progress)
        submission = read_submission(path, name, choice.assignment.wanted)
        single = Single(store, choice, submission, path, named=bool(name))
        single.prepare()  # to refuse now, not after the grading
        report = grade(submission, choice.assignment, options, progress)
        report, remarks = single.save(report, progress)  # before printing, which a pipe can end
    if json:
        typer.echo(report.model_dump_json(indent=2, ensure_ascii=True))
    else:
        from grader.report.terminal import print_report

        print_report(report)
    for remark in remarks:
        typer.echo(remark, err=True)
    if report.status != "graded":
        raise typer.Exit(1)
