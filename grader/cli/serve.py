"""`qgrade serve` and `qgrade mark`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from grader.cli import common
from grader.errors import UserError

HostOption = Annotated[str, typer.Option(help="The address to listen on.")]
PortOption = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
CertificateOption = Annotated[
    Path | None, typer.Option(help="A PEM file with a certificate and its key, for HTTPS.")
]


def serve(
    out: Annotated[
        Path, typer.Option(help="Where the token, the uploads and their reports are kept.")
    ] = Path("qgrade-service"),
    host: HostOption = "127.0.0.1",
    port: PortOption = 8000,
    max_upload: Annotated[int, typer.Option(min=1, help="The largest request, in MB.")] = 500,
    max_queue: Annotated[int, typer.Option(min=1, help="Unfinished uploads to hold.")] = 500,
    tls_cert: CertificateOption = None,
    assignment: common.OwnAssignmentOption = None,
    same_assignment: common.SameAssignmentOption = False,
    quick: common.QuickOption = False,
    full: common.FullOption = False,
    sandbox: common.SandboxOption = None,
    engine: common.EngineOption = None,
    jobs: common.JobsOption = None,
) -> None:
    """Grade uploads from a browser or a REST API."""
    _require_packages()
    from grader.batch.grading import Grader, local_workers
    from grader.batch.identity import ChosenAssignment
    from grader.service.records import open_queue
    from grader.service.server import Listener
    from grader.service.uploads import ServiceFolder

    options = common.options_from(quick, full, sandbox, engine, jobs)
    listener = Listener(host, port, tls_cert)
    with common.progress_bar() as progress:
        known = ServiceFolder(out).assignment()
        chosen = ChosenAssignment.load(assignment, known, out, same_assignment, progress)
    with (
        local_workers(options.jobs) as workers,
        open_queue(out, chosen, Grader(options, workers), max_queue) as queue,
    ):
        listener.serve(queue, out / "token", max_bytes=max_upload * 10**6)


def mark(
    reports: Annotated[Path, typer.Argument(help="The output folder of a batch.")] = Path(
        "reports"
    ),
    host: HostOption = "127.0.0.1",
    port: PortOption = 8000,
    tls_cert: CertificateOption = None,
) -> None:
    """Mark a graded class by hand, in a browser."""
    _require_packages()
    from grader.service.records import Records
    from grader.service.server import Listener

    records = Records.of_folder(reports)
    Listener(host, port, tls_cert).serve(records, reports / ".batch" / "token", max_bytes=10**6)


def _require_packages() -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise UserError("This command needs more packages: pip install 'qgrade[serve]'")
