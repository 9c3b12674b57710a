"""What assignment.toml may hold."""

import difflib
import math
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_serializer, field_validator, model_serializer, model_validator

from grader import algorithms
from grader.findings import FindingCode
from grader.model import Section, optional
from grader.sandbox.limits import Limits
from grader.settings.formula import goes_by_episode, rates_of
from grader.settings.interface import Interface
from grader.settings.worlds import KINDS, Grid, WorldSettings
from reference.schedules import LONGEST_TRIAL, THRESHOLD, TRIALS, Schedule

Gamma = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(ge=0, le=10_000)]
FileName = Annotated[str, Field(pattern=r"^[^/\\]{1,100}\.(py|ipynb)$")]
Formula = Annotated[str, Field(coerce_numbers_to_str=True)]
# These cost whatever the runs that they spoil were worth.
WITHOUT_A_COST: tuple[FindingCode, ...] = (
    "dead-loop", "not-optimal", "slow-learning", "bad-schedule", "not-learned",
    "missing-agent", "syntax-error", "crash", "timeout", "out-of-memory",
    "test-failed", "not-attempted",
)  # fmt: skip


class Points(Section):
    """The points of the built-in checks."""

    update: Share = 30
    exploration: Share = 20
    task1: Share = 20
    task2: Share = 30

    @property
    def total(self) -> float:
        return float(self.update + self.exploration + self.task1 + self.task2)


class Formulas(Section):
    """One schedule. It is written as one formula where that gives both rates."""

    alpha: Formula
    epsilon: Formula

    @classmethod
    def both(cls, formula: str) -> "Formulas":
        """Return the schedule in which alpha and epsilon follow the same formula."""
        return cls(alpha=formula, epsilon=formula)

    @model_validator(mode="before")
    @classmethod
    def _one_for_both(cls, value: Any) -> Any:
        is_table = isinstance(value, dict | Formulas)
        return value if is_table else {"alpha": str(value), "epsilon": str(value)}

    @model_serializer
    def _as_written(self) -> str | dict[str, str]:
        return self.alpha if self.is_one else dict(self)

    @property
    def is_one(self) -> bool:
        """Return whether alpha and epsilon have the same formula."""
        return self.alpha == self.epsilon

    @property
    def by_episode(self) -> bool:
        return goes_by_episode(self.alpha) or goes_by_episode(self.epsilon)

    def __str__(self) -> str:
        return self.alpha if self.is_one else f"alpha {self.alpha}, epsilon {self.epsilon}"

    def tabulated(self, threshold: float, longest_trial: int, trials: int) -> Schedule:
        """Evaluate both formulas. Only alpha can end an episode by falling below `threshold`."""
        alpha = rates_of(self.alpha, threshold, longest_trial, trials)
        longest = longest_trial if alpha.by_episode else len(alpha.values)
        return Schedule(alpha, rates_of(self.epsilon, -math.inf, longest, trials), trials, longest)


class ManualSettings(Section):
    """A part that a person marks. One with no title may be written as its points alone."""

    title: str = Field(default="", max_length=200)
    points: Share

    @model_validator(mode="before")
    @classmethod
    def _points_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict | ManualSettings) else {"points": value}

    @model_serializer
    def _as_written(self) -> float | dict[str, str | float]:
        return dict(self) if self.title else self.points


class MistakeSettings(Section):
    """The instructor's own hint and cost for one finding code."""

    hint: str | None = optional(None, max_length=2000)
    cost: float | None = optional(None, ge=0)  # in points of the finding's check


class SuiteSettings(Section):
    """A check that is graded by the instructor's tests."""

    title: str = Field(default="", max_length=200)
    points: Share
    seconds: float = optional(10.0, gt=0, le=300)  # that one call of the student's code may take


