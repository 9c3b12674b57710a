"""The process that runs student code: it locks itself down, then answers the warden's requests."""

import faulthandler
import gc
import io
import json
import os
import site
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from time import monotonic, sleep, thread_time
from typing import Any, NoReturn

from ..wire import incidents
from ..wire.describe import describe
from ..wire.frames import MAX_JSON, Frame, Kind, read_frame, write_frame
from ..wire.message import Message
from ..wire.packing import pack, unpack
from . import lockdown
from .launch import STACKS_WANTED, Setup

SECONDS_BETWEEN_SIGNS_OF_LIFE = 0.05
SECONDS_BETWEEN_STACKS = 0.01
SECONDS_TO_PRINT = 0.1
RESERVE_BYTES = 8 << 20


class Worker:
    def __init__(self, setup: Setup, session: Any) -> None:
        self._requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        self.stderr = os.fdopen(os.dup(2), "w")
        self._sending = threading.Lock()
        self._parallel = {lane: SimpleQueue[Frame]() for lane in range(1, setup.threads + 1)}
        self._here = threading.local()
        self._reserve = bytes(RESERVE_BYTES)  # given back to describe a MemoryError
        self._session = session(self.alive, setup.working_folder)

    def start_threads(self) -> list[threading.Thread]:
        """Start the threads of the parallel lanes, and return the thread of each lane."""
        threads = [
            threading.Thread(target=self._serve_parallel, args=(requests,), daemon=True)
            for requests in self._parallel.values()
        ]
        for thread in threads:
            thread.start()
        return [threading.current_thread(), *threads]

    def alive(self) -> None:
        if (now := monotonic()) - self._here.last_sign > SECONDS_BETWEEN_SIGNS_OF_LIFE:
            self._here.last_sign = now
            self.send(Frame(Kind.ALIVE, self._here.lane))

    def send(self, frame: Frame, *arrays: memoryview) -> None:
        with self._sending:
            write_frame(self._replies, frame, arrays)

    def send_printed(self, text: bytes) -> None:
        # A signal handler or a finaliser can print in the middle of this thread's own `send`.
        if self._sending.acquire(timeout=SECONDS_TO_PRINT):
            try:
                write_frame(self._replies, Frame(Kind.PRINTED, data=text))
            finally:
                self._sending.release()

    def serve(self) -> NoReturn:
        """Answer the requests of lane 0, and hand the others to their threads."""
        try:
            while request := read_frame(self._requests, trusted=True):
                if request.lane:
                    self._parallel[request.lane].put(request)
                else:
                    self._answer(request)
        finally:
            os._exit(1)

    def _serve_parallel(self, requests: SimpleQueue[Frame]) -> NoReturn:
        try:
            while True:
                self._answer(requests.get())
        finally:
            os._exit(1)

    def _answer(self, request: Frame) -> None:
        self._here.lane = request.lane
        self._here.last_sign, started = monotonic(), thread_time()
        try:
            kind, (text, arrays) = Kind.REPLY, _pack(self._session.handle(unpack(request)))
        except BaseException as error:
            if isinstance(error, MemoryError):
                self._reserve = b""
            incidents.note_error(error)
            failure = Message(describe(error, self._session.files))
            kind, (text, arrays) = Kind.FAILURE, _pack(failure)
        self.send(Frame(kind, request.lane, thread_time() - started, text), *arrays)

    def dump_stacks_when_wanted(self, working_folder: str) -> NoReturn:
        """Wait for the file that `Child.stacks` creates, then write the stacks and exit."""
        while not Path(working_folder, STACKS_WANTED).exists():
            sleep(SECONDS_BETWEEN_STACKS)
        faulthandler.dump_traceback(self.stderr)
        os._exit(1)


def _pack(reply: Message) -> tuple[bytes, list[memoryview]]:
    """Pack a reply, with the incidents so far that may not be the student's fault."""
    if incidents.noted:
        reply.fields["incidents"] = sorted(incidents.noted)
    text, arrays = pack(reply)
    if len(text) > MAX_JSON:
        raise ValueError(f"a result may take {MAX_JSON >> 20} MB at most")
    return text, arrays


def discard_output() -> None:
    """Point the standard streams at the null device."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    for stream in (sys.stdout, sys.stderr):
        assert isinstance(stream, io.TextIOWrapper)
        stream.reconfigure(line_buffering=False, write_through=False, errors="replace")
    site.setquit()  # exit() and quit(), which -S leaves out


class _Capture(io.RawIOBase):
    """A stream that sends on the first bytes written to it, and discards the rest."""

    def __init__(self, send: Callable[[bytes], None], most: int) -> None:
        self._send, self._left = send, most

    def write(self, data: Any, /) -> int:
        if self._left:
            piece = bytes(data[: self._left])
            self._left -= len(piece)
            self._send(piece)
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Stay open, since a student's wrapper around stdout closes it when it is collected."""


def capture_output(send: Callable[[bytes], None], most: int) -> None:
    """Send the first `most` bytes of output, unbuffered, since the agent may hang next."""
    capture: Any = _Capture(send, most)
    sys.stdout = io.TextIOWrapper(capture, "utf-8", "replace", "\n", write_through=True)
    sys.stderr = io.TextIOWrapper(capture, "utf-8", "replace", "\n", write_through=True)


def main(bundle: dict[str, Any]) -> NoReturn:
    setup = Setup(**bundle["setup"])
    import_module("numpy.random")  # its libraries show where this system keeps libraries
    session = import_module(f"..play.{setup.session}", __package__).Session
    os.chdir(setup.working_folder)
    os.environ.update(HOME=setup.working_folder, TMPDIR=setup.working_folder)
    worker = Worker(setup, session)
    try:
        discard_output()
        modules = map(Path, bundle["packages"].values())
        packages = [str(path.parent if path.stem == "__init__" else path) for path in modules]
        lockdown.before_threads(setup, packages)
        faulthandler.enable(worker.stderr)
        threading.stack_size(lockdown.THREAD_STACK)
        if bundle["stacks"] is None:
            dump = worker.dump_stacks_when_wanted
            threading.Thread(target=dump, args=(setup.working_folder,), daemon=True).start()
        else:
            # The pipe is full, so this waits in its first write until the warden wants a stack.
            faulthandler.dump_traceback_later(SECONDS_BETWEEN_STACKS, True, bundle["stacks"])
        threads = worker.start_threads()
        lockdown.after_threads(setup)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=worker.stderr, flush=True)
        os._exit(1)
    gc.freeze()
    gc.set_threshold(50_000)  # importing Numba makes many objects, and none is garbage
    gc.enable()
    ids = [(thread.native_id, thread.ident) for thread in threads]
    worker.send(Frame(Kind.READY, json=json.dumps(ids).encode()))
    if setup.most_printed:
        capture_output(worker.send_printed, setup.most_printed)
    worker.serve()
