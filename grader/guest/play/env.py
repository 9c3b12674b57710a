"""A world behind Gymnasium's interface, for a student's function that drives it."""

import ast
import random
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any, Protocol

from .tables import Shape


class Space:
    """As Gymnasium's Discrete, but its samples follow the run's seed."""

    shape, start = (), 0

    def __init__(self, n: int, rng: random.Random) -> None:
        self.n, self._rng = n, rng

    def sample(self, mask: Any = None) -> int:
        return int(self._rng.random() * self.n)

    def seed(self, seed: object = None) -> None:
        """Every run must differ, whatever the student seeds."""

    def contains(self, value: object) -> bool:
        return value in range(self.n)

    __contains__ = contains

    def __repr__(self) -> str:
        return f"Discrete({self.n})"


class Episodes(Protocol):
    """What really happens."""

    def reset(self) -> int: ...

    def step(self, action: Any) -> tuple[int, float, bool]: ...


class Env:
    """Every action is legal, and an episode ends only at a terminal state."""

    def __init__(self, shape: Shape, longest_trial: int, seed: int) -> None:
        rng = random.Random(seed)
        self.nS, self.nA = shape
        self.observation_space, self.action_space = Space(self.nS, rng), Space(self.nA, rng)
        self.spec = SimpleNamespace(id="qgrade", max_episode_steps=longest_trial, kwargs={})
        self.unwrapped = self.env = self
        self.episodes: Episodes | None = None  # None while the file loads
        self.students_code: Callable[[], list[ast.stmt]] = list
        self.s = 0  # the current state, under Gym's name for it
        self._values = 5

    def older(self, values: int = 4) -> "Env":
        """From now on `reset` gives the bare state, and `step` gives 4 values, or the first 3."""
        self._values = values
        return self

    def as_the_student_expects(self, default: int = 5) -> "Env":
        """With as many values from `step` as the student's code unpacks."""
        counts = (count for code in self.students_code() for count in _values_expected(code))
        return self.older(min(counts, default=(0, default))[1])

    def reset(self, *arguments: object, **options: object) -> Any:
        state = self.s = self.episodes.reset() if self.episodes else 0
        return (state, {}) if self._values == 5 else state

    def step(self, action: Any) -> tuple[Any, ...]:
        if self.episodes is None:
            raise RuntimeError("only the graded function may play the environment")
        state, reward, terminated = self.episodes.step(action)
        self.s = state
        if self._values == 5:
            return state, reward, terminated, False, {}
        return (state, reward, terminated, {})[: self._values]

    def render(self, *arguments: object, **options: object) -> None:
        """There is nothing to show, to close or to seed."""

    close = seed = render


def _values_expected(code: ast.AST) -> Iterator[tuple[int, int]]:
    """Signs of Gymnasium's edition: how weak each is, and the values that `step` gives there."""
    for node in ast.walk(code):
        match node:
            case ast.Assign([ast.Tuple(names)], ast.Call(ast.Attribute(attr="step"))):
                is_counted = not any(isinstance(name, ast.Starred) for name in names)
                if is_counted and len(names) in (3, 4, 5):
                    yield 0, len(names)
            case ast.Assign([ast.Tuple()], ast.Call(ast.Attribute(attr="reset"))):
                yield 1, 5
            case ast.Subscript(ast.Call(ast.Attribute(attr="reset"))):
                yield 1, 5
            case ast.Assign([ast.Name()], ast.Call(ast.Attribute(attr="reset"))):
                yield 2, 4
