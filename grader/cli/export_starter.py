"""`qgrade export starter`."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import AssignmentOption, progress_bar


def export_starter(
    assignment: AssignmentOption = None,
    out: Annotated[Path, typer.Option(help="The folder to make.")] = Path("starter"),
) -> None:
    """Write the student's kit: a handout, the public world, and all that checks their work."""
    from grader.assignment.store import load_assignment
    from grader.kit.write import write_kit

    with progress_bar() as progress:
        loaded = load_assignment(assignment, progress)
        write_kit(loaded, out, progress)
    typer.echo(
        f"Wrote {out}. Hand it out beside the course's starter code. Students can read adapter.py "
        "and support/, and tests/ except for tests/hidden/, so keep any solution out of those."
        if loaded.has_own_starter or loaded.tests.files
        else f"Wrote {out}. It holds nothing private, so hand it out as it is."
    )
