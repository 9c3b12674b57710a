"""Grades correct agents under many seeds, and counts the marks that they should not have lost.

Each agent is a random combination of the accepted variants with one common Task 2 setting. It is
compiled once, then graded under several secrets: each gives new probes and run seeds, and the
hidden matrices come from a pool of assignments.
"""

import argparse
import random
import secrets
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.variants import agent_source, random_choices
from grader.assignment.create import create_assignment
from grader.assignment.model import Assignment
from grader.grading.examination import examine
from grader.grading.guests import Guests
from grader.grading.marks import report_fields
from grader.intake.submission import Submission
from grader.options import Options, no_progress
from grader.sandbox.choose import choose_sandbox

SETTINGS = ("exp(-0.015*k)", "exp(-0.001*k)", "300/(300+k)", "100/(100+k)")


def new_assignment(folder: Path) -> Assignment:
    return create_assignment(folder, None, None, [], no_progress)


def grade_variant(pool: list[Assignment], seeds: int, index: int) -> list[dict[str, Any]]:
    rng = random.Random(index)
    choices, setting = random_choices(rng), SETTINGS[index % len(SETTINGS)]
    files = {"agent.py": agent_source(choices, setting)}
    sandbox = choose_sandbox("native", pool[0].settings.limits)
    results = []
    with (
        ThreadPoolExecutor(1) as threads,
        Guests(sandbox, Submission("variant", files, "agent.py"), 1) as guests,
    ):
        for _ in range(seeds):
            assignment = replace(rng.choice(pool), secret=secrets.token_bytes())
            exam = examine(guests, assignment, files, Options("quick"), threads, no_progress)
            fields = report_fields(exam, assignment, files, {})
            *public, task2 = fields["checks"]
            wrong = [f.code for f in fields["findings"] if f.check != "task2"]
            wrong += [check.id for check in public if check.score < check.max_score]
            wrong += ["review"] * fields["needs_review"]
            if wrong:
                print(f"FALSE {wrong}: {choices}, secret {assignment.secret.hex()}", flush=True)
            excused = bool(exam.task1.notes or exam.task2.notes)
            results.append(
                {"setting": setting, "task2": task2.score, "false": bool(wrong), "excused": excused}
            )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=10, help="gradings of each agent")
    parser.add_argument("--assignments", type=int, default=12)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as workers:
        folders = [Path(scratch, str(index)) for index in range(options.assignments)]
        pool = list(workers.map(new_assignment, folders))
        batches = workers.map(partial(grade_variant, pool, options.seeds), range(options.agents))
        results = [result for batch in batches for result in batch]

    false, excused = (sum(result[key] for result in results) for key in ("false", "excused"))
    print(f"{len(results)} gradings: {false} with a false finding, lost point or review flag.")
    print(f"{excused} needed the rule that excuses a correct agent's unlucky runs.")
    marks: dict[str, Counter[float]] = defaultdict(Counter)
    for result in results:
        marks[result["setting"]][result["task2"]] += 1
    for setting, counts in marks.items():
        usual, count = counts.most_common(1)[0]
        print(f"{setting:16} Task 2 mark {usual:g} in {count} of {counts.total()}")
    raise SystemExit(bool(false))


if __name__ == "__main__":
    main()
