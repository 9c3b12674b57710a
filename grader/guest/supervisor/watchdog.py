"""Counts each request's own time: CPU used and time asleep, never time spent waiting for a core.

The worker's threads are sampled from outside, through /proc, so nothing that student code does to
signals, exceptions or the GIL can stop the count. Without /proc, the count is wall time.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

TICK = 0.05
FLOOD_BYTES = 128 << 20


class Sample(NamedTuple):
    cpu: dict[int, float]  # seconds so far, by thread id
    asleep: bool  # no thread runs, waits for a core or the disk, or is stopped
    peak_memory: int  # the most resident bytes seen so far


def sample(pid: int, peak_memory: int = 0) -> Sample:
    cpu, asleep = {}, True
    if sys.platform == "linux":
        with suppress(OSError, IndexError):  # the process may end at any moment
            for thread in Path(f"/proc/{pid}/task").iterdir():
                # From the third field of proc_pid_stat(5) on: state, ..., utime, stime, ..., rss.
                fields = (thread / "stat").read_bytes().rpartition(b")")[2].split()
                ticks = int(fields[11]) + int(fields[12])
                cpu[int(thread.name)] = ticks / os.sysconf("SC_CLK_TCK")
                asleep &= fields[0] in (b"S", b"Z")
                peak_memory = max(peak_memory, int(fields[21]) * os.sysconf("SC_PAGE_SIZE"))
    return Sample(cpu, asleep, peak_memory)


class Account:
    """The time used by one request that has not been answered yet."""

    def __init__(self, thread: int, patience: float) -> None:
        self.thread = thread
        self.patience = patience
        self.silent = 0.0  # own time since the last sign of life
        self.asleep = 0.0
        self.sampled = False  # the interval in which it arrived is not all its own


def charge(
    accounts: list[Account], done: set[int], before: Sample, after: Sample, elapsed: float
) -> None:
    """Divide the time between two samples among the requests.

    `done` holds the threads that answered a request in that time.
    """
    used = {thread: cpu - before.cpu.get(thread, 0.0) for thread, cpu in after.cpu.items()}
    total = sum(used.values())
    # Work on a thread that serves no request (a signal handler, say) holds up every request.
    serving = done | {account.thread for account in accounts}
    stray = sum(seconds for thread, seconds in used.items() if thread not in serving)
    # A long gap means that the whole sandbox stood still: a paused container, a closed laptop.
    idle = max(0.0, min(elapsed, 4 * TICK) - total) if before.asleep and after.asleep else 0.0
    for account in accounts:
        if account.sampled:
            account.asleep += idle if after.cpu else 0.0  # without /proc, work looks idle too
            account.silent += used.get(account.thread, 0.0) + stray + idle
        account.sampled = True
        # A flood of memory soon meets its own limit, and is named for that on a slow machine too.
        if after.peak_memory // FLOOD_BYTES > before.peak_memory // FLOOD_BYTES:
            account.silent = 0.0
