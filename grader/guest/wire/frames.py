"""The stream's frames: a fixed prefix, then JSON, then raw bytes. Nothing is ever unpickled."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

MAGIC = b"QGR1"
PREFIX = struct.Struct("<4sHHdII")  # magic, kind, lane, seconds, size of the JSON, size of the data
MAX_JSON = 8 << 20
MAX_DATA = 128 << 20


class Kind(IntEnum):
    REQUEST = 1  # host to worker; `seconds` is the patience
    CLOSE = 2  # host to warden
    READY = 3  # worker to warden, once it is locked down
    ALIVE = 4  # worker to warden
    REPLY = 5  # worker to host; `seconds` is the agent's own time
    FAILURE = 6  # worker to host, in place of a reply
    END = 7  # warden to host: why the worker is gone, and what it used
    PRINTED = 8  # worker to warden, under `qgrade check` alone: what the agent printed


_KINDS = {kind.value: kind for kind in Kind}


class Frame(NamedTuple):
    """A lane carries one request at a time. Lane 0 is the worker's main thread."""

    kind: Kind
    lane: int = 0
    seconds: float = 0.0
    json: bytes | bytearray = b""
    data: bytes | bytearray = b""


class BadFrame(Exception):
    """The other side sent bytes that are not a frame, or stopped in the middle of one."""


class Source(Protocol):
    def readinto(self, buffer: memoryview, /) -> int | None: ...


class Sink(Protocol):
    def write(self, data: Any, /) -> object: ...
    def flush(self) -> None: ...


def read_frame(source: Source, *, trusted: bool = False) -> Frame | None:
    """Return the next frame, or None at the end. Sizes are checked before memory is allocated."""
    prefix = bytearray(PREFIX.size)
    received = fill(source, prefix)
    if received == 0:
        return None
    if received < PREFIX.size:
        raise BadFrame("a frame was cut short")
    magic, kind, lane, seconds, json_size, data_size = PREFIX.unpack(prefix)
    if magic != MAGIC or kind not in _KINDS or not seconds >= 0:
        raise BadFrame("these bytes are no frame")
    if not trusted and (json_size > MAX_JSON or data_size > MAX_DATA):
        raise BadFrame("a frame is too large")
    json, data = bytearray(json_size), bytearray(data_size)
    if fill(source, json) < json_size or fill(source, data) < data_size:
        raise BadFrame("a frame was cut short")
    return Frame(_KINDS[kind], lane, seconds, json, data)


def write_frame(sink: Sink, frame: Frame, more_data: Sequence[memoryview] = ()) -> None:
    """Write `frame`, with `more_data` after its own: arrays go out without being joined first."""
    size = len(frame.data) + sum(part.nbytes for part in more_data)
    prefix = PREFIX.pack(MAGIC, frame.kind, frame.lane, frame.seconds, len(frame.json), size)
    for part in (prefix + frame.json, frame.data, *more_data):
        sink.write(part)
    sink.flush()


def fill(source: Source, buffer: bytearray) -> int:
    """Read until `buffer` is full or the stream ends, and return the number of bytes read."""
    view, filled = memoryview(buffer), 0
    while filled < len(view) and (count := source.readinto(view[filled:])):
        filled += count
    return filled
