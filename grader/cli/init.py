"""`qgrade init`."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import SandboxOption, progress_bar


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The assignment's folder.")],
    task1: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The public matrix: .mat, .csv or .npy.")
    ] = None,
    task2: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A hidden matrix. May be repeated.")
    ] = None,
    world: Annotated[
        str | None,
        typer.Option(
            help="A Gymnasium id such as FrozenLake-v1; windy, cliff, cheese or graph; or a "
            "grid's size such as 20x20.",
            show_default="10x10",
        ),
    ] = None,
    algorithm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Such as sarsa or expected-sarsa. Repeat it for a homework in parts.",
            show_default="q-learning",
        ),
    ] = None,
    course: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A course's preset: cs188, cs50-nim, dennybritz, hf-unit2, holberton, ml4t, "
            "udacity-taxi or udacity-td.",
        ),
    ] = None,
    solution: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own answer, which must earn full marks."),
    ] = None,
    sandbox: SandboxOption = None,
) -> None:
    """Make an assignment, or calibrate one again."""
    from functools import partial

    from grader.assignment.create import create_assignment
    from grader.assignment.summary import calibration_summary
    from grader.grading.rehearsal import rehearse

    with progress_bar(in_logs_too=True) as progress:
        try_out = partial(rehearse, solution=solution, sandbox=sandbox, progress=progress)
        assignment = create_assignment(
            folder, world, algorithm or [], task1, task2 or [], progress, course, try_out
        )
    typer.echo(calibration_summary(assignment))
    if solution:
        typer.echo(f"\n{solution} earns full marks.")
    elif assignment.adapter or assignment.tests.suites:
        typer.echo("\nThe assignment loads. To try it whole, give your own answer with --solution.")
    typer.echo(f"\nKeep {folder} private. Grade with it by giving --assignment {folder}.")
