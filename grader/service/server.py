"""The web application, and the socket on which uvicorn serves it."""

import gc
import ipaddress
import signal
import socket
import ssl
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import typer
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from grader.errors import UserError
from grader.report.escaping import visible
from grader.service import api, pages
from grader.service.gate import Gate, refusal
from grader.service.records import Conflict, Queue, Records


def make_app(records: Records, max_bytes: int) -> FastAPI:
    # FastAPI's own documentation pages would load their scripts from another site.
    app = FastAPI(title="qgrade", version=version("qgrade"), docs_url=None, redoc_url=None)
    app.state.records, app.state.claims = records, {}
    app.add_middleware(Gate, token=records.token, max_bytes=max_bytes, full=lambda: records.is_full)
    if isinstance(records, Queue):
        app.include_router(api.grading)
    app.include_router(api.router)
    app.include_router(pages.router)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.exception_handler(UserError)
    async def bad_input(request: Request, error: UserError) -> Response:
        return refusal(422, visible(str(error)))

    @app.exception_handler(RequestValidationError)
    async def bad_request(request: Request, error: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, e['loc'][1:]))}: {e['msg']}" for e in error.errors())
        return refusal(422, visible("\n".join(problems)))

    @app.exception_handler(Conflict)
    async def conflict(request: Request, error: Conflict) -> Response:
        return JSONResponse({key: value for key, value in vars(error).items() if value}, 409)

    @app.exception_handler(OSError)
    async def disk_failed(request: Request, error: OSError) -> Response:
        advice = "What you entered is still in the form. Save again once that is fixed."
        return refusal(507, f"The server could not write to its disk: {error.strerror}. {advice}")

    return app


class Listener:
    """A socket that is bound at once, so that a port in use is reported before any slow work."""

    def __init__(self, host: str, port: int, certificate: Path | None = None) -> None:
        self._certificate = certificate
        if certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate)
            except OSError as error:
                raise UserError(
                    f"{certificate} is not a certificate with its key: {error}"
                ) from error
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
        # Connections inherit this. Without it, each answer on a kept connection waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loopback = ipaddress.ip_address(self._socket.getsockname()[0]).is_loopback
        self._is_private = loopback or certificate is not None
        shown = f"[{host}]" if ":" in host else host
        scheme = "https" if certificate else "http"
        self._url = f"{scheme}://{shown}:{self._socket.getsockname()[1]}"

    def serve(self, records: Records, token_file: Path, max_bytes: int) -> None:
        """Say how to sign in, and serve until Ctrl-C or SIGTERM."""
        typer.echo(f"Listening on {self._url}")
        # A log file is often readable by more people than the token's file is.
        shown = f": {records.token}" if sys.stdout.isatty() else ""
        typer.echo(f"The token is in {token_file}{shown}")
        if not self._is_private:
            typer.echo("Without --tls-cert or a TLS proxy, the token travels unencrypted.")
        config = uvicorn.Config(
            make_app(records, max_bytes),
            log_level="warning",
            lifespan="off",
            ws="none",
            ssl_certfile=self._certificate,
            timeout_graceful_shutdown=5,
        )
        gc.freeze()  # or each full collection scans every imported module, and stalls a request
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self._socket])
