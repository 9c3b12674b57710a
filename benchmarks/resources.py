"""One submission's use of two cores and of memory, and the start-up of `qgrade --help`."""

import argparse
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.clocks import timed_qgrade
from grader.assignment.store import load_assignment
from grader.grading.examiner import Examiner
from grader.grading.pool import GuestPool, Guests
from grader.intake.read import read_submission
from grader.options import Options
from grader.sandbox.choose import choose_sandbox
from grader.sandbox.guest import Guest, Sandbox

ALICE = Path(__file__).parent.parent / "submissions" / "alice"
BARE_TYPER = "import typer; typer.run(lambda: None)"


class Watched:
    """A sandbox that remembers its guests."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.name, self._sandbox = sandbox.name, sandbox
        self.guests: list[Guest] = []

    def start(self, threads: int, session: str = "session") -> Guest:
        self.guests.append(self._sandbox.start(threads, session))
        return self.guests[-1]


def play_seconds(sandbox: Watched, jobs: int) -> float:
    """Wall time from the end of compiling to the end of Task 2."""
    submission, began = read_submission(ALICE), []

    def note_start(label: str, done: int, total: int) -> None:
        if label.startswith("Task"):
            began.append(time.perf_counter())

    options = Options("full", jobs=jobs)
    assignment, count = load_assignment(None), options.runs_at_once
    with (
        ThreadPoolExecutor(count) as threads,
        Guests(sandbox, submission, assignment, count) as guests,
    ):
        Examiner(GuestPool(guests, assignment.parts[0]), options, threads, note_start).examine()
        return time.perf_counter() - began[0]


def bare_typer_seconds() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", BARE_TYPER], check=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox", default="native")
    sandbox = Watched(
        choose_sandbox(parser.parse_args().sandbox, load_assignment(None).settings.limits)
    )
    one, two = (statistics.median(play_seconds(sandbox, jobs) for _ in range(5)) for jobs in (1, 2))
    print(f"Play: {one:.2f} s on one core, {two:.2f} s on two: {one / two:.2f}x")
    host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    guest = max(guest.peak_memory for guest in sandbox.guests) / 2**20
    print(f"Peak memory: host {host:.0f} MB, sandbox {guest:.0f} MB")
    ours = statistics.median(timed_qgrade("--help")[2] for _ in range(15))
    bare = statistics.median(bare_typer_seconds() for _ in range(15))
    print(f"--help: {ours * 1000:.0f} ms, bare typer {bare * 1000:.0f} ms: {ours / bare:.2f}x")


if __name__ == "__main__":
    main()
