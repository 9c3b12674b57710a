"""`qgrade init`, and the exports of an assignment: its kit and its Gradescope zip."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.common import AssignmentOption, SandboxOption, progress_bar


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
