"""The connection to the Docker engine: its errors, and a container's standard streams."""

import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from docker.errors import DockerException

ENGINE_ERRORS: tuple[type[Exception], ...] = (DockerException, OSError)  # also those of `requests`
if sys.platform == "win32":
    import pywintypes

    ENGINE_ERRORS += (pywintypes.error,)  # of the named pipe
HEADER = struct.Struct(">BxxxI")  # which stream, and how many bytes of it follow
STDOUT = 1
MAX_STDERR = 4096
PIPE_ERRORS: tuple[type[Exception], ...] = (*ENGINE_ERRORS, RuntimeError)


@contextmanager
def _like_a_socket() -> Iterator[None]:
    """Raise the errors of a Windows named pipe as OSError, as a socket would."""
    try:
        yield
    except PIPE_ERRORS as error:
        raise OSError(str(error)) from error


class Attachment:
    """A container's streams, which the engine multiplexes over one socket.

    Stdout is read straight into the caller's buffer, because docker-py's reader copies it twice.
    """

    def __init__(self, attached: Any) -> None:
        self._attached = attached  # holds the HTTP response, whose end would close the socket
        self._socket = getattr(attached, "_sock", attached)
        self._socket.settimeout(None)
        self._left = 0  # of the current piece of stdout
        self._stderr = b""

    def readinto(self, buffer: memoryview, /) -> int:
        while not self._left:
            if len(header := self._read(HEADER.size)) < HEADER.size:
                return 0
            stream, size = HEADER.unpack(header)
            if stream == STDOUT:
                self._left = size
            else:
                self._stderr = (self._stderr + self._read(size))[-MAX_STDERR:]
        count = self._receive(buffer[: self._left])
        self._left -= count
        return count

    def write(self, data: Any, /) -> None:
        if len(data):
            with _like_a_socket():
                self._socket.sendall(data)

    def flush(self) -> None:
        """Nothing is buffered."""

    def shut_down(self) -> None:
        """Wake whatever is reading or writing."""
        with suppress(OSError), _like_a_socket():
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> str:
        """Close the connection, and return the end of stderr."""
        for part in (getattr(self._attached, "_response", None), self._attached, self._socket):
            with suppress(OSError, AttributeError), _like_a_socket():
                part.close()  # type: ignore[union-attr]
        return self._stderr.decode(errors="replace")

    def _read(self, size: int) -> bytes:
        data, filled = memoryview(bytearray(size)), 0
        while filled < size and (count := self._receive(data[filled:])):
            filled += count
        return bytes(data[:filled])

    def _receive(self, buffer: memoryview) -> int:
        # Not `recv`: on a named pipe it can take the end of another thread's write for its own.
        with _like_a_socket():
            return int(self._socket.recv_into(buffer))
