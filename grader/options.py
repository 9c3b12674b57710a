"""How to grade. No option changes a mark."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

SandboxName = Literal["docker", "native", "user", "none"]
Engine = Literal["compiled", "interpreted"]
Plan = Literal["full", "quick"]
# When the docker sandbox's missing image is pulled and built.
Building = Literal["always", "unless it failed lately", "never"]
# Called with what is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]


def no_progress(label: str, done: int, total: int) -> None:
    """Ignore progress reports."""


@dataclass(frozen=True)
class Options:
    """The options of one grading. `None` leaves the choice to the grader."""

    plan: Plan | None = None
    sandbox: SandboxName | None = None
    engine: Engine | None = None
    jobs: int = 1

    @property
    def runs_at_once(self) -> int:
        """Return how many runs to play at once. One more than the cores hides message delays."""
        return self.jobs + 1 if self.jobs > 1 else 1
