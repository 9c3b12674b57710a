"""How long each command takes by the clock, as a multiple of alice's full grading.

python -m benchmarks.commands [--task1 MATRIX]

It times the built-in assignment, one with the given matrix, and each preset.
`train.py` and `check` are given alice's agent. Run it on an idle machine.
"""

import argparse
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.clocks import QGRADE, measure
from grader.presets.starting import COURSES

ALICE = Path(__file__).resolve().parent.parent / "submissions" / "alice" / "agent.py"


def seconds(*arguments: str | Path) -> float:
    return measure([*QGRADE, *arguments]).seconds


def time_commands(name: str, *options: str | Path) -> dict[str, float]:
    """Make an assignment in the current folder, and return the seconds of each command on it."""
    given, kit = ("--assignment", name), Path(f"{name}-kit")
    times = {
        "init": seconds("init", name, *options),
        "export starter": seconds("export", "starter", *given, "--out", kit),
        "export gradescope": seconds("export", "gradescope", *given),
    }
    with chdir(kit):
        if Path("train.py").exists():
            shutil.copy(ALICE, "agent.py")
            times["train.py"] = measure([sys.executable, "train.py"]).seconds
            times["check"] = seconds("check", "agent.py")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task1", type=lambda path: Path(path).resolve())
    matrix = parser.parse_args().task1
    cases: dict[str, list[str | Path]] = {"built-in": []}
    cases |= {matrix.stem: ["--task1", matrix]} if matrix else {}
    cases |= {path.name: ["--course", path.name] for path in sorted(COURSES.glob("[!_.]*"))}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        alice = min(seconds("run", ALICE, "--full") for _ in range(3))
        print(f"alice's full grading: {alice:.1f} s")
        for name, options in cases.items():
            times = time_commands(name, *options)
            print(f"{name}:", ", ".join(f"{key} {t / alice:.2f}x" for key, t in times.items()))


if __name__ == "__main__":
    main()
