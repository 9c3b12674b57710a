"""The sandbox's first process. It runs no student code, and the student's code cannot reach it.

    host <- stdin, stdout -> warden <- pipes -> worker (locked down; the student's code)

It passes on requests and whole replies, times them, and tells the host how the worker ended. When
the host goes away, for whatever reason, stdin ends, and it takes the worker and the working
folder with it.
"""

import itertools
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from ..wire.frames import BadFrame, Frame, Kind, read_frame, write_frame
from . import folder
from .child import Child, widen
from .launch import Setup
from .watchdog import TICK, Account, charge, sample

TICKS_BETWEEN_MEASURES = 3  # of the working folder


class Warden:
    def __init__(self, child: Child, setup: Setup) -> None:
        self._child, self._setup = child, setup
        self._printed, self._most_printed = b"", setup.most_printed
        self._ready = threading.Event()
        self._threads: list[tuple[int, int]] = []  # by lane: the kernel's id and Python's
        self._accounts: dict[int, Account] = {}  # by lane
        self._done: set[int] = set()  # the threads that answered since the last sample
        self._mid_frame = False
        # Queues, so that neither a stuck worker nor a busy host keeps the other side waiting.
        self._to_worker: SimpleQueue[Frame] = SimpleQueue()
        self._to_host: SimpleQueue[Frame] = SimpleQueue()
        self._endings: SimpleQueue[dict[str, Any]] = SimpleQueue()

    def run(self) -> NoReturn:
        for job in (self._read_host, self._write_worker, self._read_worker, self._write_host):
            threading.Thread(target=self._guarded, args=(job,), daemon=True).start()
        ending = self._watch()
        self._child.kill()
        if ending["reason"] == "exit":
            ending["dump"] = self._child.stderr()
        printed = self._printed.decode(errors="replace")
        ending |= {"ready": self._ready.is_set(), "printed": printed, **_usage()}
        self._to_host.put(Frame(Kind.END, json=json.dumps([ending, []]).encode()))
        time.sleep(60)  # _write_host exits long before, unless the host has stopped reading
        os._exit(1)

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._endings.put({"reason": "fault", "text": repr(error)})

    def _watch(self) -> dict[str, Any]:
        before, then = sample(self._child.pid), time.monotonic()
        space = self._setup.working_folder, self._setup.folder_mb << 20
        ticks = itertools.count(1)
        while True:
            with suppress(Empty):
                return self._endings.get(timeout=TICK)
            is_due = next(ticks) % TICKS_BETWEEN_MEASURES == 0
            if is_due and folder.is_overfull(*space, self._child.pid):
                return {"reason": "folder-full", "megabytes": self._setup.folder_mb}
            accounts = self._accounts.copy()
            done, self._done = self._done, set()
            after, now = sample(self._child.pid, before.peak_memory), time.monotonic()
            charge(list(accounts.values()), done, before, after, now - then)
            before, then = after, now
            for lane, account in accounts.items():
                if account.silent > account.patience:
                    return self._overdue(lane, account)

    def _overdue(self, lane: int, account: Account) -> dict[str, Any]:
        if self._mid_frame:
            return {"reason": "bad-frame", "text": "a frame was cut short"}
        stacks = {"thread": self._threads[lane][1], "dump": self._child.stacks()}
        return {"reason": "timeout", "patience": account.patience, **stacks}

    def _read_host(self) -> None:
        stdin: Any = sys.stdin.buffer
        with suppress(BadFrame, OSError):
            while (frame := read_frame(stdin, trusted=True)) and frame.kind is Kind.REQUEST:
                self._to_worker.put(frame)
        self._endings.put({"reason": "closed"})

    def _write_worker(self) -> None:
        self._ready.wait()
        with suppress(OSError):  # a worker that no longer reads has died, or will time out
            while frame := self._to_worker.get():
                self._accounts[frame.lane] = Account(self._threads[frame.lane][0], frame.seconds)
                write_frame(self._child.requests, frame)

    def _read_worker(self) -> None:
        try:
            while self._child.replies.peek(1):
                self._mid_frame = True
                if frame := read_frame(self._child.replies):
                    self._accept(frame)
                self._mid_frame = False
        except BadFrame as error:
            # A kill from outside also cuts a frame short, and is not the agent's doing.
            if (status := self._child.exit_status(0.5)) is None or status >= 0:
                self._endings.put({"reason": "bad-frame", "text": str(error)})
                return
        self._endings.put({"reason": "exit", "status": self._child.exit_status(5.0)})

    def _accept(self, frame: Frame) -> None:
        account = self._accounts.get(frame.lane)
        if frame.kind is Kind.READY and not self._ready.is_set():
            self._threads = json.loads(frame.json)
            self._ready.set()
        elif frame.kind is Kind.PRINTED and self._most_printed:
            self._printed += frame.data[: self._most_printed - len(self._printed)]
        elif account and frame.kind is Kind.ALIVE:
            account.silent = 0.0
        elif account and frame.kind in (Kind.REPLY, Kind.FAILURE):
            self._done.add(account.thread)
            del self._accounts[frame.lane]
            self._to_host.put(frame._replace(seconds=min(frame.seconds, 1e6) + account.asleep))
        else:
            raise BadFrame("a frame answers no request")

    def _write_host(self) -> None:
        try:
            while True:
                write_frame(sys.stdout.buffer, frame := self._to_host.get())
                if frame.kind is Kind.END:
                    return
        finally:
            self._child.kill()
            folder.delete(self._setup.working_folder)
            os._exit(0)


def _usage() -> dict[str, float]:
    if sys.platform == "win32":
        return {"cpu_seconds": 0.0, "peak_memory": 0}
    import resource

    own, worker = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return {
        "cpu_seconds": own.ru_utime + own.ru_stime + worker.ru_utime + worker.ru_stime,
        "peak_memory": worker.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
    }


def main(bundle: dict[str, Any]) -> NoReturn:
    child = Child(bundle)
    widen(0, 1)
    if sys.platform == "linux":
        from .lockdown import PR_SET_DUMPABLE, prctl

        prctl(PR_SET_DUMPABLE, 0)  # a worker of the same user cannot open its memory or pipes
    Warden(child, Setup(**bundle["setup"])).run()
