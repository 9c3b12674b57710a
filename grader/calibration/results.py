"""The results of calibration, as they are stored."""

from pydantic import ConfigDict, Field

from grader.model import Model

# Part of every stored calibration's name. Raise it when calibration would come out otherwise.
CALIBRATION_VERSION = 1
_WITH_STORED_NAMES = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class ReferenceResult(Model):
    """How the textbook agent did in one set."""

    runs: int
    goal_reached: int
    functional: int
    mean_steps_per_trial: float


class SetCalibration(Model):
    model_config = _WITH_STORED_NAMES

    gamma: float
    schedule: str
    longest_trial: int
    optimum_loops: bool
    optimal_total_reward: float | None = None  # at this set's gamma
    threshold: float | None = Field(default=None, alias="bar")  # None: any path to a goal counts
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
    model_config = _WITH_STORED_NAMES

    optimal_total_reward: float
    optimal_path: list[int]
    # By default, these are any path to a goal, and 99% of the optimum.
    functional_threshold: float | None = Field(default=None, alias="functional_bar")
    optimal_threshold: float | None = Field(default=None, alias="optimal_bar")
    model_answer: str | None = Field(description="Null in what students get.")
    model_steps: int | None  # its median until the policy succeeds
    variant: tuple[int, int]  # how the reference explores and breaks ties in this world
    step_cap: int
    quick_steps: tuple[int, int]  # the most steps that earn all, and half, of quick learning
