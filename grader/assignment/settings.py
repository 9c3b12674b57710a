"""assignment.toml: what it may hold, and messages for what it may not."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from grader.assignment.formula import rates_of
from grader.assignment.world_settings import Graph, Grid, Map, Table, WorldSettings
from grader.errors import UserError
from grader.sandbox.limits import Limits
from reference import schedules

SETTINGS_FILE = "assignment.toml"
LARGEST_FILE = 1_000_000

Gamma = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(ge=0, le=10_000)]


class Points(Table):
    update: Share = 30
    exploration: Share = 20
    task1: Share = 20
    task2: Share = 30

    @property
    def total(self) -> float:
        return float(self.update + self.exploration + self.task1 + self.task2)


class Settings(Table):
    version: Literal[1] = 1
    title: str = Field(default="Q-learning on a 10x10 grid", max_length=200)
    threshold: float = Field(default=schedules.THRESHOLD, ge=0, lt=1)
    longest_trial: int = Field(default=schedules.LONGEST_TRIAL, ge=1, le=100_000)
    gammas: tuple[Gamma, ...] = Field(default=(0.5, 0.9), min_length=1, max_length=8)
    schedules: tuple[str, ...] = Field(default=tuple(schedules.TASK1), min_length=1, max_length=16)
    runs: int = Field(default=10, ge=1, le=100)
    trials: int = Field(default=3000, ge=100, le=30_000)
    sandbox: Literal["docker", "native"] | None = None
    packages: tuple[str, ...] = ()
    world: WorldSettings = Field(default_factory=Grid)
    points: Points = Field(default_factory=Points)
    limits: Limits = Field(default_factory=Limits)

    @model_validator(mode="before")
    @classmethod
    def _plain_title_for_another_world(cls, values: Any) -> Any:
        return {"title": "Q-learning", **values} if values.get("world") else values

    @field_validator("schedules", mode="before")
    @classmethod
    def _constants_as_formulas(cls, value: Any) -> Any:
        return [str(item) for item in value] if isinstance(value, list) else value

    @field_validator("schedules")
    @classmethod
    def _are_formulas(cls, formulas: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        for formula in formulas:
            rates_of(formula, info.data.get("threshold", 0), info.data.get("longest_trial", 1))
        return formulas

    @field_validator("world", mode="before")
    @classmethod
    def _grid_unless_said(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        kind = str(value.get("kind", "grid")).lower()
        if kind not in ("grid", "map", "graph"):
            raise ValueError(f'kind is "grid", "map" or "graph"; found {value["kind"]!r:.60}')
        return value | {"kind": kind}

    @field_validator("points")
    @classmethod
    def _worth_something(cls, points: Points) -> Points:
        if not points.total:
            raise ValueError("at least one check must be worth more than 0")
        return points

    @property
    def scoring_gamma(self) -> float:
        """The discount at which paths are valued, whichever one the agent learned with."""
        return max(self.gammas)

    def rates(self, formula: str) -> NDArray[np.float64]:
        return rates_of(formula, self.threshold, self.longest_trial)


def read_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_FILE
    if not path.is_file():
        raise UserError(f"{path} does not exist. Make an assignment with `qgrade init {folder}`.")
    if path.stat().st_size > LARGEST_FILE:
        raise UserError(f"{path} is larger than {LARGEST_FILE:,} bytes.")
    try:
        if not (values := tomllib.loads(path.read_text(encoding="utf-8-sig"))):
            raise UserError(
                f"{path} is empty. Restore it, or write `version = 1` for the defaults."
            )
        return Settings.model_validate(values)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, lists in square "
            "brackets, and numbers have a decimal point."
        ) from None
    except ValidationError as error:
        problems = "".join(f"\n  {_explain(problem)}" for problem in error.errors())
        raise UserError(f"{path} has a mistake:{problems}") from None


_TABLES: dict[str, Any] = {
    "points": Points, "limits": Limits, "grid": Grid, "map": Map, "graph": Graph,
}  # fmt: skip


def _explain(problem: Mapping[str, Any]) -> str:
    place = [str(part) for part in problem["loc"] if not isinstance(part, int)]
    key = ".".join(place[:1] + place[2:] if place[:1] == ["world"] else place)
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}."
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].replace("tuple", "list").replace("Tuple", "List")
        return f"{key}: {message}; found {problem['input']!r:.60}."
    known = list((_TABLES[place[-2]] if len(place) > 1 else Settings).model_fields)
    if len(place) > 1 and place[-1] in Settings.model_fields:
        return f"{key}: this setting belongs above the first [table] heading."
    if close := difflib.get_close_matches(place[-1].lower(), known, n=1):
        return f"{key}: no such setting. Did you mean {close[0]}?"
    return f"{key}: no such setting. The settings here are {', '.join(known)}."
