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
SECONDS_TO_END = 60
# The key of the account that times a write to the worker. No frame can name it, so a worker that
# stops reading times out whatever it sends.
DELIVERY = -1


class Warden:
    def __init__(self, child: Child, setup: Setup) -> None:
        self._child, self._setup = child, setup
        self._printed, self._most_printed = b"", setup.most_printed
        self._ready = threading.Event()
        self._threads: list[tuple[int, int]] = []  # by lane: the kernel's id and Python's
        self._accounts: dict[int, Account] = {}  # by lane
        self._done: set[int] = set()  # the threads that answered since the last sample
        self._mid_frame = False
        self._writing_to_host = threading.Lock()
        self._endings: SimpleQueue[dict[str, Any]] = SimpleQueue()

    def run(self) -> NoReturn:
        for job in (self._relay_requests, self._relay_replies):
            threading.Thread(target=self._guarded, args=(job,), daemon=True).start()
        ending = self._watch()
        self._child.kill()
        if ending["reason"] == "exit":
            ending["dump"] = self._child.stderr()
        printed = self._printed.decode(errors="replace")
        ending |= {"ready": self._ready.is_set(), "printed": printed, **_usage()}
        threading.Timer(SECONDS_TO_END, os._exit, [1]).start()  # if the host has stopped reading
        with self._writing_to_host:
            with suppress(OSError):
                write_frame(
                    sys.stdout.buffer, Frame(Kind.END, json=json.dumps([ending, []]).encode())
                )
            folder.delete(self._setup.working_folder)
            os._exit(0)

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
            if not self._writing_to_host.locked():  # a busy host holds the worker up too
                charge(list(accounts.values()), done, before, after, now - then)
            before, then = after, now
            for account in accounts.values():
                if account.silent > account.patience:
                    return self._overdue(account)

    def _overdue(self, account: Account) -> dict[str, Any]:
        if self._mid_frame:
            return {"reason": "bad-frame", "text": "a frame was cut short"}
        stacks = {"thread": dict(self._threads)[account.thread], "dump": self._child.stacks()}
        return {"reason": "timeout", "patience": account.patience, **stacks}

    def _relay_requests(self) -> None:
        stdin: Any = sys.stdin.buffer
        with suppress(BadFrame, OSError):
            while (frame := read_frame(stdin, trusted=True)) and frame.kind is Kind.REQUEST:
                self._deliver(frame)
        self._endings.put({"reason": "closed"})

    def _deliver(self, request: Frame) -> None:
        self._ready.wait()
        self._accounts[request.lane] = Account(self._threads[request.lane][0], request.seconds)
        self._accounts[DELIVERY] = Account(self._threads[0][0], request.seconds)
        with suppress(OSError):  # a worker that no longer reads has died, or will time out
            write_frame(self._child.requests, request)
        del self._accounts[DELIVERY]

    def _relay_replies(self) -> None:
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
            seconds = min(frame.seconds, 1e6) + account.asleep
            with self._writing_to_host:
                write_frame(sys.stdout.buffer, frame._replace(seconds=seconds))
        else:
            raise BadFrame("a frame answers no request")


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
