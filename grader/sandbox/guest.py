"""The host's connection to one running sandbox."""

import copy
import threading
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol, Self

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
        self._pending: dict[int, Future[Message]] = {}  # by lane
        self._main_lane: SimpleQueue[int] = SimpleQueue()
        self._parallel_lanes: SimpleQueue[int] = SimpleQueue() if threads else self._main_lane
        for lane in range(threads + 1):
            (self._parallel_lanes if lane else self._main_lane).put(lane)
        # Its own thread writes, so that a frozen sandbox cannot hold a caller past the deadline.
        self._outbox: SimpleQueue[tuple[Frame, list[memoryview]]] = SimpleQueue()
        self._writer = threading.Thread(target=self._write, args=(bundle,), daemon=True)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._writer.start()
        self._reader.start()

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
        reply: Future[Message] = Future()
        lane = lanes.get()
        try:
            with self._lock:
                if self._failure:
                    raise copy.copy(self._failure)
                self._pending[lane] = reply
            self._outbox.put((Frame(Kind.REQUEST, lane, patience, text), arrays))
            with suppress(TimeoutError):
                return reply.result(self._deadline)
            self._end(SandboxError(f"The sandbox gave no answer in {self._deadline:g} seconds."))
            return reply.result()
        except KeyboardInterrupt:
            self._end(SandboxError("Grading was interrupted."))  # the lane is still in use
            raise
        finally:
            lanes.put(lane)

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
                self._pending.popitem()[1].set_exception(copy.copy(failure))
        self._outbox.put((Frame(Kind.CLOSE), []))

    def _write(self, bundle: bytes) -> None:
        with suppress(OSError, ValueError):  # the reader finds out why
            self._link.sink.write(bundle)
            self._link.sink.flush()
            while True:
                frame, arrays = self._outbox.get()
                write_frame(self._link.sink, frame, arrays)
                if frame.kind is Kind.CLOSE:
                    return

    def _read(self) -> None:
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
            self._outbox.put((Frame(Kind.CLOSE), []))
            self._writer.join()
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
            reply = self._pending.pop(frame.lane, None)
        if reply and failure:
            reply.set_exception(failure)
        elif reply:
            measured = {"seconds": frame.seconds, "bytes": len(frame.json) + len(frame.data)}
            reply.set_result(Message(message.fields | measured, message.arrays))
