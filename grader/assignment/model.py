"""An assignment, loaded and calibrated."""

import hmac
from dataclasses import dataclass, field
from pathlib import Path

from grader import algorithms
from grader.assignment.adapter import Adapter, EntryPoint
from grader.assignment.suites import Tests
from grader.assignment.support import Support
from grader.calibration.results import HiddenCalibration, Task1Calibration
from grader.findings import CheckId
from grader.intake.wanted import Wanted
from grader.settings.model import Settings
from grader.world_map import WorldMap
from reference.mdp import World


@dataclass(frozen=True)
class HiddenWorld:
    name: str
    world: World = field(repr=False)
    calibration: HiddenCalibration = field(repr=False)


@dataclass(frozen=True, eq=False)
class Part:
    """One algorithm of the homework. Most have only one."""

    name: str | None  # in reports; None if it is the only part
    algorithm_name: str
    class_name: str
    task1: Task1Calibration | None  # None if the task is worth nothing
    hidden: tuple[HiddenWorld, ...]  # Task 2, which only the first part plays
    entry: EntryPoint | None = None  # in the adapter, if there is one

    @property
    def owns_loop(self) -> bool:
        """Whether the student writes the training loop. Otherwise qgrade calls an agent."""
        return self.entry is not None and self.entry.owns_loop

    @property
    def student_names(self) -> tuple[str, ...]:
        """Return the names that the student's file must define for this part."""
        return self.entry.uses if self.entry else (self.class_name,)

    def method_of(self, function: str | None) -> str | None:
        """Return which of `act` and `update`, if either, calls this student's function."""
        calls = self.entry.calls if self.entry else {name: {name} for name in ("act", "update")}
        return next((name for name in ("act", "update") if function in calls.get(name, ())), None)

    @property
    def algorithm(self) -> algorithms.Algorithm:
        return algorithms.named(self.algorithm_name)


@dataclass(frozen=True)
class Assignment:
    folder: Path
    settings: Settings
    world: World  # the public one
    drawing: WorldMap
    parts: tuple[Part, ...]  # none, if it consists of the instructor's tests alone
    secret: bytes = field(repr=False)
    fingerprint: str
    adapter: Adapter | None = None
    support: Support = field(default_factory=Support, repr=False)
    tests: Tests = field(default_factory=Tests, repr=False)

    @property
    def total(self) -> float:
        """Return the points that can be earned. A kit lacks the checks that are wholly hidden."""
        return self.settings.points.total + sum(suite.points for suite in self.tests.suites)

    @property
    def has_own_starter(self) -> bool:
        """Return whether students start from their course's code, and not from qgrade's."""
        return self.adapter is not None or not self.parts

    @property
    def given_code(self) -> dict[str, str]:
        """Return the adapter and the modules of support/, by the key that the sandbox knows."""
        return (self.adapter.files if self.adapter else {}) | self.support.modules

    @property
    def wanted(self) -> Wanted:
        """Return the files and names to look for in a submission."""
        settings = self.settings
        parts = tuple((part.algorithm_name, part.student_names) for part in self.parts)
        names = [name for _, each in parts for name in each] if len(settings.submit) == 1 else []
        return Wanted(
            names=tuple(dict.fromkeys([*names, *self.tests.student_names])),
            files=settings.submit,
            given=tuple(self.given_code),
            supplied=settings.interface.supplied,
            for_a_course=self.has_own_starter,
            has_tests=bool(self.tests.suites),
            parts=parts,
        )

    def seed(self, *label: object) -> int:
        """Return the seed for the purpose that `label` names."""
        return derive_seed(self.secret, *label)

    def points(self, part: Part) -> dict[CheckId, float]:
        """Return the points of a part's checks. The parts share all but Task 2 equally."""
        given, index, count = self.settings.points, self.parts.index(part), len(self.parts)

        def share(total: float) -> float:
            before, after = (round(total * n / count, 2) for n in (index, index + 1))
            return total if count == 1 else round(after - before, 2)

        points: dict[CheckId, float] = {
            "update": share(given.update),
            "exploration": share(given.exploration),
            "task1": share(given.task1),
            "task2": given.task2 if part.hidden else 0,
        }
        return {name: worth for name, worth in points.items() if worth}


def derive_seed(secret: bytes, *label: object) -> int:
    """Return a seed for one purpose, which reveals neither the secret nor any other seed."""
    return int.from_bytes(hmac.digest(secret, repr(label).encode(), "sha256")[:8]) >> 1
