"""How `qgrade batch --quick` scales. Linux only; run it on a quiet machine.

The class is a Canvas download with a gradebook, made from tests/agents. It repeats one slice of
agents, each copy with a line of its own, so the slice on one core is like for like with the class
on all. "Without grading" is the same command with the slice's reports played back in place of
grading: all that a batch adds, from starting its workers to writing the pages.
"""

import argparse
import random
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

from benchmarks.clocks import CORES, QGRADE, measure
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.batch import grading
from grader.cli.app import main as qgrade
from grader.grading.fingerprint import fingerprint
from grader.intake.submission import Submission
from grader.options import Options
from grader.report.models import Report, read_report

AGENTS = Path(__file__).resolve().parent.parent / "tests" / "agents"
# In place of `qgrade`. It takes a folder of reports and their number, then a command's arguments.
PLAYING_BACK = [sys.executable, "-m", "benchmarks.batch", "play"]


def sources(count: int) -> list[str]:
    agents = [path.read_text() for path in sorted(AGENTS.glob("[cf]*/*.py"))]
    random.Random(0).shuffle(agents)
    return [agents[n % len(agents)] for n in range(count)]


def make_class(folder: Path, size: int, slice_: list[str]) -> list[str | Path]:
    """Returns the arguments of its batch."""
    (folder / "out").mkdir(parents=True)
    # So that everyone gets a page and a row, whatever their report asks for.
    cleared = (f"students.student_{n}.reviewed = true\n" for n in range(size))
    (folder / "out" / "overrides.toml").write_text("".join(cleared))
    rows = ["Student,ID,Section,Lab (1)", "    Points Possible,,,10.00"]
    with zipfile.ZipFile(folder / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for n in range(size):
            source = f"{slice_[n % len(slice_)]}\nSTUDENT_NUMBER = {n}\n"
            download.writestr(f"student_{n}_{n}_agent.py", source)
            rows.append(f"Student,{n},A,")
    (folder / "gradebook.csv").write_text("\n".join(rows))
    return ["batch", folder / "download.zip", "--quick", "--out", *outputs(folder)]


def outputs(folder: Path) -> list[str | Path]:
    return [folder / "out", "--gradebook", folder / "gradebook.csv", "--column", "Lab"]


def play_back(
    reports: Path, period: int, submission: Submission, assignment: Assignment, options: Options
) -> Report:
    report = read_report(
        reports / f"student_{int(submission.name.partition('_')[2]) % period}.json"
    )
    assert isinstance(report, Report)
    own = {"submission": submission.name, "source": submission.files}
    return report.model_copy(update={**own, "fingerprint": fingerprint(submission, assignment)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--slice", type=int, default=50, help="must divide --students")
    parser.add_argument("--large", type=int, default=3000, help="0 leaves this size out")
    parser.add_argument("--sandbox", choices=["native", "docker"], default="native")
    sizes = parser.parse_args()
    if sizes.students % sizes.slice:
        parser.error("--slice must divide --students")
    slice_ = sources(sizes.slice)
    load_assignment(None)  # its first use calibrates it
    sandbox = ["--sandbox", sizes.sandbox]
    say = partial(print, flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        measure([*QGRADE, *make_class(root / "warm-up", 1, slice_), *sandbox])
        one = measure(
            [*QGRADE, *make_class(root / "slice", sizes.slice, slice_), *sandbox], CORES[:1]
        )
        say(f"{sizes.slice} submissions on 1 core: {one.seconds:.1f} s")
        command = [*QGRADE, *make_class(root / "class", sizes.students, slice_), *sandbox]
        whole, again = measure(command), measure(command)
        ratio = (sizes.students / whole.seconds) / (sizes.slice / one.seconds)
        say(f"{sizes.students} on {len(CORES)} cores: {whole.seconds:.1f} s, {ratio:.2f}x the rate")
        say(f"Unchanged rerun: {again.seconds:.2f} s, {again.seconds / whole.seconds:.2%} of that")

        played: list[str | Path] = [*PLAYING_BACK, root / "slice" / "out"]
        for size in filter(None, (sizes.students, sizes.large)):
            folder = root / f"played-{size}"
            command = [*played, str(sizes.slice), *make_class(folder, size, slice_)]
            costs = {"first batch": measure(command), "unchanged rerun": measure(command)}
            costs["export grades"] = measure([*QGRADE, "export", "grades", *outputs(folder)])
            say(f"\n{size} without grading:")
            for label, cost in costs.items():
                each = f"{1000 * cost.seconds / size:6.1f} ms each"
                say(f"  {label:16}{cost.seconds:7.2f} s {each} {cost.megabytes:5.0f} MB")
            if size == sizes.students:
                first = costs["first batch"]
                cpu = first.cpu_seconds / (whole.seconds * len(CORES))
                wall = first.seconds / whole.seconds
                say(
                    f"  Overhead: {cpu:.1%} of the graded batch's core time, {wall:.1%} of its time"
                )


if __name__ == "__main__":
    if sys.argv[1:2] == ["play"]:
        grade = partial(play_back, Path(sys.argv[2]), int(sys.argv[3]))
        vars(grading)["Grader"] = partial(grading.Grader, grade=grade)
        del sys.argv[1:4]
        qgrade()
    else:
        main()
