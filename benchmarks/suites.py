"""What an instructor's tests add to the grading of one student in a batch.

python -m benchmarks.suites [--sandbox docker]
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.clocks import cpu_of
from grader.assignment.create import create_assignment
from grader.grading.grade import grade
from grader.intake.read import submission_from_files
from grader.options import Options

CODE = b"def decay(episode):\n    return 0.999**episode\n"
CASES = """import pytest
@pytest.mark.parametrize("episode", range({tests}))
def test_decay(student, episode):
    for _ in range({calls}):
        assert student.decay(episode) == 0.999**episode
"""


def cost(tests: int, calls: int, options: Options) -> tuple[float, float]:
    """Return the CPU seconds and the wall seconds of one grading."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "assignment.toml").write_text('submit = "lab.py"\n[tests.decay]\npoints = 1\n')
        (folder / "tests").mkdir()
        (folder / "tests/test_decay.py").write_text(CASES.format(tests=tests, calls=calls))
        assignment = create_assignment(folder)
    submission = submission_from_files("student", {"lab.py": CODE}, assignment.wanted)
    walls = []

    def work() -> None:
        start = time.perf_counter()
        assert grade(submission, assignment, options).score == 1
        walls.append(time.perf_counter() - start)

    return cpu_of(work, tries=3), min(walls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandbox", default="native", help="A container's CPU is not counted.")
    options = Options("quick", parser.parse_args().sandbox)
    least, _ = cost(1, 1, options)
    for tests, calls in (1, 1), (20, 1), (200, 1), (1, 10_000), (1, 30_000):
        cpu, wall = cost(tests, calls, options)
        print(
            f"{tests:>3} tests of {calls:>6,} calls: {cpu:.2f} s of CPU ({cpu / least:.1f}x one "
            f"test of one call), {wall:.2f} s by the clock"
        )


if __name__ == "__main__":
    main()
