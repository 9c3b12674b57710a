"""Options and a progress bar that several commands share."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from grader.errors import UserError
from grader.options import Options, Progress, no_progress

AssignmentOption = Annotated[
    Path | None,
    typer.Option(help="A folder made by `qgrade init`.", show_default="the built-in assignment"),
]
OwnAssignmentOption = Annotated[
    Path | None,
    typer.Option(
        help="A folder made by `qgrade init`.",
        show_default="that of --out, or else the built-in assignment",
    ),
]
SameAssignmentOption = Annotated[
    bool,
    typer.Option("--same-assignment", help="Go on though --out seems to be another assignment's."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the report, not a summary.")]
OutOption = Annotated[Path, typer.Option(help="Where reports go.")]
QuickOption = Annotated[bool, typer.Option("--quick", help="Play only what can change the mark.")]
FullOption = Annotated[bool, typer.Option("--full", help="Also play every Task 1 run to its end.")]
SandboxOption = Annotated[
    Literal["docker", "native"] | None,
    typer.Option(help="Where student code runs.", show_default="docker if it works"),
]
EngineOption = Annotated[
    Literal["compiled", "interpreted"] | None,
    typer.Option(help="How student code runs.", show_default="compiled if it can be"),
]
JobsOption = Annotated[
    int | None, typer.Option(min=1, max=256, help="Cores to use.", show_default="all")
]


def options_from(
    quick: bool,
    full: bool,
    sandbox: Literal["docker", "native"] | None,
    engine: Literal["compiled", "interpreted"] | None,
    jobs: int | None,
) -> Options:
    """Build the grading options from a command's flags."""
    if quick and full:
        raise UserError("Give --quick or --full, not both.")
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return Options("quick" if quick else "full" if full else None, sandbox, engine, jobs or cores)


class _Log:
    """Prints a line as each stage begins, and then one every few seconds."""

    SECONDS = 10

    def __init__(self) -> None:
        self._label, self._done, self._time = "", 0, 0.0

    def __call__(self, label: str, done: int, total: int) -> None:
        is_due = done != self._done and time.monotonic() - self._time >= self.SECONDS
        if done < total and (label != self._label or is_due):
            self._label, self._done, self._time = label, done, time.monotonic()
            typer.echo(f"{label}: {done + 1} of {total}" if total > 1 else label, err=True)


@contextmanager
def progress_bar(in_logs_too: bool = False) -> Iterator[Progress]:
    """Show progress on stderr: a bar in a terminal, and with `in_logs_too`, lines elsewhere."""
    if not sys.stderr.isatty():
        yield _Log() if in_logs_too else no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def show(label: str, done: int, total: int) -> None:
            if label != bar.tasks[0].description:
                bar.reset(task)
            bar.update(task, description=label, completed=done, total=total)

        yield show
