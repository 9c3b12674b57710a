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
        typer.Option(help="cheese, graph or a size such as 20x20.", show_default="10x10"),
    ] = None,
) -> None:
    """Make an assignment, or calibrate one again."""
    from grader.assignment.create import create_assignment
    from grader.assignment.summary import calibration_summary

    with progress_bar() as progress:
        assignment = create_assignment(folder, world, task1, task2 or [], progress)
    typer.echo(calibration_summary(assignment))
    typer.echo(f"\nKeep {folder} private. Grade with it by giving --assignment {folder}.")
