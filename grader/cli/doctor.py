"""`qgrade doctor`."""

import typer

from grader.cli.common import SandboxOption, progress_bar


def doctor(sandbox: SandboxOption = None) -> None:
    """Say which sandboxes work here, try each of their limits, and say how to fix the rest.

    Exits with 1 unless the sandbox that grading would use passes every test.
    """
    from grader.sandbox.choose import AUTOMATIC, open_sandbox
    from grader.sandbox.doctor import try_limits
    from grader.sandbox.failures import Unavailable
    from grader.sandbox.limits import Limits

    limits = Limits()
    sound: dict[str, bool] = {}  # by available sandbox, in the order of choice
    for name in (sandbox,) if sandbox else AUTOMATIC:
        try:
            with progress_bar() as progress:
                opened = open_sandbox(name, limits, progress=progress)
        except Unavailable as reason:
            typer.echo(f"{name}: not available: {reason}.\n")
            continue
        typer.echo(f"{name}:")
        sound[name] = True
        for claim, holds, advice in try_limits(opened, limits):
            typer.echo(f"  ok      {claim}" if holds else f"  FAILED  {claim}\n          {advice}")
            sound[name] &= holds
        typer.echo()
    if not sound:
        typer.echo("No sandbox is available, so qgrade will not grade.")
        raise typer.Exit(1)
    name_in_use, is_sound = next(iter(sound.items()))
    typer.echo(f"Grading uses {name_in_use}" + ("." if is_sound else ", which needs fixing."))
    raise typer.Exit(0 if is_sound else 1)
