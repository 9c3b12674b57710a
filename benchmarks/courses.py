"""What a student costs under a course's preset, beside the course's own grader.

python -m benchmarks.courses COURSE FILE... [--own COMMAND]

Each FILE is a student's solution. COMMAND runs the course's grader on the file that is added to it.
A student's cost is that of a worker in a batch: reading the file, the sandbox and all checks.
"""

import argparse
import shlex
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.clocks import cpu_of
from benchmarks.costs import grade_file
from grader.assignment.create import create_assignment
from grader.assignment.store import load_assignment

ALICE = Path(__file__).parent.parent / "submissions" / "alice"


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
