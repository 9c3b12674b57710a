"""The assignment's world as a Gymnasium environment.

Importing this module imports Gymnasium, so that is done only when an environment is needed.
"""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, make
from gymnasium.spaces import Discrete

from .tables import Shape

# What Gymnasium's own tabular environments say of their layout. `P` is left out on purpose.
_DESCRIPTIONS = ("desc", "nrow", "ncol", "shape", "locs", "encode", "decode", "reward_range")


class Episodes(Protocol):
    """The run that an environment's calls are passed to."""

    def reset(self) -> int: ...

    def step(self, action: Any) -> tuple[int, float, bool]: ...


class Env(gymnasium.Env[Any, Any]):
    """Every action is legal, and an episode ends only at a terminal state.

    Seeds that the student gives are ignored, since every run must differ.
    """

    metadata = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, shape: Shape, longest_episode: int, seed: int, original: dict[str, Any] | None
    ) -> None:
        """`original` has the `id` and `options` of the world, if that is one of Gymnasium's."""
        self.nS, self.nA = shape
        self.np_random, *generators = np.random.default_rng([seed, 2]).spawn(3)
        self.observation_space, self.action_space = map(_space, shape, generators)
        name, options = (original["id"], original["options"]) if original else ("qgrade", {})
        self.spec = EnvSpec(
            name.rpartition(":")[2], max_episode_steps=longest_episode, kwargs=options
        )
        self._max_episode_steps = longest_episode  # as on the wrapper that `gym.make` adds
        self.episodes: Episodes | None = None  # None while the file loads
        self.students_code: Callable[[], list[ast.stmt]] = list
        self.s = 0  # the current state, under Gym's name for it
        self._values = 5
        self._info = {"prob": 1.0, "action_mask": np.ones(self.nA, np.int8)}

    @property
    def env(self) -> "Env":
        """Return the environment itself, for code that expects a wrapper around it."""
        return self

    def __getattr__(self, name: str) -> Any:
        if name in _DESCRIPTIONS and self.spec and self.spec.id in gymnasium.registry:
            return getattr(_original(self.spec.id, repr(self.spec.kwargs)), name)
        raise AttributeError(f"the environment has no attribute {name!r}", name=name, obj=self)

    def older(self, values: int = 4) -> "Env":
        """Make `reset` return the bare state, and `step` return 4 values or the first 3."""
        self._values = values
        return self

    def as_the_student_expects(self, default: int = 5) -> "Env":
        """Make `step` return as many values as the student's code unpacks."""
        counts = (count for code in self.students_code() for count in _values_expected(code))
        return self.older(min(counts, default=(0, default))[1])

    def reset(self, *arguments: object, **options: object) -> Any:
        state = self.s = self.episodes.reset() if self.episodes else 0
        return (state, self._info.copy()) if self._values == 5 else state

    def step(self, action: Any) -> Any:
        if self.episodes is None:
            raise RuntimeError("only the graded function may play the environment")
        state, reward, terminated = self.episodes.step(action)
        self.s = state
        if self._values == 5:
            return state, reward, terminated, False, self._info.copy()
        return (state, reward, terminated, self._info.copy())[: self._values]

    def render(self, *arguments: object, **options: object) -> Any:
        """Draw nothing."""
        return ""

    def seed(self, seed: object = None) -> list[object]:
        return _ignore_seed(seed)


def _space(size: int, generator: np.random.Generator) -> Any:
    space: Any = Discrete(size, seed=generator)
    space.seed = _ignore_seed
    return space


def _ignore_seed(seed: object = None) -> list[object]:
    return [seed]


@cache
def _original(name: str, options: str) -> Any:
    return make(name, **ast.literal_eval(options)).unwrapped


def _values_expected(code: ast.AST) -> Iterator[tuple[int, int]]:
    """Yield each sign of which Gym the code is for, as its rank and `step`'s number of values."""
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
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(attr="reset"))):
                yield (1, 5) if re.search(rf"\b{name}\[0]", ast.unparse(code)) else (2, 4)
