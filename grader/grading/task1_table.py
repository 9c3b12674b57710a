"""Task 1's part of the report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.assignment.calibration import SetCalibration
from grader.assignment.model import Assignment
from grader.grading.attempts import CURVE_POINTS, best_of, rates_curve
from grader.grading.outcome import Outcome
from grader.grading.task1 import RunsBySet
from grader.report.models import Curve, Task1, Task1Set
from grader.report.wording import counted_from_one
from reference.policy import greedy_actions
from reference.worlds import World


def task1_table(assignment: Assignment, played: RunsBySet) -> Task1:
    calibration, settings = assignment.task1, assignment.settings
    return Task1(
        world=settings.world.drawing(),
        optimal_total_reward=calibration.optimal_total_reward,
        optimal_path=calibration.optimal_path,
        runs_per_set=settings.runs,
        trials_per_run=settings.trials,
        sets=[
            _row(assignment, found, [run for run in played.get(index, []) if run.route])
            for index, found in enumerate(calibration.sets)
        ],
    )


def _row(assignment: Assignment, found: SetCalibration, runs: Sequence[Outcome]) -> Task1Set:
    finished = [run for run in runs if run.goal_reached is not None]
    functional = [run for run in runs if run.functional and run.worth]
    lengths = np.concatenate([[], *(run.trial_lengths for run in runs)])
    is_whole = len(finished) == len(runs) == assignment.settings.runs
    best = best_of(runs)
    return Task1Set(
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
        longest_trial=found.longest_trial,
        rates=rates_curve(assignment.settings.rates(found.schedule)),
        reference=found.reference,
        **(_policy(assignment.world, best) if best else {}),
    )


def _policy(world: World, run: Outcome) -> dict[str, Any]:
    assert run.route is not None and run.table is not None
    actions = greedy_actions(world, run.table)
    values = run.table[np.arange(len(actions)), actions]
    shown = np.isfinite(values) & ~world.terminals
    trials = np.arange(len(run.trial_lengths))
    bins = np.array_split(trials, min(CURVE_POINTS, len(trials))) if len(trials) else []
    return {
        "path": counted_from_one(run.route.path),
        "loop": counted_from_one(run.route.loop) if run.route.loop else None,
        "total_reward": run.route.total_reward,
        "policy": [
            None if end else int(a) + 1 for a, end in zip(actions, world.terminals, strict=True)
        ],
        "values": [float(f"{v:.5g}") if ok else None for v, ok in zip(values, shown, strict=True)],
        "steps_per_trial": Curve(
            k=[int(part[-1]) + 1 for part in bins],
            values=[round(float(run.trial_lengths[part].mean()), 1) for part in bins],
        )
        if bins
        else None,
    }
