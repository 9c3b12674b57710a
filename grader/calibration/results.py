"""The results of calibration, as they are stored."""

from pydantic import Field

from grader.model import Model

# Part of every stored calibration's name. Raise it when calibration would come out otherwise.
CALIBRATION_VERSION = 1


class ReferenceResult(Model):
    """How the textbook agent did in one set."""

    runs: int
    goal_reached: int
    functional: int
    mean_steps_per_trial: float


class SetCalibration(Model):
    gamma: float
    schedule: str
    longest_trial: int
    optimum_loops: bool
    optimal_total_reward: float | None = None  # at this set's gamma
    bar: float | None = None  # where the world is random; elsewhere any way to a goal will do
    reference: ReferenceResult
    scored: bool
    step_cap: int
    step_cap_after_a_mistake: int
    favours_variants: bool  # some accepted variant cannot be relied on to succeed
    reliable_variants: tuple[int, int] | None = None  # how many can, of how many


class Task1Calibration(Model):
    optimal_total_reward: float
    optimal_path: list[int]  # as reports number it; empty where the world is random
    sets: list[SetCalibration]


class HiddenCalibration(Model):
    optimal_total_reward: float
    optimal_path: list[int]
    functional_bar: float | None = None  # by default, any way to a goal
    optimal_bar: float | None = None  # by default, 99% of the optimum
    model_answer: str | None = Field(description="Null in what students get.")
    model_steps: int | None  # its median until the policy succeeds
    variant: tuple[int, int]  # how the reference explores and breaks ties in this world
    step_cap: int
    quick_steps: tuple[int, int]  # the most steps that earn all, and half, of quick learning
