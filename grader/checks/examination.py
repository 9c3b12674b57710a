"""All that playing found out about one part of a submission, before it is turned into marks."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from grader.algorithms import Algorithm
from grader.assignment.model import HiddenWorld, Part
from grader.calibration.panel import Level
from grader.checks.challenge import Result
from grader.checks.exploration import ExplorationVerdict
from grader.checks.introduction import Introduction
from grader.checks.outcome import Outcome, was_not_learned
from grader.checks.update import UpdateVerdict
from grader.findings import Finding
from grader.sandbox.failures import AgentFailure
from reference.schedules import Schedule


class Unbuilt(Enum):
    """How a function that drives came by a table that it did not build step by step."""

    WITH_NO_STEP = auto()
    APART_FROM_ITS_STEPS = auto()


@dataclass(frozen=True)
class ProbeResults:
    algorithm: Algorithm  # whose `update` the agent has; normally the one that was asked for
    update: UpdateVerdict = field(default_factory=UpdateVerdict)
    exploration: ExplorationVerdict = field(default_factory=ExplorationVerdict)
    failures: dict[str, AgentFailure] = field(default_factory=dict)  # by method, or "any"
    playable: bool = True  # False if the tasks could only fail the same way, or take hours
    unbuilt: Unbuilt | None = None

    @property
    def hangs(self) -> bool:
        return any(failure.code == "timeout" for failure in self.failures.values())

    @property
    def share(self) -> float:
        return (self.update.share + self.exploration.share) / 2

    @property
    def passed(self) -> bool:
        return self.update.share == self.exploration.share == 1 and not self.failures


class OwnSettings(NamedTuple):
    """The student's, for Task 2."""

    gamma: float
    schedule: Schedule


@dataclass(frozen=True)
class Prospect:
    """What the student's settings allow in a hidden world, whichever agent plays them."""

    hidden: HiddenWorld
    ceiling: Level  # what the reference reaches with them
    exact: Level  # what the exact optimum at their gamma reaches
    reference_steps: int | None

    @property
    def speed(self) -> int:
        """How many of the limits for quick learning they meet."""
        steps, limits = self.reference_steps, self.hidden.calibration.quick_steps
        return 0 if steps is None else sum(steps <= limit for limit in limits)


@dataclass
class Examination:
    part: Part
    probes: ProbeResults
    introduction: Introduction = field(default_factory=Introduction)
    load_failure: AgentFailure | None = None  # then nothing else was tried
    missing: Finding | None = None  # the part's file is absent or unreadable, so nothing was run
    hold_reasons: list[str] = field(default_factory=list)
    task1: dict[int, Result] = field(default_factory=dict)  # by scored set
    every_run: dict[int, list[Outcome]] | None = None  # by set, under the full plan
    own_settings: OwnSettings | Finding | None = None
    task2: list[tuple[Prospect, Result]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[Result]:
        return [*self.task1.values(), *(result for _, result in self.task2)]

    @property
    def scored_runs(self) -> list[Outcome]:
        return [outcome for result in self.results for outcome in result.outcomes]

    @property
    def compiled(self) -> bool:
        """Whether any scored run was. Each falls back to CPython by itself."""
        return any(outcome.compiled for outcome in self.scored_runs)

    @property
    def not_learned(self) -> bool:
        return self.probes.unbuilt is not None or was_not_learned(self.scored_runs)
