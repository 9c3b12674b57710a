"""`qgrade serve`."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from grader.cli import common
from grader.errors import UserError


def serve(
    out: Annotated[
        Path, typer.Option(help="Where the token, the uploads and their reports are kept.")
    ] = Path("qgrade-service"),
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    max_upload: Annotated[int, typer.Option(min=1, help="The largest request, in MB.")] = 500,
    max_queue: Annotated[int, typer.Option(min=1, help="Unfinished uploads to hold.")] = 500,
    tls_cert: Annotated[
        Path | None, typer.Option(help="A PEM file with a certificate and its key, for HTTPS.")
    ] = None,
    assignment: common.OwnAssignmentOption = None,
    same_assignment: common.SameAssignmentOption = False,
    quick: common.QuickOption = False,
    full: common.FullOption = False,
    sandbox: common.SandboxOption = None,
    engine: common.EngineOption = None,
    jobs: common.JobsOption = None,
) -> None:
    """Grade uploads from a browser or a REST API."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart", "tomlkit"))):
        raise UserError("The service needs more packages: pip install 'qgrade[serve]'")
    from grader.batch.choice import Choice
    from grader.batch.marking import Grader
    from grader.batch.pool import local_workers
    from grader.service.queue import open_queue
    from grader.service.server import Listener
    from grader.service.uploads import Uploads

    options = common.options_from(quick, full, sandbox, engine, jobs)
    with Listener(host, port, tls_cert) as listener:
        with common.progress_bar() as progress:
            known = Uploads(out).assignment()
            choice = Choice.load(assignment, known, out, same_assignment, progress)
        with (
            local_workers(options.jobs) as workers,
            open_queue(out, Grader(choice, options, workers), max_queue) as queue,
        ):
            token = queue.disk.token()
            typer.echo(f"Listening on {listener.url}")
            # A log file is often readable by more people than the token's file is.
            shown = f": {token}" if sys.stdout.isatty() else ""
            typer.echo(f"The token is in {out / 'token'}{shown}")
            if not listener.is_private:
                typer.echo("Without --tls-cert or a TLS proxy, the token travels unencrypted.")
            listener.serve(queue, max_upload * 10**6)
