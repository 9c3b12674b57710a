"""What the costliest submissions cost, against a correct NumPy agent on the same assignment.

python -m benchmarks.costs [ASSIGNMENT...]

An assignment is a world that `qgrade init --world` takes, or a Task 1 matrix. Every sample agent
and case is graded on each, with the quick plan, as a batch does it.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.clocks import cpu_of
from grader.assignment.create import create_assignment
from grader.assignment.model import Assignment
from grader.grading.grade import grade
from grader.intake.read import read_submission
from grader.options import Options

ROOT = Path(__file__).parent.parent
USUAL = ROOT / "tests" / "agents" / "correct" / "plain_numpy.py"
PATTERNS = "tests/agents/**/*.py", "tests/cases/*.py", "submissions/*/agent.py"
WORLDS = "10x10", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4", "windy"
LIMIT, SHOWN = 10, 3


def grade_file(file: Path, assignment: Assignment) -> None:
    """As a worker in a quick batch does it."""
    grade(read_submission(file, wanted=assignment.wanted), assignment, Options("quick", "native"))


def measure(name: str, files: list[Path], folder: Path) -> None:
    is_matrix = Path(name).is_file()
    world, matrix = (None, Path(name)) if is_matrix else (name, None)
    assignment = create_assignment(folder, world, task1=matrix)
    usual = cpu_of(partial(grade_file, USUAL, assignment))
    ratios = {}
    for file in files:
        seconds = cpu_of(partial(grade_file, file, assignment), tries=1)
        if seconds > LIMIT / 2 * usual:  # a kernel may have been compiled, once and for all
            seconds = cpu_of(partial(grade_file, file, assignment), tries=1)
        ratios[str(file.relative_to(ROOT))] = seconds / usual
    costliest = sorted(ratios, key=ratios.__getitem__, reverse=True)
    over = sum(ratio > LIMIT for ratio in ratios.values())
    print(f"{Path(name).name}: usual {usual:.1f} s; {over} of {len(files)} cost over {LIMIT}x")
    for file_name in costliest[: max(SHOWN, over)]:
        print(f"  {ratios[file_name]:5.1f}x  {file_name}", flush=True)


def main() -> None:
    files = sorted(file for pattern in PATTERNS for file in ROOT.glob(pattern))
    for name in sys.argv[1:] or WORLDS:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, files, Path(scratch, "lab"))


if __name__ == "__main__":
    main()
