"""The student's report: a model of its own, so that what is hidden has nowhere to go."""

from typing import Literal

from pydantic import Field

from grader.findings import Check, Finding
from grader.model import Model, optional
from grader.options import Engine, Plan, SandboxName
from grader.report.models import ManualPart, Report, Task1, Task2, Task2Settings


class Task2Choices(Task2Settings):
    """The student's gamma and schedules, without what they did on the hidden matrices."""

    # A field of the parent type would accept a whole `Task2`, and keep its matrices.


class _Feedback(Model):
    """What both kinds of report for a student have."""

    schema_version: Literal[1] = 1
    audience: Literal["student"] = "student"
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
    manual: list[ManualPart] = Field(default=[])
    comment: str = Field(default="", description="The instructor's, to this student.")


class StudentReport(_Feedback):
    """No field holds anything that the sandbox said after it saw a hidden number."""

    task2: Task2Choices | None = None


class PracticeReport(_Feedback):
    """Of `qgrade check`, whose Task 2 worlds are no secret. No graded report may become one."""

    task2: Task2 | None = None
    printed: list[str] = Field(default=[], description="The first lines of the agent's output.")


AnyReport = Report | StudentReport  # as a stored one is read
Viewable = AnyReport | PracticeReport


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
