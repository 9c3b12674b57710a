"""What a student costs under a course's preset, beside the course's own grader.

python -m benchmarks.courses COURSE FILE... [--own COMMAND]

Each FILE is a student's solution. COMMAND runs the course's grader on the file that is added to it.
A student's cost is that of a worker in a batch: reading the file, the sandbox and all checks.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from grader.assignment.create import create_assignment
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.grading.grade import grade
from grader.intake.read import read_submission
from grader.options import Options

ALICE = Path(__file__).parent.parent / "submissions" / "alice"


def cpu_of(work: Callable[[], object]) -> float:
    """The least of two tries, since the first may fill a cache."""
    seconds = []
    for _ in range(2):
        before = sum(os.times()[:4])
        work()
        seconds.append(sum(os.times()[:4]) - before)
    return min(seconds)


def grade_file(file: Path, assignment: Assignment) -> None:
    grade(read_submission(file, wanted=assignment.wanted), assignment, Options("quick", "native"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--own", type=shlex.split)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        assignment = create_assignment(Path(scratch, "lab"), course=given.course)
    alice = cpu_of(partial(grade_file, ALICE, load_assignment(None)))
    ours = [cpu_of(partial(grade_file, file, assignment)) for file in given.files]
    mean = statistics.mean(ours)
    print(f"{given.course}: {mean:.2f} s a student, {max(ours):.2f} s at most")
    print(f"  {mean / alice:.2f}x alice's quick grading, which takes {alice:.2f} s")
    if given.own:
        runs = (partial(subprocess.run, [*given.own, f], capture_output=True) for f in given.files)
        theirs = statistics.mean(map(cpu_of, runs))
        print(f"  {mean / theirs:.2f}x the course's own grader, which takes {theirs:.2f} s")


if __name__ == "__main__":
    main()
