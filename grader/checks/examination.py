"""All that playing found out about one part of a submission, before it is turned into marks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from grader.algorithms import Algorithm
from grader.assignment.model import HiddenWorld, Part
from grader.calibration.reference_runs import Attainment
from grader.checks.capabilities import Capabilities
from grader.checks.exploration import PARTS, ExplorationVerdict, check_exploration
from grader.checks.faults import Words
from grader.checks.history import History
from grader.checks.load_info import LoadInfo
from grader.checks.mistakes import FORGETS_FIRST_STATE
from grader.checks.runs import Outcome, Result, was_not_learned
from grader.checks.update import UpdateVerdict
from grader.findings import Finding
from grader.sandbox.failures import AgentFailure
from reference.schedules import Schedule


class Unbuilt(Enum):
    """How a student's own training loop came by a table that it did not build step by step."""

    WITH_NO_STEP = "Your function returns its table without ever calling env.step."
    APART_FROM_ITS_STEPS = "Your function returns a table that it does not update step by step."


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
    def passed(self) -> bool:
        return self.update.share == self.exploration.share == 1 and not self.failures


def without_stale_first_moves(histories: Sequence[History], update: UpdateVerdict) -> list[History]:
    """Leave out first moves if the code forgets where an episode starts, which has a finding."""
    if not update.has(FORGETS_FIRST_STATE):
        return list(histories)
    return [
        each.without_choices(np.append(each.is_first, False)[each.choices.step])
        for each in histories
    ]


def repeats_the_updates_mistake(
    results: ProbeResults, histories: Sequence[History], can: Capabilities
) -> bool:
    """Return whether the greedy choice fails only in states whose value `update` gets wrong too.

    That is one mistake, whether the two share a search for the best value or each has a copy.
    """
    lost = PARTS - results.exploration.earned
    if not (lost and lost <= {"greedy", "legality"}) or results.hangs:
        return False
    if not (results.update.faults and can.can_isolate_methods):
        return False
    elsewhere = [each.without_choices(results.update.misvalues(each)) for each in histories]
    exploration = check_exploration(elsewhere, True, Words(), can)
    return exploration.share == 1 and exploration.measured


class OwnSettings(NamedTuple):
    """The settings that the student chose for Task 2."""

    gamma: float
    schedule: Schedule


@dataclass(frozen=True)
class SettingsResult:
    """What the student's settings allow in a hidden world, whichever agent plays them."""

    hidden: HiddenWorld
    ceiling: Attainment  # what the reference reaches with them
    exact: Attainment  # what the exact optimum at their gamma reaches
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
    load_info: LoadInfo = field(default_factory=LoadInfo)
    load_failure: AgentFailure | None = None  # then nothing else was tried
    missing: Finding | None = None  # the part's file is absent or unreadable, so nothing was run
    hold_reasons: list[str] = field(default_factory=list)
    task1: dict[int, Result] = field(default_factory=dict)  # by scored set
    every_run: dict[int, list[Outcome]] | None = None  # by set, under the full plan
    own_settings: OwnSettings | Finding | None = None
    task2: list[tuple[SettingsResult, Result]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def results(self) -> list[Result]:
        return [*self.task1.values(), *(result for _, result in self.task2)]

    @property
    def scored_runs(self) -> list[Outcome]:
        return [outcome for result in self.results for outcome in result.outcomes]

    @property
    def compiled(self) -> bool:
        """Whether any scored run was compiled. Each falls back to CPython by itself."""
        return any(outcome.compiled for outcome in self.scored_runs)

    @property
    def not_learned(self) -> bool:
        return self.probes.unbuilt is not None or was_not_learned(self.scored_runs)
