"""`qgrade export starter`."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import AssignmentOption, progress_bar


def export_starter(
    assignment: AssignmentOption = None,
    out: Annotated[Path, typer.Option(help="The folder to make.")] = Path("starter"),
) -> None:
    """Write the student's kit: handout, skeleton, train.py and qgrade itself."""
    from grader.assignment.store import load_assignment
    from grader.kit.write import write_kit

    with progress_bar() as progress:
        write_kit(load_assignment(assignment, progress), out, progress)
    typer.echo(f"Wrote {out}. It holds nothing private, so hand it out as it is.")
