"""`qgrade export starter` and `qgrade export gradescope`."""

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


def export_gradescope(
    assignment: AssignmentOption = None,
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("autograder.zip"),
    minutes: Annotated[
        int, typer.Option(min=1, max=40, help="The time limit set in Gradescope.")
    ] = 10,
    memory_mb: Annotated[int, typer.Option(min=768, help="The memory set in Gradescope.")] = 768,
) -> None:
    """Write an autograder zip for Gradescope."""
    from grader.assignment.store import load_assignment
    from grader.files import require_writable, write_atomically
    from grader.gradescope.package import autograder_zip

    target = out / "autograder.zip" if out.is_dir() else out
    require_writable(target.parent)
    with progress_bar() as progress:
        loaded = load_assignment(assignment, progress)
    write_atomically(target, autograder_zip(loaded, minutes, memory_mb))
    typer.echo(
        f"Wrote {target}. Upload it under Configure Autograder, and set the assignment's points "
        f"to {loaded.total:g}.\n"
        "It holds the secret and all that is hidden: keep it from students."
    )
