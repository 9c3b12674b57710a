"""`qgrade run --quick` on each sample agent, against its full protocol in CPython, extrapolated.

The CPython figure is a lower bound. A step's cost is timed on a slice of each set. The number of
steps comes from one compiled run of each set, cut off at MOST_STEPS; for an agent that does not
compile, only the slice's steps count. Run it on an idle machine.
"""

import argparse
import statistics
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.baseline import plain_run
from benchmarks.clocks import timed_qgrade
from benchmarks.engines import AGENTS, Agents
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.grading.scored_runs import set_plan
from grader.guest.compiler import NotCompilable
from grader.report.models import Report

SLICE, MOST_STEPS, STRETCH = 10_000, 20_000_000, 1_000_000


def full_protocol_seconds(file: Path, assignment: Assignment) -> float:
    world, settings = assignment.world, assignment.settings
    agents = Agents({"agent.py": file.read_text(encoding="utf-8")}, world)
    compiled, total = None, 0.0
    with suppress(NotCompilable):
        compiled = agents.compile()
    for index in range(len(settings.sets)):
        experiment = set_plan(assignment, assignment.parts[0], index, None).experiment
        timed, seconds = plain_run(file, experiment, SLICE, 0)
        steps = 0
        if compiled:
            run = compiled.start(agents.new(experiment.gamma, 0), experiment.conditions(0))
            with suppress(Exception):  # the protocol would end where the agent fails
                while steps < MOST_STEPS and (played := len(run.advance(STRETCH))):
                    steps += played
        total += settings.runs * seconds * max(1.0, steps / max(timed, 1))
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="*", type=Path, default=[AGENTS / "correct", AGENTS / "faulty"]
    )
    parser.add_argument("--sandbox", default="native")
    options = parser.parse_args()
    np.seterr(all="ignore")
    assignment, rows = load_assignment(None), []
    for file in (file for folder in options.folders for file in sorted(folder.glob("*.py"))):
        with tempfile.TemporaryDirectory() as out:
            output, cpu, _ = timed_qgrade(
                "run", file, "--quick", "--json", "--out", out, "--sandbox", options.sandbox
            )
        baseline = full_protocol_seconds(file, assignment)
        engine = Report.model_validate_json(output).engine
        rows.append((cpu, baseline, file.stem))
        print(
            f"{file.stem:24} {engine:12} {cpu:6.2f} s {baseline:8.0f} s {baseline / cpu:6.0f}x",
            flush=True,
        )
    quick, full, _ = zip(*rows, strict=True)
    ratios = [baseline / cpu for cpu, baseline, _ in rows]
    print(
        f"Mean: {statistics.mean(quick):.2f} s against {statistics.mean(full):.0f} s, extrapolated"
    )
    print(
        f"Ratio of means {sum(full) / sum(quick):.0f}, median ratio {statistics.median(ratios):.0f}"
    )
    print("Slowest:", ", ".join(f"{name} {cpu:.1f} s" for cpu, _, name in sorted(rows)[:-6:-1]))


if __name__ == "__main__":
    main()
