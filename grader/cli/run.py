"""`qgrade run`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from grader.batch.record import ClassRecord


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
    from grader.batch.grading import Grader
    from grader.batch.record import ClassRecord
    from grader.batch.storage.identity import ChosenAssignment
    from grader.batch.workers import InThisThread, Workers
    from grader.files import require_writable
    from grader.grading.grade import grade
    from grader.intake.names import listed
    from grader.intake.read import default_name, whole_work
    from grader.lms.listing import list_submission

    options = options_from(quick, full, sandbox, engine, jobs)
    require_writable(out)
    with progress_bar() as progress:
        known = ClassRecord.open(out).state.assignment
        chosen = ChosenAssignment.load(assignment, known, out, same_assignment, progress)
        listing, wanted = list_submission(path, out), chosen.assignment.wanted
        files = {member.path: member for member in listing.members}
        grader = Grader(options, Workers(InThisThread(), 1), partial(grade, progress=progress))
        with ClassRecord.edit(out, progress) as record:
            record.use(chosen)
            given = name or default_name(path, wanted)
            source = None if name else whole_work(path.resolve(), wanted)
            student = record.add_submission(given, files, source)
            if record.state.written:
                record.check()
            report = record.grade(grader, only=student)[student] or record.report(student)
            remarks = _publish(record, student, is_renamed=student != given)
    assert report
    if listing.ignored:
        remarks.append(f"Ignored links and special files: {listed(listing.ignored)}.")
    if json:
        typer.echo(report.model_dump_json(indent=2, ensure_ascii=True))
    else:
        from grader.report.terminal import print_report

        print_report(report)
    for remark in remarks:
        typer.echo(remark, err=True)
    if report.status != "graded":
        raise typer.Exit(1)


def _publish(record: "ClassRecord", student: str, is_renamed: bool) -> list[str]:
    """Write the exports again if the folder has any, and return what to tell the user."""
    from grader.batch.exports.attention import Topic
    from grader.report.escaping import one_line

    has_exports, marked = bool(record.state.written), record.marked(student)
    assert marked
    remarks = [f"Saved as {record.root / student}.json."] if is_renamed else []
    if marked.mark.value is None and (has_exports or marked.mark.manual):
        remarks.append(f"No mark is sent: {marked.mark.why}")
    elif marked.mark.manual:
        mark = marked.mark
        remarks.append(f"With the parts marked by hand: {mark.value:g} / {mark.out_of:g}.")
    attention = record.export().attention if has_exports else record.announce(student)
    news = attention.text([Topic.MOVED, Topic.FOLDER]).rstrip()
    return [*map(one_line, remarks), *([news] if news else [])]
