"""The instructor's report, the student's version of it, and how a stored one is read.

States and actions are numbered as a report's `task1.world` says.

`findings` and `notes` never hold anything that the sandbox said after it saw a hidden number.
All of that is kept in `task2.matrices` and `hidden_findings`. The student's report is a model of
its own that has no such fields, so what is hidden has nowhere to go.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, model_validator
from pydantic_core import from_json

from grader.calibration.results import ReferenceResult
from grader.errors import UserError
from grader.findings import PART, Check, Finding
from grader.model import Model, optional
from grader.options import Engine, Plan, SandboxName
from grader.report.escaping import one_line
from grader.world_map import WorldMap

REVIEW_NOTE = "For review: "  # how a note that gives a reason for review begins
LARGEST_FILE = 64 * 2**20  # a report is about a thousandth of this
NOT_FOR_STUDENTS = "Null in a student's report."


class Fingerprint(Model):
    """Marks are comparable only where `assignment` and `rules` are equal."""

    assignment: str
    submission: str
    rules: str


class Curve(Model):
    """Values sampled at the steps `k` of an episode, or at the episodes `k` of a run."""

    k: list[int]
    values: list[float]
    by_episode: bool = False


class Task1Set(Model):
    """One gamma and schedule. What was not played is null."""

    part: str | None = Field(default=None, description=PART)
    gamma: float
    schedule: str
    scored: bool
    played: Literal["fully", "partly", "not"] = Field(
        description="`partly`: fewer runs, or runs that stopped before their last episode."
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
    goal_chance: float | None = Field(default=None, description="In place of a path, if random.")
    policy: list[int | None] | None = Field(
        default=None, description="The best run's greedy action by state; null where none is taken."
    )
    values: list[float | None] | None = Field(default=None, description="Its best Q by state.")
    steps_per_trial: Curve | None = Field(default=None, description="Its episodes' lengths.")
    reward_per_trial: Curve | None = Field(default=None, description="Undiscounted, as it learned.")
    optimum_loops: bool | None = Field(
        description=f"The exact optimum at this gamma is a dead loop. {NOT_FOR_STUDENTS}"
    )
    optimal_total_reward: float | None = Field(
        default=None, description=f"At this gamma. {NOT_FOR_STUDENTS}"
    )
    bar: float | None = Field(default=None, description="What a functional run earns, if random.")
    longest_trial: int
    rates: Curve = Field(description="Alpha, and epsilon too unless `epsilons` is given.")
    epsilons: Curve | None = None
    reference: ReferenceResult | None = Field(description=NOT_FOR_STUDENTS)


class Task1(Model):
    world: WorldMap
    optimal_total_reward: float | None = Field(description=NOT_FOR_STUDENTS)
    optimal_path: list[int] | None = Field(description=NOT_FOR_STUDENTS)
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
    goal_chance: float | None = Field(default=None, description="In place of a path, if random.")
    optimal_total_reward: float
    reference_steps: int | None = Field(
        default=None, description="Median steps until the reference, so set, stays optimal."
    )
    functional_threshold: float | None = Field(
        default=None, description="The total reward that earns 50%. If null, any way to a goal."
    )
    optimal_threshold: float | None = Field(default=None, description="That earns 30% more.")
    quick_steps: list[int] = Field(
        default=[], description="Each of these limits that `reference_steps` meets earns 10% more."
    )
    remark: str | None = Field(default=None, description="May quote the sandbox.")


class Task2(Task2Settings):
    matrices: list[Task2Matrix]


class ManualPart(Model):
    """A part that a person marks."""

    name: str
    title: str = Field(default="", exclude_if=lambda title: not title)
    score: float | None = Field(description="Null until it is given.")
    max_score: float


class _BaseReport(Model):
    """What every version of a report has. Students see all of it."""

    schema_version: Literal[1] = 1
    submission: str
    title: str
    covers: str = optional("", description="Which of the course's questions are graded.")
    status: Literal["graded", "grader-error"]
    score: float | None = Field(description="Null for `grader-error`.")
    max_score: float
    needs_review: bool
    sandbox: SandboxName | None = Field(description="Null if no code was run.")
    engine: Engine | None
    plan: Plan | None
    checks: list[Check] = Field(default=[])
    findings: list[Finding] = Field(default=[])
    notes: list[str] = Field(default=[])
    task1: Task1 | None = None
    source: dict[str, str] = Field(default={}, description="The graded files, by name.")


class Report(_BaseReport):
    """The instructor's report."""

    error: str | None = Field(default=None, description="What went wrong, for `grader-error`.")
    review_reasons: list[str] = Field(default=[])
    fingerprint: Fingerprint
    hidden_findings: list[Finding] = optional([], description="Why hidden tests failed.")
    hides_hints: bool = Field(default=False, description="From the student's version.")
    task2: Task2 | None = None
    # A view takes these from the class record. They are never stored in a report.
    manual: list[ManualPart] = Field(default=[], exclude=True)
    comment: str = Field(default="", exclude=True)

    @property
    def is_unreadable(self) -> bool:
        """Return whether this is a zero because no code could be read from the files."""
        codes = {finding.code for finding in self.findings}
        return self.score == 0 and not codes.isdisjoint(("missing-agent", "syntax-error"))

    @model_validator(mode="before")
    @classmethod
    def _reasons_from_notes(cls, stored: Any) -> Any:
        """Read the reasons for review from the notes, where reports of 0.1.0 have them."""
        match stored:
            case {"notes": list(notes)} if "review_reasons" not in stored:
                marked = (note for note in map(str, notes) if note.startswith(REVIEW_NOTE))
                return stored | {"review_reasons": [n.removeprefix(REVIEW_NOTE) for n in marked]}
        return stored


