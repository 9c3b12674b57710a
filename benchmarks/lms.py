"""What fetching and pushing add to `qgrade batch --quick`. Linux only; run it on a quiet machine.

The class of benchmarks.batch is graded from a zip. Then it is read from the zip and from each of
the tests' fake systems with those reports played back, so that the difference is not lost in the
noise of grading. A fake is a process on loopback: its time counts, and there is no network's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from benchmarks.batch import PLAYING_BACK, make_class, sources
from benchmarks.clocks import QGRADE, measure
from grader.assignment.store import load_assignment

FIRST_USER = 1000
# A report's name by its user's id. The fake Moodle numbers participants 100 higher.
NAMES = {"moodle": ("Ann Student_{}", 100), "canvas": ("studentann_{}", 0)}


def against_fake(system: str, root: Path, played: list[str | Path]) -> dict[str, float]:
    """The seconds of each command, in order."""
    out, (name, offset) = root / system, NAMES[system]
    out.mkdir()
    numbers = (int(path.stem) + offset for path in (root / "work").iterdir())
    cleared = (f'students."{name.format(number)}".reviewed = true\n' for number in numbers)
    (out / "overrides.toml").write_text("".join(cleared))
    fake = [sys.executable, "-m", "tests.lms.fakes", system, str(root / "work")]
    with subprocess.Popen(fake, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdin and server.stdout
        address, os.environ["QGRADE_LMS_TOKEN"] = server.stdout.readline().split()
        fetch = [*played, "batch", address, "--quick", "--out", out]
        push = [*QGRADE, "push", out, "--yes"]
        commands = {"batch": fetch, "push": push, "unchanged batch": fetch, "unchanged push": push}
        seconds = {}
        for label, command in commands.items():
            seconds[label] = measure(command).seconds
            print(file=server.stdin, flush=True)
            requests, files, writes = server.stdout.readline().split()
            counts = f"{requests:>6} requests {files:>5} files fetched {writes:>5} writes"
            print(f"  {label:16}{seconds[label]:7.2f} s {counts}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--graded", type=int, help="grade only so many, and scale their time")
    parser.add_argument("--sandbox", choices=["native", "docker"], default="native")
    sizes = parser.parse_args()
    graded, agents = sizes.graded or sizes.students, sources(50)
    load_assignment(None)  # its first use calibrates it
    with tempfile.TemporaryDirectory() as scratch:
        root, sandbox = Path(scratch), ["--sandbox", sizes.sandbox]
        measure([*QGRADE, *make_class(root / "warm-up", 1, agents), *sandbox])
        whole = measure([*QGRADE, *make_class(root / "graded", graded, agents), *sandbox]).seconds
        print(f"The quick batch of {graded} from a zip: {whole:.1f} s", flush=True)
        whole *= sizes.students / graded

        played: list[str | Path] = [*PLAYING_BACK, root / "graded" / "out", str(graded)]
        from_zip = measure([*played, *make_class(root / "zip", sizes.students, agents)]).seconds
        print(f"{sizes.students} from a zip, without grading: {from_zip:.2f} s")
        (root / "work").mkdir()
        with zipfile.ZipFile(root / "zip" / "download.zip") as download:
            for user, path in enumerate(download.namelist(), FIRST_USER):
                (root / "work" / f"{user}.py").write_bytes(download.read(path))
        for system in NAMES:
            print(f"\n{system.title()}, without grading:")
            seconds = against_fake(system, root, played)
            added = seconds["batch"] - from_zip + seconds["push"]
            print(f"  Fetching and pushing add {added:.1f} s: {added / whole:.1%} of the batch")


if __name__ == "__main__":
    main()
