"""What a student costs under a course's preset, beside the course's own grader.

python -m benchmarks.courses COURSE SOLUTION... [--own COMMAND]

Each SOLUTION is a student's file or folder. A student's cost is the CPU time of a worker in a
batch: reading the files, the sandbox, and all checks and tests.

COMMAND runs the course's grader, for the same questions, on the solution that is added to it. That
grader runs students' code unprotected, so COMMAND should start it in a container. A container's CPU
time cannot be seen from here, so COMMAND prints the grader's CPU seconds as its last line.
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


def own_seconds(command: list[str], solution: Path) -> float:
    """Return the lesser CPU time of two runs, as `cpu_of` does for qgrade."""
    outputs = (subprocess.check_output([*command, solution], text=True) for _ in range(2))
    return min(float(output.split()[-1]) for output in outputs)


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
        theirs = statistics.mean(own_seconds(given.own, file) for file in given.files)
        print(f"  {mean / theirs:.2f}x the course's own grader, which takes {theirs:.2f} s")


if __name__ == "__main__":
    main()
