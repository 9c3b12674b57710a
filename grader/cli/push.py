"""`qgrade push`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import progress_bar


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
    from grader.batch.exports.attention import Topic, section
    from grader.batch.push.send import open_push, send
    from grader.report.escaping import one_line
    from grader.report.wording import counted

    with ExitStack() as stack:
        with progress_bar(in_logs_too=True) as progress:
            replacing = None if replace_all else replace or []
            plan = stack.enter_context(open_push(reports, replacing, progress))
        remote, attention = plan.remote, plan.exports.attention
        typer.echo(one_line(f"{remote.title}, out of {plan.rules.maximum:g}: {remote.url}"))
        for block in filter(None, [attention.text([Topic.MOVED, Topic.OUTDATED]), plan.text()]):
            typer.echo(f"\n{block.rstrip()}")
        typer.echo(f"\nUp to date already: {counted(plan.unchanged, 'student')}.")
        if not plan.count:
            typer.echo("There is nothing to send.")
            return
        if not yes:
            typer.confirm(f"Send to {counted(plan.count, 'student')}?", abort=True)
        with progress_bar(in_logs_too=True) as progress:
            result = send(plan, progress)
    typer.echo(f"Sent and read back: {result.saved} of {plan.count}.")
    if result.failures:
        typer.echo("\n" + section("Not saved; a second push tries these again", result.failures))
    if result.cut_off:
        typer.echo(f"qgrade: {result.cut_off}", err=True)
    raise typer.Exit(0 if result.saved == plan.count else 1)
