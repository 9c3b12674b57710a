"""Examines one part of a submission: the probes, then Task 1, then the hidden Task 2."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from grader.assignment.model import Assignment, HiddenWorld, Part
from grader.calibration.reference_runs import Thresholds
from grader.checks.capabilities import Capabilities
from grader.checks.examination import Examination, OwnSettings, ProbeResults, SettingsResult
from grader.checks.marks import marks_for
from grader.checks.probes import Probes
from grader.checks.runs import Outcome, Result, RunPlan, mean_share
from grader.findings import Finding
from grader.grading.choices import read_own_settings
from grader.grading.player import Player
from grader.grading.pool import GuestPool, Guests, request_to_play
from grader.grading.probing import run_probes
from grader.grading.scored_runs import hidden_world_run, reference_steps, scored_sets, set_plan
from grader.guest.loading.imports import ADAPTER
from grader.intake.names import shown
from grader.intake.submission import Submission
from grader.options import Options, Progress
from grader.presets import robot
from grader.sandbox.failures import AgentFailure, SandboxError, SourceLine
from reference.optimum import optimal_route
from reference.policy import worth

PATIENCE_TO_COMPILE = 60.0
STEPS_WORTH_COMPILING = 100_000  # take as long in CPython as compiling does
STEPS_IN_A_SMALL_WORLD = 20_000

Job = TypeVar("Job")
Done = TypeVar("Done")


def examine_part(
    guests: Guests, part: Part, options: Options, threads: Executor, progress: Progress
) -> Examination:
    """Examine the final version of a part. If another earns a different mark, hold the mark."""
    submission, assignment = guests.submission, guests.assignment
    if isinstance(problem := submission.entry_for(part.algorithm_name), Finding):
        return Examination(part, ProbeResults(part.algorithm), missing=problem)

    def examine(version: int, options: Options) -> tuple[Examination, list[list[SourceLine]]]:
        with GuestPool(guests, part, version) as pool:
            return Examiner(pool, options, threads, progress).examine(), pool.versions

    final, versions = examine(0, options)
    if len(versions) > 1:
        quick = replace(options, plan="quick")
        exams = [final, *(examine(index, quick)[0] for index in range(1, len(versions)))]
        scores = [marks_for(exam, assignment, submission.files).score for exam in exams]
        final.hold_reasons += disagreement(submission, versions, scores)
    return final


@dataclass(frozen=True)
class Examiner:
    guests: GuestPool
    options: Options
    threads: Executor
    progress: Progress

    @property
    def assignment(self) -> Assignment:
        return self.guests.assignment

    @property
    def can(self) -> Capabilities:
        return Capabilities.of(self.assignment, self.guests.part)

    def examine(self) -> Examination:
        """Examine the part. Raises SandboxError if the adapter failed."""
        exam = self._examine()
        public = [exam.load_failure, *exam.probes.failures.values()]
        for failure in [*public, *(run.failure for run in exam.scored_runs)]:
            is_outside = failure and failure.code == "timeout" and failure.function is None
            if self.can.has_adapter and failure and (failure.function == ADAPTER or is_outside):
                # A later failure's text may hold a hidden number.
                said = f": {failure.text}" if failure in public else ""
                raise SandboxError(f"The assignment's adapter failed{said}.")
        return exam

    def _examine(self) -> Examination:
        guests, assignment, part = self.guests, self.assignment, self.guests.part
        try:
            with guests.lease():
                load_info = guests.load_info
        except AgentFailure as failure:
            return Examination(part, ProbeResults(part.algorithm), load_failure=failure)
        self.progress("Probes", 0, 1)
        probes = run_probes(guests)
        exam = Examination(part, probes, load_info)
        exam.notes += [*probes.update.notes, *load_info.notes]
        if not probes.playable or not (part.task1 or part.hidden):
            return exam
        player = Player(guests, probes)
        if part.hidden:
            exam.own_settings = read_own_settings(guests, assignment, guests.submission.files)
        if not (probes.passed or probes.hangs or self.can.has_adapter):
            exam.notes += _small_world_notes(player, assignment)
        exam.notes += self._choose_engine(player)
        if part.task1:
            self._task1(exam, player)
        ends = [result.outcomes[-1].failure for result in exam.task1.values()]
        always_hangs = bool(ends) and all(end and end.code == "timeout" for end in ends)
        if isinstance(exam.own_settings, OwnSettings) and not (exam.not_learned or always_hangs):
            self._task2(exam, player, exam.own_settings)
        return exam

    def _choose_engine(self, player: Player) -> list[str]:
        """Compile the agent where that pays. Return a note if one of its lines prevented that."""
        probes, options = player.probes, self.options
        stores_nothing = probes.update.rule is not None and not probes.update.rule.stores
        if self.can.owns_loop or stores_nothing:  # such an agent's runs are short
            return []
        is_asked = options.engine == "compiled" or options.plan == "full"
        is_wanted = options.engine != "interpreted" and (is_asked or self._has_long_runs())
        return self._compile(player) if is_wanted and not probes.hangs else []

    def _has_long_runs(self) -> bool:
        """Return whether the runs are long enough for compiling to pay."""
        part = self.guests.part
        sets = part.task1.sets if part.task1 else []
        steps = sum(reference_steps(self.assignment, found) for found in sets if found.scored)
        return not self.can.has_adapter or bool(part.hidden) or steps > STEPS_WORTH_COMPILING

    def _compile(self, player: Player) -> list[str]:
        """Set `guests.compiled`, or return a note on why the agent stays interpreted."""
        if self.guests.compiled:
            return []
        self.progress("Compiling", 0, 1)
        seed, algorithm = self.assignment.seed("warm-up"), player.probes.algorithm
        probes = Probes(self.assignment.world, algorithm, np.random.default_rng(seed))
        # An agent that fails only in some corner of the probes can still be compiled.
        is_plain = self.assignment.settings.interface.has_small_probes or player.probes.failures
        warm_up = probes.warm_up(bool(is_plain))
        try:
            with self.guests.lease() as guest:
                ask = request_to_play("compile", warm_up, algorithm.parameters, seed=seed)
                reply = guest.ask(ask, patience=PATIENCE_TO_COMPILE)
                if reply.fields.get("compiled"):
                    self.guests.compiled = guest
                    return []
            refusal = AgentFailure.from_claim(reply.fields)
        except AgentFailure as failure:
            refusal = failure
        if refusal.file not in self.guests.submission.files:
            return []  # the student could do nothing about it
        return [
            "The agent ran interpreted, which costs no points. Compiling stopped at "
            f"{refusal.file}, line {refusal.line}: {refusal.text.rstrip('.')}."
        ]

    def _task1(self, exam: Examination, player: Player) -> None:
        scored_runs = scored_sets(self.assignment, self.guests.part, exam.probes.passed)
        results = self._each("Task 1: scored runs", player.attempt, list(scored_runs.values()))
        exam.task1 = dict(zip(scored_runs, results, strict=True))
        is_cheap = exam.compiled and exam.probes.passed and not exam.not_learned
        if self.options.plan == "full" or (self.options.plan is None and is_cheap):
            exam.every_run = self._every_run(player)
            if exam.every_run is None:
                exam.notes.append(
                    "An unscored Task 1 run could not be finished, so they are left out."
                )

    def _every_run(self, player: Player) -> dict[int, list[Outcome]] | None:
        """Play the unscored runs.

        Return None if one fails, or if one would be interpreted and `--full` was not given.
        """
        settings, given_up = self.assignment.settings, threading.Event()
        sets = range(len(settings.sets))
        plans = [
            set_plan(self.assignment, self.guests.part, index, step_cap=None) for index in sets
        ]

        def play(job: tuple[int, int]) -> Outcome | None:
            if given_up.is_set():
                return None
            plan = replace(plans[job[0]], seed=self.assignment.seed("task1", *job))
            outcome = (
                player.play(plan) if self.options.plan == "full" else player.play_compiled(plan)
            )
            if outcome is None or outcome.failure:
                given_up.set()
            return outcome

        jobs = [(index, run) for index in sets for run in range(settings.runs)]
        played: dict[int, list[Outcome]] = {index: [] for index in sets}
        for (index, _), outcome in zip(
            jobs, self._each("Task 1: all runs", play, jobs), strict=True
        ):
            if outcome:
                played[index].append(outcome)
        return None if given_up.is_set() else played

    def _task2(self, exam: Examination, player: Player, own: OwnSettings) -> None:
        is_correct = exam.probes.passed
        is_proven = not exam.task1 or mean_share(list(exam.task1.values())) == 1
        own_ties = (lambda: player.tie_breaking) if is_proven else None

        def play(hidden: HiddenWorld) -> tuple[SettingsResult, Result]:
            allowed, scored_run = hidden_world_run(
                self.assignment, self.guests.part, hidden, own, is_correct, own_ties
            )
            return allowed, player.attempt(scored_run)

        exam.task2 = self._each("Task 2", play, self.guests.part.hidden)

    def _each(self, label: str, work: Callable[[Job], Done], jobs: Sequence[Job]) -> list[Done]:
        results = []
        self.progress(label, 0, len(jobs))
        for result in self.threads.map(work, jobs):
            results.append(result)
            self.progress(label, len(results), len(jobs))
        return results


def disagreement(
    submission: Submission, versions: Sequence[Sequence[SourceLine]], scores: Sequence[float]
) -> list[str]:
    """Return a reason for review if versions of the code earn different marks."""
    if len(set(scores)) < 2:
        return []
    earnings = ", and ".join(
        f"that of {_described(submission, lines)} earns {score:g}"
        for lines, score in zip(versions, scores, strict=True)
    )
    return [f"it has several versions of the graded code: {earnings}. The first of these is shown."]


def _described(submission: Submission, lines: Sequence[SourceLine]) -> str:
    locations = []
    for file, line in lines:
        in_notebook = submission.locate(file, line)
        locations.append(f"code cell {in_notebook[1]}" if in_notebook else f"{shown(file)}:{line}")
    return " with ".join(dict.fromkeys(locations)) or "an unknown line"


def _small_world_notes(player: Player, assignment: Assignment) -> list[str]:
    """Show what a faulty agent does in worlds that are small enough to follow by hand."""
    notes = []
    for name, experiment, drawing, success in robot.small_worlds(assignment.settings):
        gamma = experiment.gamma
        thresholds = Thresholds.exact(worth(optimal_route(experiment.world, gamma)), gamma)
        plan = RunPlan(experiment, *thresholds, STEPS_IN_A_SMALL_WORLD, assignment.seed(name))
        outcome = player.play_interpreted(plan)
        if outcome.failure:
            result = f"the agent failed: {outcome.failure.text}"
        elif outcome.route is None or not outcome.credit:
            result = "the table was not learned from the agent's moves"
        elif outcome.meets(thresholds.optimal):
            result = f"the policy {success}"
        elif outcome.route.loop:
            result = f"the policy loops, {drawing.spelled_out(outcome.route.loop)}"
        else:
            result = "the policy ends somewhere other than by the best way to the goal"
        notes.append(f"{name} (not scored): {result}.")
    return notes
