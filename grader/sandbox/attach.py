"""A container's standard streams, which the engine multiplexes over one socket."""

import socket
import struct
from contextlib import suppress
from typing import Any

HEADER = struct.Struct(">BxxxI")  # which stream, and how many bytes of it follow
STDOUT = 1
MAX_STDERR = 4096


class Attachment:
    """Reads stdout straight into the caller's buffer. docker-py's reader copies it twice."""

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
        count: int = self._socket.recv_into(buffer[: self._left])
        self._left -= count
        return count

    def write(self, data: Any, /) -> None:
        if len(data):
            self._socket.sendall(data)

    def flush(self) -> None:
        """Nothing is buffered."""

    def shut_down(self) -> None:
        """Wake whatever is reading or writing."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> str:
        """Returns the end of stderr."""
        for part in (getattr(self._attached, "_response", None), self._attached, self._socket):
            with suppress(OSError, AttributeError):
                part.close()  # type: ignore[union-attr]
        return self._stderr.decode(errors="replace")

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size and (more := self._socket.recv(size - len(data))):
            data += more
        return data