class Task2Choices(Task2Settings):
    """The student's gamma and schedules, without what they did on the hidden matrices."""

    # A field of the parent type would accept a whole `Task2`, and keep its matrices.


class _Feedback(_BaseReport):
    """What both kinds of report for a student have."""

    audience: Literal["student"] = "student"
    manual: list[ManualPart] = Field(default=[])
    comment: str = Field(default="", description="The instructor's, to this student.")


class StudentReport(_Feedback):
    """No field holds anything that the sandbox said after it saw a hidden number."""

    task2: Task2Choices | None = None


class PracticeReport(_Feedback):
    """Of `qgrade check`, whose Task 2 worlds are no secret. No graded report may become one."""

    task2: Task2 | None = None
    printed: list[str] = Field(default=[], description="The first lines of the agent's output.")


AnyReport = Report | StudentReport | PracticeReport


def for_student(report: Report) -> StudentReport:
    """Copy the fields that the student's models name. Any other is left behind."""
    fields = dict(report)
    if report.hides_hints:
        fields["findings"] = [each.model_copy(update={"hint": ""}) for each in report.findings]
    if report.task2:
        fields["task2"] = Task2Choices(**dict(report.task2))
    if report.task1:
        fields["task1"] = _own_results(report.task1)
    return StudentReport(**fields)


def _own_results(task: Task1) -> Task1:
    """Remove the reference's results and the optimum, which a written report may ask for."""
    of_a_set = dict.fromkeys(("reference", "optimum_loops", "optimal_total_reward"))
    sets = [result.model_copy(update=of_a_set) for result in task.sets]
    return task.model_copy(
        update={"optimal_total_reward": None, "optimal_path": None, "sets": sets}
    )


def read_report(path: Path) -> Report | StudentReport:
    """Read either version of a report. Raise a UserError that names `path` for anything else."""
    name = one_line(path.name)
    try:
        if not path.is_file():
            raise UserError(f"{name} is not a file.")
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{name} is over {LARGEST_FILE >> 20} MB, too large for a report.")
        stored = from_json(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{name} is not a report: it is not JSON in UTF-8 ({error}).") from error
    if not isinstance(stored, dict) or not {"schema_version", "submission"} <= stored.keys():
        raise UserError(f"{name} is not a report: it has no schema_version and submission.")
    if isinstance(version := stored["schema_version"], int) and version > 1:
        raise UserError(f"{name} is from a later qgrade (schema {version}). Upgrade to read it.")
    model = StudentReport if stored.get("audience") == "student" else Report
    try:
        return model.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        field = one_line(".".join(map(str, first["loc"])))
        raise UserError(f"{name} is a damaged report. {field}: {first['msg']}.") from error


def read_folder(folder: Path, skipped: list[str]) -> Iterator[tuple[Path, Report]]:
    """Yield the folder's reports. Each other JSON file adds a message to `skipped`."""
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() != ".json" or path.is_dir():
            continue
        try:
            report = read_report(path)
        except UserError as error:
            skipped.append(str(error))
            continue
        if isinstance(report, Report):
            yield path, report
        else:
            skipped.append(f"{one_line(path.name)} is a student's version. View it by itself.")
