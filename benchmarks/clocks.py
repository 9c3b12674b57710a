"""Ways to time a command or a call. Linux only.

This imports nothing of qgrade's, since a child's peak memory is at least its parent's.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CORES = sorted(os.sched_getaffinity(0))
QGRADE: list[str | Path] = [Path(sys.executable).with_name("qgrade")]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # of the largest process


def measure(command: list[str | Path], cores: list[int] = CORES) -> Cost:
    os.sched_setaffinity(0, cores)  # for the child to inherit
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        summary = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    os.sched_setaffinity(0, CORES)
    if status:
        sys.exit(f"{summary}\nThe command failed, so there is nothing to measure.")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def machine_cpu_seconds() -> float:
    """All busy time of this machine, so that containers and their engine count too."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def timed_qgrade(*arguments: Any) -> tuple[str, float, float]:
    """The command's output, the machine's CPU seconds meanwhile, and its wall seconds."""
    command = [*QGRADE, *map(str, arguments)]
    cpu, wall = machine_cpu_seconds(), time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return output, machine_cpu_seconds() - cpu, time.perf_counter() - wall


def cpu_of(work: Callable[[], object], tries: int = 2) -> float:
    """Of this process and its children. The least counts, since a first try may fill a cache."""
    seconds = []
    for _ in range(tries):
        before = sum(os.times()[:4])
        work()
        seconds.append(sum(os.times()[:4]) - before)
    return min(seconds)
