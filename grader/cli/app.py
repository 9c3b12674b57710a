"""The `qgrade` command."""

import atexit
import gc
import io
import os
import sys

import typer

from grader.cli.assignments import export_gradescope, export_starter, init
from grader.cli.check import check
from grader.cli.classes import batch, export_grades, push, run
from grader.cli.doctor import doctor
from grader.cli.serve import mark, serve
from grader.cli.view import schema, view
from grader.errors import UserError

ONLY_FOR_CHECKING = (
    "A student's kit installs only what `qgrade check` needs. For the other commands, install "
    "qgrade as its README says."
)

app = typer.Typer(
    help="Grade reinforcement learning homework.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
export = typer.Typer(help="Write files for students and other systems.", no_args_is_help=True)

for command in (run, batch, mark, push, init, check, view, serve, doctor, schema):
    app.command()(command)
export.command("starter")(export_starter)
export.command("gradescope")(export_gradescope)
export.command("grades")(export_grades)
app.add_typer(export, name="export")


def main() -> None:
    # Our matrices are too small for threads, and an idle BLAS pool spins on every core at import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects that all stay alive. Searching them for cycles, during the imports
    # and again at exit, took a tenth of a quick grading.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no Greek letters, say
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except UserError as error:
        typer.echo(f"qgrade: {error}", err=True)
        sys.exit(2)
    except ModuleNotFoundError as error:
        typer.echo(f"qgrade: {error}. {ONLY_FOR_CHECKING}", err=True)
        sys.exit(2)
    except OSError as error:  # a full disk or an LMS that does not answer, say
        typer.echo(f"qgrade: {error}", err=True)
        sys.exit(1)
