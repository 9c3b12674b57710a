"""Grades correct agents under many seeds, and counts the marks that they should not have lost.

Each agent is a random combination of the accepted variants, for one world and algorithm. It is
compiled once, then graded under several secrets: each gives new probes and run seeds, and the
hidden worlds come from a pool of assignments.
"""

import argparse
import random
import secrets
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.variants import agent_source, random_choices, settings_source
from grader import algorithms
from grader.assignment.create import create_assignment
from grader.assignment.model import Assignment
from grader.checks.marks import marks_for, whole_marks
from grader.files import write_atomically
from grader.grading.examiner import Examiner
from grader.grading.pool import GuestPool, Guests
from grader.intake.submission import Submission
from grader.options import Options, no_progress
from grader.presets.starting import starting_settings
from grader.sandbox.choose import choose_sandbox
from grader.settings.model import Formulas
from grader.settings.reading import SETTINGS_FILE
from grader.settings.writing import settings_text

ROBOT = "10x10"
ROBOT_SETTINGS = ("exp(-0.015*k)", "exp(-0.001*k)", "300/(300+k)", "100/(100+k)")
WORLDS = ("FrozenLake-v1", "Taxi-v4", "CliffWalkingSlippery-v1", "CliffWalking-v1", "windy")
CASES = [(ROBOT, "q-learning"), *((w, name) for w in WORLDS for name in algorithms.names())]


class Grading(NamedTuple):
    row: str  # of the table that is printed
    task2: float
    is_false: bool
    was_excused: bool
    was_compiled: bool


def new_assignment(folder: Path, case: tuple[str, str]) -> Assignment:
    """Task 2 is turned on in every world, so that its marks are counted too."""
    settings = starting_settings(case[0], [case[1]], has_hidden=True)
    write_atomically(folder / SETTINGS_FILE, settings_text(settings))
    return create_assignment(folder)


def grade_variant(
    case: tuple[str, str], pool: list[Assignment], seeds: int, index: int
) -> list[Grading]:
    """Task 2's settings are common ones on the robot's grid, and elsewhere those of Task 1."""
    rng, settings, options = random.Random(index), pool[0].settings, Options("quick")
    choices, formulas, row = random_choices(rng), settings.schedules[0], " ".join(case)
    if case[0] == ROBOT:
        formulas = Formulas.both(rng.choice(ROBOT_SETTINGS))
        row += f" {formulas}"
    own = settings_source(formulas.alpha, formulas.epsilon, settings.scoring_gamma)
    submission = Submission(
        "variant", {"agent.py": agent_source(choices, own, case[1])}, "agent.py"
    )
    sandbox, gradings = choose_sandbox("native", settings.limits), []
    with (
        ThreadPoolExecutor(1) as threads,
        Guests(sandbox, submission, pool[0], 1) as sandboxes,
        GuestPool(sandboxes, pool[0].parts[0]) as guests,
    ):
        for _ in range(seeds):
            assignment = replace(rng.choice(pool), secret=secrets.token_bytes())
            guests.assignment, guests.part = assignment, assignment.parts[0]
            exam = Examiner(guests, options, threads, no_progress).examine()
            part = marks_for(exam, assignment, submission.files)
            report = whole_marks(submission, assignment, [part], sandboxes.hold_reasons())
            *public, task2 = report.checks
            wrong = [f.code for f in report.findings if f.check != "task2"] + report.review_reasons
            wrong += [check.id for check in public if check.score < check.max_score]
            if wrong:
                print(
                    f"FALSE {wrong}: {case} {choices}, secret {assignment.secret.hex()}", flush=True
                )
            was_excused = any(result.excused for result in exam.results)
            gradings.append(Grading(row, task2.score, bool(wrong), was_excused, exam.compiled))
    return gradings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=13, help="for each world and algorithm")
    parser.add_argument("--seeds", type=int, default=10, help="gradings of each agent")
    parser.add_argument("--assignments", type=int, default=2, help="for each world and algorithm")
    parser.add_argument("--world", action="append", help="default: the robot's and five others")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    cases = [(w, name) for w in options.world or () for name in algorithms.names()] or CASES
    rows: dict[str, list[Grading]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as workers:
        batches = []
        for number, case in enumerate(cases):
            folders = [Path(scratch, f"{number}-{n}") for n in range(options.assignments)]
            pool = list(workers.map(new_assignment, folders, [case] * len(folders)))
            for index in range(number * options.agents, (number + 1) * options.agents):
                batches.append(workers.submit(grade_variant, case, pool, options.seeds, index))
        for grading in (grading for batch in batches for grading in batch.result()):
            rows[grading.row].append(grading)

    print(f"{'':40} gradings  false  excused  compiled  Task 2 marks")
    for row, gradings in rows.items():
        _, marks, *flags = zip(*gradings, strict=True)
        false, excused, compiled = map(sum, flags)
        spread = ", ".join(f"{mark:g} x {count}" for mark, count in Counter(marks).most_common())
        print(f"{row:40} {len(gradings):8} {false:6} {excused:8} {compiled:9}  {spread}")
    every = [grading for gradings in rows.values() for grading in gradings]
    false = sum(grading.is_false for grading in every)
    print(f"{len(every)} gradings: {false} with a false finding, lost point or review flag.")
    raise SystemExit(bool(false))


if __name__ == "__main__":
    main()
