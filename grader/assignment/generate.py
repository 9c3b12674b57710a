"""Generates hidden worlds on which marks do not depend on luck."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from grader.calibration.calibrator import MODEL_ANSWERS, Calibrator
from grader.calibration.reference_runs import Attainment, Thresholds
from grader.errors import UserError
from grader.presets import robot
from grader.settings.model import Settings
from reference.algorithms import TEXTBOOK
from reference.mdp import World
from reference.policy import worth

CANDIDATES = 1000
CANDIDATES_OFF_THE_USUAL_GRID = 10
# A world is refused unless a goal is found in one of so many candidates within half the step cap.
# Anything slower is learned only by luck, which takes minutes to find out.
CANDIDATES_TO_TRY_FIRST = 2
REWARD_FACTORS = (0.5, 1.5)  # costs stay costs, so the world keeps its character
CHANCE_FACTORS = (0.8, 1.2)


def require_learnable(calibrator: Calibrator, plain: World) -> None:
    """Play a few short runs, and raise UserError if the reference cannot learn the world."""
    candidates = _solvable(calibrator, plain, np.random.default_rng(0))
    for world, thresholds in itertools.islice(candidates, CANDIDATES_TO_TRY_FIRST):
        for formulas in calibrator.model_answers():
            runs = calibrator.reference_runs(world, formulas, thresholds)
            run = replace(runs, step_cap=runs.step_cap // 2).play(TEXTBOOK, 0)
            if thresholds.attainment(run.route()) > Attainment.FAILED:
                return
    raise _unlearnable(calibrator.settings)


def generate_world(calibrator: Calibrator, plain: World, rng: np.random.Generator) -> World:
    """Return a variation of `plain` that every correct agent learns, or else the textbook one."""
    candidates = _solvable(calibrator, plain, rng)
    if robot.is_usual(calibrator.settings):
        return next(world for world, t in candidates if _is_typical(calibrator, world, t))
    learnable = None
    for world, thresholds in itertools.islice(candidates, CANDIDATES_OFF_THE_USUAL_GRID):
        answers = calibrator.model_answers()
        by_answer = [calibrator.reference_runs(world, formulas, thresholds) for formulas in answers]
        if not by_answer[0].experiment.settles:
            return world  # its thresholds will be set by what correct agents reach in it
        if model := next((runs for runs in by_answer if runs.steps_to_learn()), None):
            if model.every_variant_reaches(Attainment.OPTIMAL):
                return world
            learnable = learnable or world
    if learnable is None:
        raise _unlearnable(calibrator.settings)
    return learnable  # grading excuses the variants that it is hard for


def _is_typical(calibrator: Calibrator, world: World, thresholds: Thresholds) -> bool:
    """Return whether a world on the robot's grid gives the usual marks. Cheap tests come first."""
    model = calibrator.reference_runs(world, MODEL_ANSWERS[0], thresholds)
    return (
        robot.has_typical_optimum(calibrator, world)
        and model.every_variant_reaches(Attainment.OPTIMAL)
        and robot.has_typical_speeds(calibrator, world, thresholds)
    )


def _unlearnable(settings: Settings) -> UserError:
    return UserError(
        f"With generated rewards, the reference does not learn this world in {settings.trials:,} "
        f"episodes at gamma {settings.scoring_gamma:g}, so no student would. Choose a smaller "
        "world, or give your own rewards with --task1 and --task2."
    )


def _solvable(
    calibrator: Calibrator, plain: World, rng: np.random.Generator
) -> Iterator[tuple[World, Thresholds]]:
    """Yield random variations of a world whose optimum reaches a goal, with their thresholds."""
    calibrator.solvable(plain.with_rewards(plain.goals[plain.next_states]), 0.99, "this world")
    gamma, is_grid = calibrator.settings.scoring_gamma, calibrator.settings.world.kind == "grid"
    for _ in range(CANDIDATES):
        world = robot.with_random_rewards(plain, rng) if is_grid else _varied(plain, rng)
        if optimum := calibrator.optimum(world, gamma):
            yield world, Thresholds.exact(worth(optimum), gamma)


def _varied(plain: World, rng: np.random.Generator) -> World:
    """Return the world with each move's rewards and probabilities scaled at random."""
    world = plain.with_rewards(plain.rewards * rng.uniform(*REWARD_FACTORS, (*plain.shape, 1)))
    if plain.n_outcomes == 1:
        return world
    weights = plain.chances * rng.uniform(*CHANCE_FACTORS, plain.chances.shape)
    totals = weights.sum(axis=2, keepdims=True)
    return replace(world, chances=weights / np.where(totals > 0, totals, 1))
