"""The commands that change a class record: `run`, `batch`, `export grades` and `push`."""

import json
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli import common
from grader.errors import UserError
from grader.options import Progress
from grader.report.escaping import one_line

if TYPE_CHECKING:
    from grader.batch.exports import Exports
    from grader.batch.record import ClassRecord
    from grader.intake.wanted import Wanted
    from grader.lms.download import Download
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


def run(
    path: Annotated[Path, typer.Argument(help="A folder, .py, .zip or .ipynb.")],
    as_json: common.JsonOption = False,
    out: common.OutOption = Path("reports"),
    name: Annotated[
        str | None, typer.Option(help="Whose work it is.", show_default="from the path")
    ] = None,
    assignment: common.OwnAssignmentOption = None,
    same_assignment: common.SameAssignmentOption = False,
    quick: common.QuickOption = False,
    full: common.FullOption = False,
    sandbox: common.SandboxOption = None,
    engine: common.EngineOption = None,
    jobs: common.JobsOption = None,
) -> None:
    """Grade one submission."""
    from grader.batch.grading import Grader, InThisThread, Workers
    from grader.batch.identity import ChosenAssignment
    from grader.batch.record import ClassRecord
    from grader.grading.grade import grade
    from grader.intake.names import listed
    from grader.intake.read import default_name, whole_work
    from grader.lms.download import list_submission

    options = common.options_from(quick, full, sandbox, engine, jobs)
    with common.progress_bar() as progress:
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
    if as_json:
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
    from grader.batch.exports import Topic

    has_exports, marked = bool(record.state.written), record.marked(student)
    assert marked
    remarks = [f"Saved as {record.root / student}.json."] if is_renamed else []
    if marked.mark.value is None and (has_exports or marked.mark.manual):
        remarks.append(f"No mark is sent: {marked.mark.why}")
    elif marked.mark.manual:
        mark = marked.mark
        remarks.append(f"With the parts marked by hand: {mark.value:g} / {mark.out_of:g}.")
    attention = record.export().attention if has_exports else record.announce(student)
    news = attention.text(Topic.MOVED, Topic.FOLDER).rstrip()
    return [*map(one_line, remarks), *([news] if news else [])]


def batch(
    path: Annotated[
        str,
        typer.Argument(
            help="A folder of submissions, an LMS download, or the URL of an assignment's "
            "page in Moodle or Canvas."
        ),
    ],
    out: common.OutOption = Path("reports"),
    gradebook: GradebookOption = None,
    column: ColumnOption = None,
    out_of: OutOfOption = None,
    match_names: MatchNamesOption = False,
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
    from grader.batch.grading import Grader, cluster_workers, local_workers
    from grader.batch.identity import ChosenAssignment
    from grader.batch.record import ClassRecord
    from grader.report.wording import counted

    options = common.options_from(quick, full, sandbox, engine, jobs)
    if out.resolve() == Path(path).resolve():
        raise UserError("The reports need a folder of their own. Give another --out.")
    book = _read_gradebook(out, gradebook, column, out_of, match_names)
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
        _print_summary(exports, record)
    raise typer.Exit(_exit_status(exports, bool(book)))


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
    book = _read_gradebook(reports, gradebook, column, out_of, match_names)
    with common.progress_bar() as progress, ClassRecord.edit(reports, progress) as record:
        if book:
            record.set_gradebook(*book, any_column=True)
        if restore_removed:
            record.restore_removed()
        if confirm_removed:
            record.confirm_removed()
        if confirm_overrides:
            record.confirm_overrides()
        exports = record.export()
    _print_summary(exports, record)
    raise typer.Exit(_exit_status(exports, bool(book)))


def _read_gradebook(
    out: Path, path: Path | None, column: str | None, out_of: float | None, match_names: bool
) -> "tuple[bytes, GradebookOptions] | None":
    from grader.batch.exports import WITH_MARKS
    from grader.lms.gradebook import MAX_BYTES, GradebookOptions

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


def _print_summary(exports: "Exports", record: "ClassRecord") -> None:
    from grader.batch.exports import ATTENTION, GRADES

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


def _exit_status(exports: "Exports", gave_gradebook: bool) -> int:
    """Return 1 if anyone is not graded, or if a gradebook got no grade though marking has begun."""
    statuses = {line["status"] for line in exports.lines}
    awaits_marking = "unmarked" in statuses and statuses <= {"unmarked", "needs-review"}
    is_empty = gave_gradebook and exports.filled == 0 and not awaits_marking
    return 1 if exports.failed or is_empty else 0


def push(
    reports: Annotated[
        Path, typer.Argument(help="The output folder of a batch on an LMS's URL.")
    ] = Path("reports"),
    yes: Annotated[bool, typer.Option("--yes", help="Send without asking.")] = False,
    replace: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Replace what a person entered for this submission."),
    ] = None,
    replace_all: Annotated[
        bool, typer.Option("--replace-all", help="The same, for every submission.")
    ] = False,
) -> None:
    """Send marks and feedback to Moodle or Canvas. It shows what would change, and asks first."""
    from grader.batch.exports import Topic, section
    from grader.batch.push import open_push, send
    from grader.report.wording import counted

    with ExitStack() as stack:
        with common.progress_bar(in_logs_too=True) as progress:
            replacing = None if replace_all else replace or []
            plan = stack.enter_context(open_push(reports, replacing, progress))
        remote, attention = plan.remote, plan.exports.attention
        typer.echo(one_line(f"{remote.title}, out of {plan.rules.maximum:g}: {remote.url}"))
        for block in filter(None, [attention.text(Topic.MOVED, Topic.OUTDATED), plan.text()]):
            typer.echo(f"\n{block.rstrip()}")
        typer.echo(f"\nUp to date already: {counted(plan.unchanged, 'student')}.")
        if not plan.count:
            typer.echo("There is nothing to send.")
            return
        if not yes:
            typer.confirm(f"Send to {counted(plan.count, 'student')}?", abort=True)
        with common.progress_bar(in_logs_too=True) as progress:
            result = send(plan, progress)
    typer.echo(f"Sent and read back: {result.saved} of {plan.count}.")
    if result.failures:
        typer.echo("\n" + section("Not saved; a second push tries these again", result.failures))
    if result.cut_off:
        typer.echo(f"qgrade: {result.cut_off}", err=True)
    raise typer.Exit(0 if result.saved == plan.count else 1)
