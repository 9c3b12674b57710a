"""What pages cost beside grading, for a class and for one ten times its size.

A sample of the test agents is graded, and that time is extrapolated to the class. The class's
reports are copies of the sample's under other names. Every time is that of a whole command,
start-up included.

    python -m benchmarks.pages [--students 300] [--sample 8] [options of qgrade batch]
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.clocks import QGRADE, measure

AGENTS = Path(__file__).resolve().parents[1] / "tests" / "agents"


def grade_sample(work: Path, size: int, options: list[str]) -> tuple[list[Path], float]:
    """The sample's reports, and the wall time that one took."""
    agents = sorted([*AGENTS.glob("correct/*.py"), *AGENTS.glob("faulty/*.py")])
    size = min(size, len(agents))
    sample = [agents[position * len(agents) // size] for position in range(size)]
    for agent in sample:
        (work / "sample" / agent.stem).mkdir(parents=True)
        shutil.copy(agent, work / "sample" / agent.stem / "agent.py")
    # First use makes the hidden matrices and the image, which would flatter the ratio.
    measure([*QGRADE, "batch", work / "sample", "--out", work / "warm-up", *options])
    cost = measure([*QGRADE, "batch", work / "sample", "--out", work / "graded", *options])
    return [work / "graded" / f"{agent.stem}.json" for agent in sample], cost.seconds / size


def make_class(folder: Path, sample: list[Path], students: int) -> Path:
    folder.mkdir()
    reports = [json.loads(path.read_bytes()) for path in sample]
    for number in range(students):
        report = reports[number % len(reports)] | {"submission": f"student-{number}"}
        (folder / f"student-{number}.json").write_text(json.dumps(report))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the pages of a class against its grading.")
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--sample", type=int, default=8, help="how many agents to really grade")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        sample, seconds_each = grade_sample(work, arguments.sample, options)
        print(f"Grading: {seconds_each:.2f} s a student, in a sample of {len(sample)}.")
        print("students  grading (extrapolated)     pages  of grading  pages' CPU  peak memory")
        costs = []
        for students in (arguments.students, 10 * arguments.students):
            folder = make_class(work / str(students), sample, students)
            cost = measure([*QGRADE, "view", folder, "--html"])
            grading = seconds_each * students
            print(
                f"{students:8}  {grading:20.0f} s  {cost.seconds:6.2f} s"
                f"  {cost.seconds / grading:10.2%}  {cost.cpu_seconds:8.2f} s"
                f"  {cost.megabytes:8.0f} MB"
            )
            costs.append(cost)
    small, large = costs
    print(
        f"Ten times the students: {large.seconds / small.seconds:.1f} times the time, "
        f"{large.megabytes / small.megabytes:.1f} times the memory."
    )


if __name__ == "__main__":
    main()
