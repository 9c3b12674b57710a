"""The `qgrade` command."""

import importlib
import importlib.util
import os
import sys

import typer

from grader.errors import UserError

app = typer.Typer(
    help="Grade student Q-learning agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
export = typer.Typer(help="Write files for students and other systems.", no_args_is_help=True)

for name in "run batch init check view serve doctor schema export_starter export_gradescope export_grades".split():
    if importlib.util.find_spec(f"grader.cli.{name}"):
        group = export if name.startswith("export_") else app
        group.command(name.removeprefix("export_"))(
            getattr(importlib.import_module(f"grader.cli.{name}"), name)
        )
app.add_typer(export, name="export")


def main() -> None:
    # qgrade does no linear algebra, and an idle BLAS pool spins on every core at import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except UserError as error:
        typer.echo(f"qgrade: {error}", err=True)
        sys.exit(2)
    except OSError as error:  # a full disk or a folder that cannot be written, say
        typer.echo(f"qgrade: {error}", err=True)
        sys.exit(1)
