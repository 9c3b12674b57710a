"""`qgrade check`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from grader.cli import common
from grader.errors import UserError

UNSANDBOXED = "This machine has no sandbox, so your code runs as it would under Python itself."
PRACTICE = "Task 2 was tried on practice worlds. The graded ones differ, and so may its mark."
PUBLIC_ONLY = "Only the public tests were run. Any hidden ones count toward your mark too."
NO_KIT = (
    "No kit was found here, so this is qgrade's built-in assignment. If you were given a kit, run "
    "this from its folder, or name that with --assignment."
)
NOT_EVERY_RUN = "Only the scored runs were played. For the whole Task 1 table, add --full."
PAGE = "check.html"


def check(
    path: Annotated[Path, typer.Argument(help="The file that you hand in, or its folder.")],
    json: common.JsonOption = False,
    html: Annotated[
        bool, typer.Option("--html", help="Also write a page, with tables and figures to save.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="The page to write.", show_default=PAGE)] = None,
    assignment: Annotated[
        Path | None,
        typer.Option(help="The kit's folder.", show_default="the one around PATH, or this one"),
    ] = None,
    quick: common.QuickOption = False,
    full: common.FullOption = False,
    sandbox: Annotated[
        Literal["docker", "native"] | None,
        typer.Option(help="Where your code runs.", show_default="one that is ready, or none"),
    ] = None,
    engine: common.EngineOption = None,
    jobs: common.JobsOption = None,
) -> None:
    """Check your own work before handing it in."""
    from grader.assignment.store import load_assignment
    from grader.files import require_writable, write_atomically
    from grader.grading.grade import grade
    from grader.intake.read import read_submission
    from grader.report.models import PracticeReport, for_student
    from grader.report.terminal import print_report
    from grader.report.wording import code_alone
    from grader.sandbox.choose import OwnCodeSandbox

    options = common.options_from(quick, full, sandbox, engine, jobs)
    kit = assignment or _kit_near(path)
    page = _page_path(out) if html or out else None
    if page:
        require_writable(page.parent)
    with common.progress_bar() as progress:
        practice = load_assignment(kit, progress, practice=True)
        settings = practice.settings
        submission = read_submission(path, wanted=practice.wanted)
        own_sandbox = OwnCodeSandbox(sandbox, settings.limits, settings.packages, progress)
        if own_sandbox.name == "none":
            typer.echo(UNSANDBOXED, err=True)
        report = grade(submission, practice, options, progress, own_sandbox)
    if report.error:
        raise UserError(f"The check could not be finished. {report.error}")

    applies = {
        NO_KIT: kit is None,
        UNSANDBOXED: own_sandbox.name == "none",
        code_alone(settings.manual_points): any(settings.manual_points.values()),
        PRACTICE: report.task2,
        PUBLIC_ONLY: settings.tests,
        NOT_EVERY_RUN: page and report.task1 and report.plan == "quick" and not full,
    }
    notes = [*(note for note, holds in applies.items() if holds), *report.notes]
    printed = own_sandbox.printed(len(practice.parts) + bool(settings.tests))
    only_in_practice = {"task2": report.task2, "notes": notes, "printed": printed}
    feedback = PracticeReport(**dict(for_student(report)) | only_in_practice)
    if page:
        from grader.report.pages import practice_page

        write_atomically(page, practice_page(feedback))
    if json:
        typer.echo(feedback.model_dump_json(indent=2, ensure_ascii=True))  # fits any pipe
    else:
        print_report(feedback)
    if page:
        typer.echo(f"\nWrote {page}. Open it in a browser to save tables and figures.", err=True)


def _kit_near(path: Path) -> Path | None:
    """Return the kit's folder, if it is `path`, its parent or the current folder."""
    from grader.settings.reading import SETTINGS_FILE

    folders = (path, path.parent, Path())
    return next((folder for folder in folders if (folder / SETTINGS_FILE).exists()), None)


def _page_path(out: Path | None) -> Path:
    """Return where to write the HTML page."""
    if out is None or out.is_dir():
        return (out or Path()) / PAGE
    if out.suffix.lower() not in (".html", ".htm"):  # it could be the student's own work
        raise UserError(f"--out names a page, so it must end in .html; found {out}.")
    return out
