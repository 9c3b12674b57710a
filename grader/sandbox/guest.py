"""The host's connection to one running sandbox."""

import copy
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import NamedTuple, Protocol, Self

from grader.guest.wire import incidents
from grader.guest.wire.frames import BadFrame, Frame, Kind, Sink, Source, read_frame, write_frame
from grader.guest.wire.message import Message
from grader.guest.wire.packing import pack, unpack
from grader.options import SandboxName
from grader.sandbox.failures import AgentFailure, SandboxError, blame, garbled, last_line

SECONDS_TO_CLOSE = 3.0


class Link(Protocol):
    """The connection to a warden: a subprocess's pipes, or a container's socket."""

    source: Source
    sink: Sink

    def destroy(self) -> None:
        """End the sandbox by force, if it is still there. Reads and writes then end too."""

    def release(self) -> str:
        """Close the stream, once nothing uses it, and return what the warden wrote to stderr."""


class Sandbox(Protocol):
    name: SandboxName

    def start(self, threads: int, session: str = "session") -> "Guest":
        """Start a guest with `threads` threads for parallel requests, without waiting for it."""


class _Pending(NamedTuple):
    """A request that has not been answered yet."""

    deadline: float
    answer: SimpleQueue[Message | AgentFailure | SandboxError]


class Guest:
    """One running sandbox, which any thread may use.

    `cpu_seconds`, `peak_memory` (in bytes) and `printed` are known once it has ended.
    """

    def __init__(self, link: Link, bundle: bytes, threads: int, deadline: float) -> None:
        self.cpu_seconds = 0.0
        self.peak_memory = 0
        self.printed = ""
        self.incidents: set[str] = set()  # the keys of `incidents.REASONS` that the guest reported
        self._link = link
        self._deadline = deadline
        self._lock = threading.Lock()
        self._failure: AgentFailure | SandboxError | None = None
        self._pending: dict[int, _Pending] = {}  # by lane
        self._main_lane: SimpleQueue[int] = SimpleQueue()
        self._parallel_lanes: SimpleQueue[int] = SimpleQueue() if threads else self._main_lane
        for lane in range(threads + 1):
            (self._parallel_lanes if lane else self._main_lane).put(lane)
        self._ended = threading.Event()
        self._writing = threading.Lock()
        self._writing.acquire()  # until the reader has sent the bundle
        self._reader = threading.Thread(target=self._read, args=(bundle,), daemon=True)
        self._reader.start()
        threading.Thread(target=self._supervise, daemon=True).start()

    @property
    def usable(self) -> bool:
        return self._failure is None

    def ask(self, request: Message, *, patience: float = 4.0) -> Message:
        """Send a request and return the reply, with the agent's own time as "seconds".

        `patience` is how many seconds of its own time the agent may use without showing progress.
        Raises AgentFailure or SandboxError.
        """
        text, arrays = pack(request)
        lanes = self._parallel_lanes if request.fields.get("parallel") else self._main_lane
        lane = lanes.get()
        pending = _Pending(time.monotonic() + self._deadline, SimpleQueue())
        try:
            with self._lock:
                if self._failure:
                    raise copy.copy(self._failure)
                self._pending[lane] = pending
            self._write(Frame(Kind.REQUEST, lane, patience, text), arrays)
            answer = pending.answer.get()
        except KeyboardInterrupt:
            self._end(SandboxError("Grading was interrupted."))  # the lane is still in use
            raise
        finally:
            lanes.put(lane)
        if isinstance(answer, Message):
            return answer
        raise answer

    def close(self) -> None:
        closed = SandboxError("The sandbox was closed.")
        self._end(closed)
        self._failure = closed
        self._reader.join(SECONDS_TO_CLOSE)
        if self._reader.is_alive():
            self._link.destroy()
            self._reader.join(SECONDS_TO_CLOSE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _end(self, failure: AgentFailure | SandboxError) -> None:
        """Fail all requests, now and later, and ask the warden to stop. The first cause is kept."""
        with self._lock:
            if self._failure:
                return
            self._failure = failure
            while self._pending:
                self._pending.popitem()[1].answer.put(copy.copy(failure))
        self._ended.set()

    def _write(self, frame: Frame, arrays: Sequence[memoryview] = ()) -> None:
        with self._writing, suppress(OSError, ValueError):  # the reader finds out why
            write_frame(self._link.sink, frame, arrays)

    def _supervise(self) -> None:
        """Enforce the deadline, and ask the warden to stop once the guest has ended."""
        while (seconds := self._seconds_left()) > 0:
            if self._ended.wait(seconds):
                self._write(Frame(Kind.CLOSE))
                return
        self._end(SandboxError(f"The sandbox gave no answer in {self._deadline:g} seconds."))
        self._link.destroy()  # a caller may be stuck in a write to a frozen sandbox

    def _seconds_left(self) -> float:
        with self._lock:
            left = [each.deadline - time.monotonic() for each in self._pending.values()]
        return min(left, default=self._deadline)

    def _read(self, bundle: bytes) -> None:
        with suppress(OSError, ValueError):
            self._link.sink.write(bundle)
            self._link.sink.flush()
        self._writing.release()
        try:
            with suppress(OSError, BadFrame):  # the warden sends whole frames until it is killed
                while (frame := read_frame(self._link.source)) and frame.kind is not Kind.END:
                    self._deliver(frame)
                if frame:
                    ending = unpack(frame).fields
                    self.cpu_seconds = ending["cpu_seconds"]
                    self.peak_memory = ending["peak_memory"]
                    self.printed = ending["printed"]
                    if ending["reason"] == "folder-full":
                        self.incidents.add("refused")
                    self._end(blame(ending))
        finally:
            self._link.destroy()
            with self._writing:
                said = self._link.release()
            reason = last_line(said) if said else "it was killed, or its engine was lost"
            self._end(SandboxError(f"The sandbox stopped: {reason}."))

    def _deliver(self, frame: Frame) -> None:
        try:
            message = unpack(frame)
        except BadFrame as error:
            self._end(garbled(str(error)))
            return
        if isinstance(claimed := message.fields.get("incidents"), list):
            self.incidents.update(name for name in incidents.REASONS if name in claimed)
        failure = AgentFailure.from_claim(message.fields) if frame.kind is Kind.FAILURE else None
        if failure and failure.code == "out-of-memory":
            self._end(failure)  # the memory may still be held
        with self._lock:
            pending = self._pending.pop(frame.lane, None)
        if pending:
            message.fields.update(seconds=frame.seconds, bytes=len(frame.json) + len(frame.data))
            pending.answer.put(failure or message)
