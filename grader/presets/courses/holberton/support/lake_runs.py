"""Runs the student's functions inside the sandbox, on a FrozenLake that records what they do."""

import io
from contextlib import redirect_stdout

import gymnasium
import numpy as np
from gymnasium.envs.toy_text import FrozenLakeEnv


class Lake(gymnasium.Wrapper):
    """A lake that is not slippery. With `is_old` it answers as Gym did before version 0.26."""

    def __init__(self, rows, is_old=False):
        super().__init__(FrozenLakeEnv(desc=rows, is_slippery=False, render_mode="ansi"))
        self.is_old, self.episodes, self.renders = is_old, [], 0

    def __getattr__(self, name):
        return getattr(self.env, name)  # Gym's wrappers passed on `desc`, `nrow` and the like

    def reset(self, **options):
        state, info = self.env.reset(**options)
        self.episodes.append([])
        return state if self.is_old else (state, info)

    def step(self, action):
        state, reward, terminated, truncated, info = self.env.step(action)
        self.episodes[-1].append(int(action))
        if self.is_old:
            return state, reward, terminated, info
        return state, reward, terminated, truncated, info

    def render(self, *_, **__):
        self.renders += 1
        return self.env.render()


def run(function, rows, table, *arguments):
    """Call `function(env, Q, *arguments)` with Gymnasium's interface, or else with Gym's.

    Return its result, the actions of each episode, and how many boards it displayed.
    """
    failures = []
    for is_old in False, True:
        lake, printed = Lake(rows, is_old), io.StringIO()
        try:
            with redirect_stdout(printed):
                result = function(lake, table.copy(), *arguments)
        except Exception as error:
            failures.append((sum(map(len, lake.episodes)), error))
        else:
            boards = max(lake.renders, printed.getvalue().count("G"))
            return result, [actions for actions in lake.episodes if actions], boards
    # The attempt that took more steps had the interface that the code was written for.
    raise max(failures, key=lambda failure: failure[0])[1]


def init_as_in_either_edition(lake, *arguments, _init=FrozenLakeEnv.__init__, **options):
    """Gymnasium put `render_mode` before the three parameters that Gym's lake has."""
    is_old = 0 < len(arguments) <= 3 and not isinstance(arguments[0], str)
    _init(lake, *([options.pop("render_mode", None)] if is_old else []), *arguments, **options)


def loaded_lake(load_frozen_lake, **options):
    """Return the map of the lake that the student loads, and whether it is slippery."""
    for old, new in ("FrozenLake-v0", "FrozenLake-v1"), ("FrozenLake8x8-v0", "FrozenLake8x8-v1"):
        if old not in gymnasium.registry:
            gymnasium.register(old, FrozenLakeEnv, kwargs=gymnasium.spec(new).kwargs)
    FrozenLakeEnv.__init__ = init_as_in_either_edition
    env = load_frozen_lake(**options)
    assert hasattr(env, "unwrapped"), f"load_frozen_lake returns {env!r}, and not an environment"
    rows = [b"".join(row).decode() for row in env.unwrapped.desc]
    return rows, len(env.unwrapped.P[0][0]) > 1


def action_counts(epsilon_greedy, table, state, epsilon, draws):
    actions = [epsilon_greedy(table, state, epsilon) for _ in range(draws)]
    for action in actions:
        assert action in range(table.shape[1]), f"epsilon_greedy returns {action!r}"
    return np.bincount([int(action) for action in actions], minlength=table.shape[1]).tolist()
