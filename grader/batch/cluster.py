"""Workers on a Dask cluster. Each task carries the assignment, hidden matrices included."""

import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from grader.batch.pool import Workers
from grader.errors import UserError
from grader.lms.remote.urls import is_loopback

PATIENCE_SECONDS = 30


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """Certificates come from Dask's own configuration."""
    require_privacy("The scheduler's address is", [address])
    try:
        dask = importlib.import_module("distributed")  # optional, and without types
    except ImportError:
        raise UserError("--scheduler needs Dask: pip install 'qgrade[dask]'") from None
    try:
        certificates = dask.Security().get_connection_args("client")["ssl_context"]
        if address.startswith("tls") and not certificates:
            raise UserError(
                "A tls:// address needs certificates. Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE "
                "and DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT, or Dask's own configuration."
            )
        client = dask.Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"Cannot reach the scheduler at {address}: {error}") from error
    with client:
        # A scheduler that also listens in the open would pass tasks on to any worker that joins.
        listening = client.run_on_scheduler(
            lambda dask_scheduler: [each.listen_address for each in dask_scheduler.listeners]
        )
        require_privacy("The scheduler also listens on", listening)
        try:
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            raise UserError(f"The scheduler at {address} has no workers.") from None
        threads = client.nthreads()
        require_privacy("A worker listens on", threads)
        try:
            executor = client.get_executor(pure=False)
            yield Workers(executor, sum(threads.values()), lambda: bool(client.nthreads()))
        except Exception as error:
            if client.status == "running":
                raise
            raise UserError("The scheduler was lost. Run the batch again to go on.") from error


def require_privacy(lead: str, addresses: Iterable[str]) -> None:
    for address in addresses:
        if not is_private(address):
            raise UserError(
                f"{lead} {address}, where hidden matrices would cross the network unencrypted. "
                "Use tls:// throughout, or start the cluster with --host 127.0.0.1."
            )


def is_private(address: str) -> bool:
    """Under TLS, or on loopback."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.scheme in ("tls", "wss"):
            return True
        if parts.scheme != "tcp" or "@" in parts.netloc or parts.path or parts.fragment:
            return False
        return is_loopback(parts.hostname)
    except ValueError:
        return False
