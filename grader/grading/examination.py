"""The order of a grading: the public phase, then the hidden one."""

from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np

from grader.assignment.model import Assignment
from grader.assignment.yardstick import Choices
from grader.checks.probes import warm_up
from grader.grading.attempts import TaskResult, was_not_learned
from grader.grading.choices import read_choices
from grader.grading.guests import Guests, request
from grader.grading.player import Player
from grader.grading.probing import ProbeResults, run_probes
from grader.grading.small_worlds import small_world_notes
from grader.grading.task1 import RunsBySet, mark_task1, play_every_run, play_scored_sets
from grader.grading.task2 import MatrixResult, play_matrices
from grader.grading.task2_marks import mark_task2
from grader.options import Options, Progress
from grader.report.models import Engine, Finding, Plan
from grader.sandbox.failures import AgentFailure

PATIENCE_TO_COMPILE = 60.0


@dataclass
class Examination:
    """All that was found out, before it is turned into marks."""

    probes: ProbeResults
    engine: Engine = "interpreted"
    plan: Plan = "quick"
    task1: TaskResult = field(default_factory=TaskResult)
    task2: TaskResult = field(default_factory=TaskResult)
    task1_runs: RunsBySet = field(default_factory=dict)
    choices: Choices | None = None
    matrices: list[MatrixResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def not_learned(self) -> bool:
        return was_not_learned(self.task1.outcomes + self.task2.outcomes)


def examine(
    guests: Guests,
    assignment: Assignment,
    source: dict[str, str],
    options: Options,
    pool: Executor,
    progress: Progress,
) -> Examination:
    progress("Probes", 0, 1)
    probes = run_probes(guests, assignment)
    exam = Examination(probes, plan=options.plan or "quick")
    if not probes.playable:
        return exam
    player = Player(guests, probes)
    choices = read_choices(guests, assignment, source)
    if not any(failure.code == "timeout" for failure in probes.failures.values()):
        exam.notes += small_world_notes(player, assignment)

    # An agent that fails or stores nothing has short runs, so compiling would be the longer part.
    stores = probes.update.rule is None or probes.update.rule.stores
    if options.engine != "interpreted" and stores and not probes.failures:
        progress("Compiling", 0, 1)
        exam.notes += [] if guests.compiled else _compile(guests, assignment, source)
        exam.engine = "compiled" if guests.compiled else "interpreted"

    exam.task1_runs = play_scored_sets(player, assignment, pool, progress)
    exam.task1 = mark_task1(player, assignment, exam.task1_runs, source)
    insist = options.plan == "full"
    if insist or (not options.plan and guests.compiled and probes.passed and not exam.not_learned):
        if every_run := play_every_run(player, assignment, pool, progress, insist):
            exam.task1_runs, exam.plan = every_run, "full"
        else:
            exam.notes.append("An unscored Task 1 run could not be finished, so they are left out.")

    if isinstance(choices, Finding):
        exam.task2.findings.append(choices)
        return exam
    exam.choices = choices
    ends = [runs[-1].failure for runs in exam.task1_runs.values() if runs]
    always_hangs = bool(ends) and all(end and end.code == "timeout" for end in ends)
    if not (exam.not_learned or always_hangs):
        proven = exam.task1.share > 0.999 or not exam.task1_runs
        exam.matrices = play_matrices(player, assignment, choices, proven, pool, progress)
        exam.task2 = mark_task2(choices, exam.matrices)
    return exam


def _compile(guests: Guests, assignment: Assignment, source: dict[str, str]) -> list[str]:
    """Sets `guests.compiled`, or gives a note on why the agent stays interpreted."""
    seed = assignment.seed("warm-up")
    course = warm_up(assignment.world, np.random.default_rng(seed))
    try:
        with guests.lease() as guest:
            reply = guest.ask(request("compile", course, seed=seed), patience=PATIENCE_TO_COMPILE)
            if reply.fields.get("compiled"):
                guests.compiled = guest
                return []
        refusal = AgentFailure.from_claim(reply.fields)
    except AgentFailure as failure:
        refusal = failure
    place = f" at line {refusal.line} of {refusal.file}" if refusal.file in source else ""
    reason = refusal.text.rstrip(".")
    return [
        f"The agent ran interpreted, which costs no points. Compiling stopped{place}: {reason}."
    ]
