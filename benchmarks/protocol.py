"""The full protocol through `qgrade run`, against the same agent and steps in plain CPython.

qgrade's side counts everything: start-up, sandbox, probes, compiling, replay and Task 2. CPython's
side is Task 1 alone: `--runs` whole runs of each set are timed, and scaled to the steps that qgrade
played. Run it on an idle machine.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.baseline import plain_run
from benchmarks.clocks import timed_qgrade
from grader.assignment.store import load_assignment
from grader.grading.scored_runs import set_plan
from grader.report.models import Report

ROOT = Path(__file__).parent.parent
AGENTS = [ROOT / "submissions/alice/agent.py", ROOT / "tests/agents/correct/plain_numpy.py"]
REPEATS = 3


def cpython_seconds(file: Path, report: Report, runs: int) -> tuple[float, int]:
    """Seconds for the report's Task 1 steps, and how many steps were really timed."""
    assignment = load_assignment(None)
    assert report.task1
    total, timed = 0.0, 0
    for index, played in enumerate(report.task1.sets):
        experiment = set_plan(assignment, assignment.parts[0], index, None).experiment
        timings = [plain_run(file, experiment, sys.maxsize, seed) for seed in range(runs)]
        steps, seconds = zip(*timings, strict=True)
        total += played.steps * sum(seconds) / sum(steps)
        timed += sum(steps)
    return total, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", type=Path, default=AGENTS)
    parser.add_argument("--runs", type=int, default=1, help="10 times the whole protocol")
    parser.add_argument("--sandbox", action="append", help="default: both")
    options = parser.parse_args()
    for file in options.agents:
        costs = {}
        with tempfile.TemporaryDirectory() as out:
            for sandbox in options.sandbox or ("native", "docker"):
                command = ("run", file, "--json", "--out", out, "--sandbox", sandbox)
                timed_qgrade(*command)  # first use builds the image and fills the caches
                outputs, cpu, wall = zip(
                    *(timed_qgrade(*command) for _ in range(REPEATS)), strict=True
                )
                costs[sandbox] = statistics.median(cpu), statistics.median(wall)
        report = Report.model_validate_json(outputs[0])
        assert report.task1 and report.plan == "full", "the agent was not given the full plan"
        steps = sum(played.steps for played in report.task1.sets)
        baseline, timed = cpython_seconds(file, report, options.runs)
        print(f"{file}: {steps:,} steps; CPython {baseline:.0f} s, from {timed:,} timed steps")
        for sandbox, (used, waited) in costs.items():
            print(
                f"  {sandbox}: {used:.2f} s CPU, {waited:.2f} s wall: {baseline / used:.0f}x less"
            )


if __name__ == "__main__":
    main()
