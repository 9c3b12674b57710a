"""What grading says of a submission: the points of each check, and each mistake."""

from typing import Any, Literal

from pydantic import Field

from grader.model import Model, optional

CheckId = Literal["update", "exploration", "task1", "task2"]
FindingCode = Literal[
    "no-discount", "fixed-gamma", "fixed-alpha", "missing-old-value", "max-of-current-state",
    "mean-instead-of-max", "max-floored-at-zero", "integer-table", "update-not-stored",
    "terminal-has-future", "wrong-algorithm", "wrong-next-action", "wrong-expectation",
    "wrong-update", "wrong-entry", "action-not-remembered", "state-not-advanced", "wrong-loop",
    "never-explores", "never-exploits", "inverted-epsilon", "fixed-epsilon",
    "wrong-exploration-rate", "uneven-exploration", "not-greedy", "illegal-action",
    "act-changes-table",
    "dead-loop", "not-optimal", "slow-learning", "bad-schedule", "not-learned",
    "missing-agent", "syntax-error", "crash", "timeout", "out-of-memory",
    "test-failed", "not-attempted",
]  # fmt: skip

PART = "The algorithm, in a homework that has several."


def _title() -> Any:
    return optional("", description="The check's title, if the instructor's tests grade it.")


class Check(Model):
    id: str = Field(description="update, exploration, task1, task2, or the NAME of [tests.NAME].")
    title: str = _title()
    part: str | None = Field(default=None, description=PART)
    score: float
    max_score: float
    caused_by: FindingCode | None = Field(
        default=None, description="The earlier mistake that cost this check its points."
    )
    arithmetic: list[str] = Field(default=[], description="How its points were lost, if any were.")


class ExampleRow(Model):
    label: str
    value: float | str
    working: str = Field(default="", description="How the value comes about.")


class Example(Model):
    """One step or one count that shows a mistake, and that can be checked by hand."""

    caption: str
    rows: list[ExampleRow]


class Finding(Model):
    """One mistake. The first finding of a report is the leading one."""

    code: FindingCode
    check: str = Field(description="A check's id, or `any` if it concerns them all.")
    title: str = _title()
    part: str | None = Field(default=None, description=PART)
    message: str
    hint: str
    formula: str | None = Field(
        default=None,
        description="The student's own update, in `old`, `reward`, `alpha`, `gamma` and `future`.",
    )
    example: Example | None = None
    file: str | None = Field(default=None, description="A key of `source`.")
    line: int | None = None
    cell: int | None = Field(default=None, description="In a notebook: which code cell, from 1.")
    cell_line: int | None = Field(default=None, description="The line within that cell.")
    caused_by: FindingCode | None = Field(
        default=None, description="The earlier mistake that this one follows from."
    )