class Settings(Section):
    """The contents of assignment.toml. The defaults are the built-in assignment.

    The order of the fields is part of an assignment's fingerprint.
    """

    version: Literal[1] = 1
    title: str = Field(default="Q-learning on a 10x10 grid", max_length=200)
    covers: str = optional("", max_length=1000)  # which of a course's questions are graded
    submit: tuple[FileName, ...] = optional(("agent.py",), min_length=1, max_length=20)
    algorithm: tuple[str, ...] = optional(("q-learning",), min_length=1)  # one for each part
    threshold: float = Field(default=THRESHOLD, ge=0, lt=1)
    longest_trial: int = Field(default=LONGEST_TRIAL, ge=1, le=100_000)
    gammas: tuple[Gamma, ...] = Field(default=(0.5, 0.9), min_length=1, max_length=8)
    schedules: tuple[Formulas, ...] = Field(
        default=tuple(map(Formulas.both, ("1/k", "100/(100+k)", "(1+log(k))/k", "(1+5*log(k))/k"))),
        min_length=1,
        max_length=16,
    )
    runs: int = Field(default=10, ge=1, le=100)
    trials: int = Field(default=TRIALS, ge=100, le=30_000)
    hints: bool = optional(True)  # whether students see them
    sandbox: Literal["docker", "native"] | None = None
    packages: tuple[str, ...] = ()
    world: WorldSettings = Field(default_factory=Grid)
    points: Points = Field(default_factory=Points)
    limits: Limits = Field(default_factory=Limits)
    interface: Interface = optional(Interface())
    mistakes: dict[FindingCode, MistakeSettings] = optional({})
    manual: dict[str, ManualSettings] = optional({}, max_length=20)
    tests: dict[str, SuiteSettings] = optional({}, max_length=100)

    @model_validator(mode="before")
    @classmethod
    def _tests_alone_unless_said(cls, values: Any) -> Any:
        """Turn the built-in checks off if there are tests and no `[points]` table."""
        if values.get("tests") and "points" not in values:
            return {"title": "Homework", "points": dict.fromkeys(Points.model_fields, 0)} | values
        return values

    @model_validator(mode="before")
    @classmethod
    def _title_that_fits(cls, values: Any) -> Any:
        """Give a default title that names the algorithms."""
        if "title" in values or not (values.get("world") or values.get("algorithm")):
            return values
        if "algorithm" not in values:
            return values | {"title": "Q-learning"}
        return values | {"title": title_of(cls._known_algorithms(values["algorithm"]))}

    @field_validator("submit", mode="before")
    @classmethod
    def _one_file_or_several(cls, value: Any) -> Any:
        names = value if isinstance(value, list | tuple) else [value]
        if len({str(name).rpartition(".")[0].lower() for name in names}) < len(names):
            raise ValueError("the files' names must differ in more than their endings")
        return names

    @field_serializer("submit")
    def _as_written(self, names: tuple[str, ...]) -> str | list[str]:
        return names[0] if len(names) == 1 else list(names)

    @field_validator("algorithm", mode="before")
    @classmethod
    def _known_algorithms(cls, value: Any) -> tuple[str, ...]:
        given = value if isinstance(value, list | tuple) else [value]
        names = tuple("-".join(str(name).lower().replace("_", " ").split()) for name in given)
        if not set(names) <= set(algorithms.names()) or len(set(names)) < len(names):
            raise ValueError(
                f"algorithm is one of {', '.join(algorithms.names())}, or a list of different "
                f"ones; found {value!r:.60}"
            )
        return names

    @model_validator(mode="after")
    def _can_be_tabulated(self) -> Self:
        """Check that each schedule's formulas can be evaluated."""
        try:
            for formulas in self.schedules:
                self.schedule(formulas)
        except ValueError as error:
            raise ValueError(f"schedules: {error}") from None
        return self

    @field_validator("world", mode="before")
    @classmethod
    def _grid_unless_said(cls, value: Any) -> Any:
        """Fill in the world's `kind` where it was left out."""
        if not isinstance(value, dict):
            return value
        kind = str(value.get("kind", "gymnasium" if "id" in value else "grid")).lower()
        if kind not in KINDS:
            raise ValueError(f"kind is one of {', '.join(KINDS)}; found {value['kind']!r:.60}")
        return value | {"kind": kind}

    @model_validator(mode="after")
    def _worth_something(self) -> Self:
        if not (self.points.total or any(suite.points for suite in self.tests.values())):
            raise ValueError("points: at least one check must be worth more than 0")
        return self

    @field_validator("mistakes", mode="before")
    @classmethod
    def _known_codes(cls, mistakes: Any) -> Any:
        for code, given in mistakes.items() if isinstance(mistakes, dict) else ():
            if code not in get_args(FindingCode):
                (nearest,) = difflib.get_close_matches(code, get_args(FindingCode), 1, 0)
                raise ValueError(f"no finding has the code {code!r:.60}. The nearest is {nearest}")
            if code in WITHOUT_A_COST and isinstance(given, dict) and "cost" in given:
                raise ValueError(
                    f"{code} costs what the runs that it spoils are worth; give no cost"
                )
        return mistakes

    @model_validator(mode="after")
    def _own_names(self) -> Self:
        """Check that the names of manual parts and of tests are valid and distinct."""
        taken = {*Points.model_fields, "any"}
        for table, names in ("manual", self.manual), ("tests", self.tests):
            for name in names:
                if name in taken or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
                    raise ValueError(
                        f"{table}: a name is one lower-case word, such as report, that is not in "
                        f"[points] or in another table; found {name!r:.60}"
                    )
                taken.add(name)
        return self

    @property
    def manual_points(self) -> dict[str, float]:
        """Return what each part that a person marks is worth, by its title or else its name."""
        return {part.title or name: part.points for name, part in self.manual.items()}

    @property
    def scoring_gamma(self) -> float:
        """Return the discount at which policies are scored, whichever one the agent used."""
        return max(self.gammas)

    @property
    def sets(self) -> list[tuple[float, Formulas]]:
        """Return the settings of Task 1: each gamma with each schedule."""
        return [(gamma, formulas) for gamma in self.gammas for formulas in self.schedules]

    @property
    def has_rates_by_episode(self) -> bool:
        """Return whether a schedule goes by episode. If so, students' own rates may too."""
        return any(formulas.by_episode for formulas in self.schedules)

    @property
    def own_answers(self) -> list[Formulas]:
        """Return the schedules to try as Task 2's model answer before the usual ones."""
        return [each for each in self.schedules if each.by_episode or not each.is_one]

    @property
    def needs_an_adapter(self) -> bool:
        return self.submit[0] != "agent.py" or self.interface != Interface()

    @property
    def tries_small_worlds(self) -> bool:
        """Return whether a faulty agent is also shown in the small worlds Cheese and Graph."""
        return self.world.kind == "grid" and self.algorithm == ("q-learning",)

    @property
    def class_names(self) -> tuple[str, ...]:
        """Return the name of the student's class for each part."""
        is_one = len(self.algorithm) == 1
        return ("Agent",) if is_one else tuple(map(algorithms.class_name, self.algorithm))

    def schedule(self, formulas: Formulas) -> Schedule:
        return formulas.tabulated(self.threshold, self.longest_trial, self.trials)


def title_of(names: tuple[str, ...]) -> str:
    """Return a title for these algorithms, such as `SARSA and Q-learning`."""
    titles = [algorithms.named(name).title for name in names]
    return " and ".join(filter(None, [", ".join(titles[:-1]), *titles[-1:]]))
