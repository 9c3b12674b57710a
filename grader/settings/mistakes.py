"""The `[mistakes.CODE]` tables of assignment.toml: the instructor's own hints and costs."""

from grader.findings import FindingCode
from grader.model import Section, optional

# These cost whatever the runs that they spoil were worth.
WITHOUT_A_COST: tuple[FindingCode, ...] = (
    "dead-loop", "not-optimal", "slow-learning", "bad-schedule", "not-learned",
    "missing-agent", "syntax-error", "crash", "timeout", "out-of-memory",
    "test-failed", "not-attempted",
)  # fmt: skip


class MistakeSettings(Section):
    hint: str | None = optional(None, max_length=2000)
    cost: float | None = optional(None, ge=0)  # in points of the finding's check
