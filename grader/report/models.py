"""The instructor's report. States and actions count from 1 throughout.

`findings` and `notes` never hold anything that the sandbox said after it saw a hidden number.
All of that is kept in `task2.matrices`, which the student's report has no field for.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

CheckId = Literal["update", "exploration", "task1", "task2"]
SandboxName = Literal["docker", "native", "user", "none"]
Engine = Literal["compiled", "interpreted"]
Plan = Literal["full", "quick"]
FindingCode = Literal[
    "no-discount", "fixed-gamma", "fixed-alpha", "missing-old-value", "max-of-current-state",
    "mean-instead-of-max", "max-floored-at-zero", "integer-table", "update-not-stored",
    "wrong-update",
    "never-explores", "never-exploits", "inverted-epsilon", "fixed-epsilon",
    "wrong-exploration-rate", "uneven-exploration", "not-greedy", "illegal-action",
    "dead-loop", "not-optimal", "slow-learning", "bad-schedule", "not-learned",
    "missing-agent", "syntax-error", "crash", "timeout", "out-of-memory",
]  # fmt: skip

REVIEW_NOTE = "For review: "  # how a note that gives a reason for review begins


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Check(Model):
    id: CheckId
    score: float
    max_score: float
    caused_by: FindingCode | None = Field(
        default=None, description="The earlier mistake that cost this check its points."
    )


class Finding(Model):
    """One mistake. The first finding of a report is the leading one."""

    code: FindingCode
    check: CheckId | Literal["any"]
    message: str
    hint: str
    file: str | None = Field(default=None, description="A key of `source`.")
    line: int | None = None
    caused_by: FindingCode | None = Field(
        default=None, description="The earlier mistake that this one follows from."
    )


class Fingerprint(Model):
    """Marks are comparable only where `assignment` and `rules` are equal."""

    assignment: str
    submission: str
    rules: str


class WorldMap(Model):
    """Enough of the world to draw it. A grid's states run down each column."""

    kind: Literal["grid", "graph"]
    rows: int | None = None
    columns: int | None = None
    start: int
    goals: list[int]
    obstacles: list[int] = []
    names: list[str] = Field(default=[], description="A graph's node names, by state.")


class Route(Model):
    """Where a greedy policy leads from the start."""

    path: list[int] = Field(description="Ends at a terminal state, or where a state repeats.")
    loop: list[int] | None = Field(description="The dead loop, such as [1, 2, 1].")
    total_reward: float | None = Field(description="Null unless the path reaches a goal.")


class Curve(Model):
    """A schedule, sampled at steps `k`."""

    k: list[int]
    values: list[float]


class ReferenceResult(Model):
    """The textbook agent in the same set."""

    runs: int
    goal_reached: int
    functional: int
    mean_steps_per_trial: float


class Task1Set(Model):
    """One gamma and schedule. What was not played is null."""

    gamma: float
    schedule: str
    scored: bool
    played: Literal["fully", "partly", "not"] = Field(
        description="`partly`: fewer runs, or runs that stopped before their last trial."
    )
    runs: int
    steps: int
    goal_reached: int | None = None
    functional: int | None = None
    mean_seconds: float | None = Field(default=None, description="Of functional runs.")
    mean_steps_per_trial: float | None = None
    path: list[int] | None = Field(default=None, description="Of the best run.")
    loop: list[int] | None = None
    total_reward: float | None = None
    policy: list[int | None] | None = Field(
        default=None, description="The best run's greedy action by state; null at a terminal."
    )
    values: list[float | None] | None = Field(default=None, description="Its best Q by state.")
    steps_per_trial: Curve | None = Field(default=None, description="Its trial lengths; k: trial.")
    optimum_loops: bool = Field(description="The exact optimum at this gamma is a dead loop.")
    longest_trial: int
    rates: Curve
    reference: ReferenceResult


class Task1(Model):
    world: WorldMap
    optimal_total_reward: float
    optimal_path: list[int]
    runs_per_set: int
    trials_per_run: int
    sets: list[Task1Set]


class Task2Settings(Model):
    """The student's choices, tabulated before any hidden number entered the sandbox."""

    gamma: float
    alpha: Curve
    epsilon: Curve
    longest_trial: int


class Task2Matrix(Model):
    """The best run on one hidden matrix. For the instructor's eyes only."""

    name: str
    score: float
    max_score: float
    runs: int
    steps: int
    functional: bool | None = Field(description="Null if the matrix was not played.")
    path: list[int] | None = None
    loop: list[int] | None = None
    total_reward: float | None = None
    optimal_total_reward: float
    reference_steps: int | None = Field(
        default=None, description="Median steps until the reference, so set, stays optimal."
    )
    remark: str | None = Field(default=None, description="May quote the sandbox.")


class Task2(Task2Settings):
    matrices: list[Task2Matrix]


class Report(Model):
    schema_version: Literal[1] = 1
    submission: str
    title: str
    status: Literal["graded", "grader-error"]
    error: str | None = Field(default=None, description="What went wrong, for `grader-error`.")
    score: float | None = Field(description="Null for `grader-error`.")
    max_score: float
    needs_review: bool
    sandbox: SandboxName | None = Field(description="Null if no code was run.")
    engine: Engine | None
    plan: Plan | None
    fingerprint: Fingerprint
    checks: list[Check] = []
    findings: list[Finding] = []
    notes: list[str] = []
    task1: Task1 | None = None
    task2: Task2 | None = None
    source: dict[str, str] = Field(default={}, description="The graded files, by name.")
