"""Starts, inspects and kills the worker process on the warden's behalf."""

import marshal
import os
import select
import subprocess
import sys
import threading
import time
from contextlib import suppress
from io import BufferedReader, BufferedWriter
from pathlib import Path
from typing import Any, cast

from .launch import ARGUMENTS, STACKS_WANTED

F_SETPIPE_SZ = 1031  # portable builds of Python, such as uv's, may lack the name
PIPE_BYTES = 1 << 20
MAX_DUMP = 100_000
SAMPLES = 5
CAN_PASS_PIPES = sys.platform != "win32"
SECONDS_FOR_A_DUMP = 3.0


class Child:
    def __init__(self, bundle: dict[str, Any]) -> None:
        self._working_folder = Path(bundle["setup"]["working_folder"])
        self._stacks: int | None
        self._stacks, gate = _full_pipe() if CAN_PASS_PIPES else (None, None)
        self._process = subprocess.Popen(
            [sys.executable, *ARGUMENTS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=() if gate is None else (gate,),
            start_new_session=True,
        )
        if gate is not None:
            os.close(gate)
        self.pid = self._process.pid
        self.requests = cast(BufferedWriter, self._process.stdin)
        self.replies = cast(BufferedReader, self._process.stdout)
        widen(self.requests.fileno(), self.replies.fileno())
        with suppress(OSError):  # then its replies end too, and that is reported
            marshal.dump(bundle | {"main": f"{__package__}.worker", "stacks": gate}, self.requests)
            self.requests.flush()

    def stacks(self) -> str:
        """Return samples of the stack of each thread. The worker cannot be used afterwards."""
        if self._stacks is not None:  # this way needs neither the GIL nor a signal
            return _read_dumps(self._stacks)
        # When it sees this file, the worker dumps its stacks and exits, if it can get the GIL.
        threading.Timer(SECONDS_FOR_A_DUMP, self.kill).start()
        with suppress(OSError):
            (self._working_folder / STACKS_WANTED).touch()
        return self.stderr()

    def stderr(self) -> str:
        """Return its stderr once it is ending: why it could not start, or its last stacks."""
        assert self._process.stderr
        return _read_dumps(self._process.stderr.fileno())

    def exit_status(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def kill(self) -> None:
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self.pid, 9)
        self._process.kill()
        self._process.wait()


def widen(*pipes: int) -> None:
    """Enlarge the pipes, so that a large frame passes in one write."""
    if sys.platform == "linux":
        import fcntl

        for pipe in pipes:
            with suppress(OSError):
                fcntl.fcntl(pipe, F_SETPIPE_SZ, PIPE_BYTES)


def _full_pipe() -> tuple[int, int]:
    """Return a pipe on which the next write blocks until there is a read.

    faulthandler's thread writes a heading before it walks the stacks, so this holds it back. If it
    walked running threads all the time, it could crash a correct agent.
    """
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    for size in (4096, 1):
        with suppress(BlockingIOError):
            while True:
                os.write(writing, bytes(size))
    os.set_blocking(writing, True)
    return reading, writing


def _read_dumps(pipe: int) -> str:
    text, deadline = b"", time.monotonic() + SECONDS_FOR_A_DUMP
    while len(text) < MAX_DUMP and text.count(b"Timeout (") <= SAMPLES:
        left = max(0.0, deadline - time.monotonic())
        waiting = sys.platform == "win32" or select.select([pipe], [], [], left)[0]
        if not waiting or not left or not (chunk := os.read(pipe, 1 << 16)):
            break
        text += chunk.replace(b"\0", b"")
    return text[:MAX_DUMP].decode("latin-1").replace("\r\n", "\n")
