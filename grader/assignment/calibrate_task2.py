"""Calibrating a hidden matrix, and generating matrices on which marks do not depend on luck."""

import itertools
from collections.abc import Iterator

import numpy as np

from grader.assignment.calibrate_task1 import solvable_route
from grader.assignment.calibration import Matrices, MatrixCalibration
from grader.assignment.settings import Settings
from grader.assignment.world_settings import Grid
from grader.assignment.yardstick import Choices, Level, Yardstick
from grader.errors import UserError
from grader.options import Progress
from grader.report.wording import counted_from_one
from reference.agent import MAIN_VARIANTS, TEXTBOOK
from reference.optimum import near_optimal, optimal_route
from reference.rewards import random_rewards
from reference.run import Target
from reference.worlds import World

# The first that learns a matrix is its model answer. Larger worlds need a slower decay, and
# those with obstacles a calmer start.
MODEL_ANSWERS = ("exp(-0.015*k)", "exp(-0.001*k)", "exp(-0.0003*k)", "0.3")
QUICK_STEPS = (200_000, 1_000_000)
STEP_CAP = 5_000_000
# How many of QUICK_STEPS each common setting meets on a typical matrix of the usual grid.
USUAL_SPEED = {"exp(-0.015*k)": 2, "exp(-0.001*k)": 2, "300/(300+k)": 2, "100/(100+k)": 1}
POOR_GAMMAS, POOR_SCHEDULE = (0.0, 0.2, 0.5), "1/k"  # these should fail in Task 2 as in Task 1
STEADY_GAMMAS = (0.7, 0.8, 0.95)
CANDIDATES = 1000
CANDIDATES_OFF_THE_USUAL_GRID = 10


def choices_of(settings: Settings, formula: str) -> Choices:
    rates = settings.rates(formula)
    return Choices(settings.scoring_gamma, rates, rates)


def yardstick_for(
    settings: Settings, world: World, optimal_total_reward: float, step_cap: int = STEP_CAP
) -> Yardstick:
    target = Target(near_optimal(optimal_total_reward), settings.scoring_gamma)
    return Yardstick(world, target, settings.trials, step_cap)


def calibrate_matrix(settings: Settings, world: World, name: str) -> MatrixCalibration:
    optimum = solvable_route(world, settings.scoring_gamma, name)
    best = optimum.total_reward or 0.0
    yardstick = yardstick_for(settings, world, best)
    variants = dict.fromkeys([TEXTBOOK, *MAIN_VARIANTS])
    for variant, formula in itertools.product(variants, MODEL_ANSWERS):
        _, steps = yardstick.measure(choices_of(settings, formula), variant)
        if steps is not None:
            stretch = max(1.0, steps / QUICK_STEPS[0])  # the model answer always earns everything
            return MatrixCalibration(
                optimal_total_reward=best,
                optimal_path=counted_from_one(optimum.path),
                model_answer=formula,
                model_steps=steps,
                variant=(variant.explores, variant.ties),
                step_cap=round(STEP_CAP * stretch),
                quick_steps=(max(QUICK_STEPS[0], steps), round(QUICK_STEPS[1] * stretch)),
            )
    raise UserError(
        f"No correct agent can be expected to pass on {name}: no variant of the reference finds "
        f"the optimal path with any of {', '.join(MODEL_ANSWERS)}."
    )


def generate_matrices(settings: Settings, seeds: list[int], progress: Progress) -> Matrices:
    rewards = []
    for done, seed in enumerate(seeds):
        progress("Generating reward matrices", done, len(seeds))
        rewards.append(_generate(settings, np.random.default_rng(seed)).rewards.tolist())
    return Matrices(rewards=rewards)


def _generate(settings: Settings, rng: np.random.Generator) -> World:
    usual = _is_usual(settings)
    count = CANDIDATES if usual else CANDIDATES_OFF_THE_USUAL_GRID
    learnable = None
    for world, best in itertools.islice(_solvable_candidates(settings, rng), count):
        yardstick = yardstick_for(settings, world, best)
        model = choices_of(settings, MODEL_ANSWERS[0]) if usual else _model(settings, yardstick)
        if model is None:
            continue
        learnable = learnable or world
        if usual and not _is_typical(settings, yardstick):
            continue
        if yardstick.every_variant_reaches(Level.OPTIMAL, model):
            return world
    if learnable is None:
        raise UserError(
            "Could not generate a reward matrix that the reference learns in this world at gamma "
            f"{settings.scoring_gamma:g}. Give your own with --task1 and --task2."
        )
    return learnable  # grading excuses the variants that it is hard for


def _is_usual(settings: Settings) -> bool:
    """Whether Task 2 is played as in the built-in assignment, where typical results are known."""
    defaults = Settings()
    keys = ("world", "scoring_gamma", "trials", "threshold", "longest_trial")
    return all(getattr(settings, key) == getattr(defaults, key) for key in keys)


def _model(settings: Settings, yardstick: Yardstick) -> Choices | None:
    """The first model answer with which the textbook agent learns the matrix."""
    answers = (choices_of(settings, formula) for formula in MODEL_ANSWERS)
    return next((answer for answer in answers if yardstick.measure(answer)[1] is not None), None)


def _solvable_candidates(
    settings: Settings, rng: np.random.Generator
) -> Iterator[tuple[World, float]]:
    plain = settings.world.build()
    solvable_route(plain.with_rewards(plain.goals[plain.next_state]), 0.99, "this world")
    for _ in range(CANDIDATES):
        if isinstance(settings.world, Grid):
            world = plain.with_rewards(random_rewards(plain, rng))
        else:  # a map or graph keeps its character: costs stay costs
            world = plain.with_rewards(plain.rewards * rng.uniform(0.5, 1.5, plain.shape))
        if (best := optimal_route(world, settings.scoring_gamma).total_reward) is not None:
            yield world, best


def _is_typical(settings: Settings, yardstick: Yardstick) -> bool:
    """Whether common settings earn here what they usually do, whatever the secret."""
    if any(optimal_route(yardstick.world, gamma).functional for gamma in POOR_GAMMAS):
        return False
    path = optimal_route(yardstick.world, settings.scoring_gamma).path
    if any(optimal_route(yardstick.world, gamma).path != path for gamma in STEADY_GAMMAS):
        return False
    for formula, usual_speed in USUAL_SPEED.items():
        _, steps = yardstick.measure(choices_of(settings, formula))
        if steps is None or sum(steps <= limit for limit in QUICK_STEPS) != usual_speed:
            return False
    return yardstick.measure(choices_of(settings, POOR_SCHEDULE))[0] is Level.FAILED
