"""`qgrade check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import (
    EngineOption,
    FullOption,
    JobsOption,
    JsonOption,
    QuickOption,
    SandboxOption,
    options_from,
    progress_bar,
)
from grader.errors import UserError

UNSANDBOXED = "This machine has no sandbox, so your code runs as it would under Python itself."
PRACTICE = "Task 2 was tried on practice worlds. The graded ones differ, and so may its mark."


def check(
    path: Annotated[Path, typer.Argument(help="Your agent.py, or its folder.")],
    json: JsonOption = False,
    assignment: Annotated[
        Path | None,
        typer.Option(help="The kit's folder.", show_default="the one around PATH, or this one"),
    ] = None,
    quick: QuickOption = False,
    full: FullOption = False,
    sandbox: SandboxOption = None,
    engine: EngineOption = None,
    jobs: JobsOption = None,
) -> None:
    """Check your own work before handing it in."""
    from grader.assignment.store import load_assignment
    from grader.grading.grade import grade
    from grader.intake.read import read_submission
    from grader.report.student import for_student
    from grader.report.terminal import print_report
    from grader.sandbox.choose import choose_sandbox
    from grader.settings.reading import SETTINGS_FILE

    options = options_from(quick, full, sandbox, engine, jobs)
    nearby = (folder for folder in (path, path.parent, Path()) if (folder / SETTINGS_FILE).exists())
    with progress_bar() as progress:
        practice = load_assignment(assignment or next(nearby, None), progress, practice=True)
        settings = practice.settings.model_copy(update={"sandbox": None})
        submission = read_submission(path, wanted=practice.wanted)
        notes = [PRACTICE] if settings.points.task2 else []
        for name in () if sandbox else ("native", "docker"):  # native first: it builds nothing
            try:
                choose_sandbox(name, settings.limits, settings.packages, progress)
            except UserError:
                continue
            options = replace(options, sandbox=name)
            break
        if options.sandbox is None:
            typer.echo(UNSANDBOXED, err=True)
            options, notes = replace(options, sandbox="none"), [UNSANDBOXED, *notes]
        report = grade(submission, replace(practice, settings=settings), options, progress)
    if report.error:
        raise UserError(f"The check could not be finished. {report.error}")
    feedback = for_student(report.model_copy(update={"notes": notes + report.notes}))
    if json:
        typer.echo(feedback.model_dump_json(indent=2))
    else:
        print_report(feedback)
