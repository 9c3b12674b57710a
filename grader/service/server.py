"""The socket, and uvicorn on it."""

import ipaddress
import signal
import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn

from grader.errors import UserError
from grader.service.app import make_app
from grader.service.records import Records


class Listener:
    """Bound at once, so that a port in use is told before any slow work."""

    def __init__(self, host: str, port: int, certificate: Path | None = None) -> None:
        self._certificate = certificate
        if certificate:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate)
            except OSError as error:
                raise UserError(f"{certificate} is no certificate with its key: {error}") from error
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
        # Connections inherit this. Without it, each answer on a kept connection waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loopback = ipaddress.ip_address(self._socket.getsockname()[0]).is_loopback
        self.is_private = loopback or certificate is not None
        shown = f"[{host}]" if ":" in host else host
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://{shown}:{self._socket.getsockname()[1]}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def serve(self, records: Records, max_bytes: int) -> None:
        """Until Ctrl-C or SIGTERM."""
        config = uvicorn.Config(
            make_app(records, max_bytes),
            log_level="warning",
            lifespan="off",
            ws="none",
            ssl_certfile=self._certificate,
            timeout_graceful_shutdown=5,
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self._socket])
