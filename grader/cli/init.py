"""`qgrade init`."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import progress_bar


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
) -> None:
    """Make an assignment, or calibrate one again."""
    from grader.assignment.create import create_assignment
    from grader.assignment.summary import calibration_summary

    with progress_bar(in_logs_too=True) as progress:
        assignment = create_assignment(folder, world, algorithm or [], task1, task2 or [], progress)
    typer.echo(calibration_summary(assignment))
    typer.echo(f"\nKeep {folder} private. Grade with it by giving --assignment {folder}.")
