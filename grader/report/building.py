"""Builds the report from the marks, and from the runs that were played in each task."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.assignment.model import Assignment, HiddenWorld
from grader.calibration.results import SetCalibration
from grader.checks.examination import Examination, OwnSettings, SettingsResult
from grader.checks.marks import Marks
from grader.checks.runs import Outcome, Result, best_of, first_failure, threshold_of
from grader.intake.submission import Submission
from grader.options import Plan
from grader.report.models import (
    REVIEW_NOTE,
    Curve,
    Fingerprint,
    Report,
    Task1,
    Task1Set,
    Task2,
    Task2Matrix,
)
from grader.settings.model import Formulas
from grader.world_map import WorldMap
from reference.mdp import Floats, Ints, World
from reference.policy import goal_chance, greedy_actions, greedy_policy
from reference.schedules import Rates

CURVE_POINTS = 60


def build_report(
    submission: Submission,
    assignment: Assignment,
    fingerprint: Fingerprint,
    marks: Marks | None,
    exams: Sequence[Examination] = (),
    plan: Plan | None = None,
) -> Report:
    """Return the report. `marks` is None if the grader itself failed."""
    given = marks or Marks()
    notes = [*submission.notes, *(REVIEW_NOTE + each for each in given.review_reasons)]
    report = Report(
        submission=submission.name,
        title=assignment.settings.title,
        covers=assignment.settings.covers,
        status="graded" if marks else "grader-error",
        score=marks.score if marks else None,
        max_score=assignment.total,
        needs_review=marks is None or bool(marks.review_reasons),
        review_reasons=given.review_reasons,
        sandbox=None,
        engine=None,
        plan=None,
        fingerprint=fingerprint,
        checks=given.checks,
        findings=given.findings,
        hidden_findings=given.hidden_findings,
        hides_hints=not assignment.settings.hints,
        notes=list(dict.fromkeys([*notes, *given.notes])),
        source=submission.files,
    )
    if not (loaded := [exam for exam in exams if not (exam.load_failure or exam.missing)]):
        return report
    is_full = all(exam.every_run for exam in loaded)
    was_tried = any(exam.task1 for exam in loaded)
    played = {
        "engine": "compiled" if any(exam.compiled for exam in loaded) else "interpreted",
        "plan": "full" if is_full or (plan == "full" and not was_tried) else "quick",
        "task1": _task1_table(assignment, exams),
        "task2": _task2_table(assignment, exams[0]),
    }
    return report.model_copy(update=played)


def _task1_table(assignment: Assignment, exams: Sequence[Examination]) -> Task1 | None:
    settings, rows = assignment.settings, []
    for exam in exams:
        scored = {index: result.outcomes for index, result in exam.task1.items()}
        for index, found in enumerate(exam.part.task1.sets if exam.part.task1 else []):
            runs = [run for run in (exam.every_run or scored).get(index, []) if run.route]
            rows.append(_row(assignment, exam.part.name, found, settings.sets[index][1], runs))
    if not rows or (calibration := exams[0].part.task1) is None:
        return None
    return Task1(
        world=assignment.drawing,
        optimal_total_reward=calibration.optimal_total_reward,
        optimal_path=calibration.optimal_path,
        runs_per_set=settings.runs,
        trials_per_run=settings.trials,
        sets=rows,
    )


def _row(
    assignment: Assignment,
    part: str | None,
    found: SetCalibration,
    formulas: Formulas,
    runs: Sequence[Outcome],
) -> Task1Set:
    finished = [run for run in runs if run.goal_reached is not None]
    functional = [run for run in runs if run.credit and run.meets(threshold_of(found))]
    lengths = np.concatenate([[], *(run.episode_lengths for run in runs)])
    is_whole = len(finished) == len(runs) == assignment.settings.runs
    schedule, best = assignment.settings.schedule(formulas), best_of(runs)
    return Task1Set(
        part=part,
        gamma=found.gamma,
        schedule=found.schedule,
        scored=found.scored,
        played="fully" if is_whole else "partly" if runs else "not",
        runs=len(runs),
        steps=sum(run.steps for run in runs),
        goal_reached=sum(bool(run.goal_reached) for run in finished) if finished else None,
        functional=len(functional) if runs else None,
        mean_seconds=float(np.mean([run.seconds for run in functional])) if functional else None,
        mean_steps_per_trial=round(float(lengths.mean()), 1) if len(lengths) else None,
        optimum_loops=found.optimum_loops,
        optimal_total_reward=found.optimal_total_reward,
        bar=found.threshold,
        longest_trial=found.longest_trial,
        rates=_rates_curve(schedule.alpha),
        epsilons=None if formulas.is_one else _rates_curve(schedule.epsilon),
        reference=found.reference,
        **_route(best, assignment.world, assignment.drawing),
        **(_policy(best, assignment.world, assignment.drawing) if best else {}),
    )


def _task2_table(assignment: Assignment, exam: Examination) -> Task2 | None:
    """Describe Task 2. What the sandbox said there goes into `matrices`, and nowhere else."""
    if not isinstance(own := exam.own_settings, OwnSettings):
        return None
    played = {allowed.hidden.name: (allowed, result) for allowed, result in exam.task2}
    return Task2(
        gamma=own.gamma,
        alpha=_rates_curve(own.schedule.alpha),
        epsilon=_rates_curve(own.schedule.epsilon),
        longest_trial=own.schedule.longest_trial,
        matrices=[
            _entry(assignment, exam, hidden, *played.get(hidden.name, (None, None)))
            for hidden in exam.part.hidden
        ],
    )


def _entry(
    assignment: Assignment,
    exam: Examination,
    hidden: HiddenWorld,
    allowed: SettingsResult | None,
    result: Result | None,
) -> Task2Matrix:
    max_score = assignment.settings.points.task2 / len(exam.part.hidden)
    outcomes = result.outcomes if result else []
    best, failure = best_of(outcomes), first_failure(outcomes)
    line = f" ({failure.file}, line {failure.line})" if failure and failure.line else ""
    return Task2Matrix(
        name=hidden.name,
        score=round(result.share * max_score, 2) if result and not exam.not_learned else 0,
        max_score=round(max_score, 2),
        runs=len(outcomes),
        steps=sum(outcome.steps for outcome in outcomes),
        functional=bool(best and best.meets(result.scored_run.plan.lowest_threshold))
        if result
        else None,
        optimal_total_reward=hidden.calibration.optimal_total_reward,
        reference_steps=allowed.reference_steps if allowed else None,
        functional_threshold=hidden.calibration.functional_threshold,
        optimal_threshold=result.scored_run.plan.threshold.total_reward if result else None,
        quick_steps=list(hidden.calibration.quick_steps),
        remark=f"{failure.text}{line}" if failure else None,
        **_route(best, hidden.world, assignment.drawing),
    )


def _route(run: Outcome | None, world: World, drawing: WorldMap) -> dict[str, Any]:
    if run is None or run.route is None or run.table is None:
        return {}
    return {
        "path": drawing.numbers(run.route.path),
        "loop": drawing.numbers(run.route.loop),
        "total_reward": run.route.total_reward,
        "goal_chance": goal_chance(world, greedy_policy(world, run.table))
        if world.is_random
        else None,
    }


def _policy(run: Outcome, world: World, drawing: WorldMap) -> dict[str, Any]:
    assert run.table is not None
    actions = greedy_actions(world, run.table)
    values = run.table[np.arange(len(actions)), actions]
    acts = world.reachable() & ~world.terminals
    shown = np.isfinite(values) & acts
    return {
        "policy": [
            int(a) + drawing.first if ok else None for a, ok in zip(actions, acts, strict=True)
        ],
        "values": [float(f"{v:.5g}") if ok else None for v, ok in zip(values, shown, strict=True)],
        "steps_per_trial": _episodes_curve(run.episode_lengths),
        "reward_per_trial": _episodes_curve(run.episode_rewards),
    }


def _episodes_curve(by_episode: Floats | Ints) -> Curve | None:
    """Return a curve in which each point is the mean of the episodes since the last one."""
    if not len(by_episode):
        return None
    bins = np.array_split(np.arange(len(by_episode)), min(CURVE_POINTS, len(by_episode)))
    means = [float(f"{by_episode[each].mean():.5g}") for each in bins]
    return Curve(k=[int(each[-1]) + 1 for each in bins], values=means, by_episode=True)


def _rates_curve(rates: Rates) -> Curve:
    """Sample a rate. One that goes by step changes fastest at first, so it gets a log scale."""
    spaced = np.linspace if rates.by_episode else np.geomspace
    k = np.unique(spaced(1, len(rates.values), CURVE_POINTS).round().astype(int))
    values = [float(f"{rate:.4g}") for rate in rates.values[k - 1]]
    return Curve(k=k.tolist(), values=values, by_episode=rates.by_episode)
