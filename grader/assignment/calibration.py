"""What calibration found out about an assignment's matrices, as it is stored."""

from grader.report.models import Model, ReferenceResult

# Part of every stored calibration's name. Raise it when calibration would come out otherwise.
CALIBRATION_VERSION = 1


class SetCalibration(Model):
    gamma: float
    schedule: str
    longest_trial: int
    optimum_loops: bool
    reference: ReferenceResult
    scored: bool
    step_cap: int
    step_cap_after_a_mistake: int
    favours_variants: bool  # some accepted variant cannot be relied on to succeed


class Task1Calibration(Model):
    optimal_total_reward: float
    optimal_path: list[int]  # counted from 1
    sets: list[SetCalibration]


class MatrixCalibration(Model):
    optimal_total_reward: float
    optimal_path: list[int]  # counted from 1
    model_answer: str
    model_steps: int  # its median until the policy stays optimal
    variant: tuple[int, int]  # how the reference explores and breaks ties on this matrix
    step_cap: int
    quick_steps: tuple[int, int]  # the most steps that earn all, and half, of quick learning


class Matrices(Model):
    rewards: list[list[list[float]]]
