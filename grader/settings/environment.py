"""Converts a Gymnasium environment to a table. The table is stored, so upgrades change no mark."""

import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from grader.errors import UserError
from grader.model import Model
from grader.settings.worlds import MOST_ACTIONS, Gymnasium, Scene, scene_of
from grader.world_map import OFFSETS, Direction
from reference.mdp import Mask, Outcome, World, merged

MOST_STATES = 10_000
MOST_OUTCOMES = 1_000_000  # states times actions times the outcomes of the most varied move
STEPS_TO_COMPARE = 20_000  # enough for a random walk to carry Taxi's passenger some hundred times


class Environment(Model):
    moves: list[list[list[Outcome]]]
    starts: list[float]
    terminals: list[bool]
    goals: list[bool]
    size: tuple[int, int] | None  # rows and columns, if its states are the cells of a grid
    time_limit: int | None

    def scene(self) -> Scene:
        """Return the world, and how to draw it."""
        world = World.of(self.moves, self.starts, self.terminals, self.goals)
        if self.size is None or not (directions := _directions(world, self.size[1])):
            return scene_of(world, first=0, kind="table")
        cliffs = np.flatnonzero(~np.isin(np.arange(world.shape[0]), world.next_states))
        rows, columns = self.size
        layout = {"rows": rows, "columns": columns, "by_rows": True, "directions": directions}
        return scene_of(world, first=0, kind="grid", cliffs=cliffs.tolist(), **layout)


class _Ungradable(Exception):
    """The environment cannot be graded. The message says why."""


def read_environment(wanted: Gymnasium) -> Environment:
    """Read an environment's transition table, and check it against real steps."""
    import gymnasium

    try:
        with warnings.catch_warnings(action="ignore"), _importing_from(Path.cwd()):
            options: dict[str, Any] = wanted.options
            with closing(gymnasium.make(wanted.id, **options)) as env:
                environment = _table_of(env)
                _compare(env, environment)
        return _with_goals_apart(environment)
    except _Ungradable as reason:
        raise UserError(f"{wanted.id} cannot be graded: {reason}.") from None
    except Exception as error:  # an environment's own code fails in any way on a bad option
        reason_given = f"{type(error).__name__}: {error}".partition(" was raised from")[0]
        raise UserError(f"Gymnasium cannot play {wanted.id}. {reason_given}") from error


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let an id such as `books:Exits-v0` name a module in `folder`, as it would under `python`."""
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _table_of(env: Any) -> Environment:
    """Copy the transition table `P` of an environment."""
    inner = env.unwrapped
    if not hasattr(inner, "P"):
        raise _Ungradable("it has no transition table P, so its exact optimum cannot be known")
    if getattr(inner, "fickle_passenger", False):  # it may be too rare for `_compare` to meet
        raise _Ungradable("a fickle passenger's change of mind is not in its transition table P")
    n_states, n_actions = int(env.observation_space.n), int(env.action_space.n)
    if n_states > MOST_STATES or not 2 <= n_actions <= MOST_ACTIONS:
        raise _Ungradable(f"the limits are {MOST_STATES:,} states, and 2 to {MOST_ACTIONS} actions")
    table = [[inner.P[state][action] for action in range(n_actions)] for state in range(n_states)]
    moves = [
        [merged([(float(p), int(to), float(pay)) for p, to, pay, _ in move]) for move in row]
        for row in table
    ]
    if n_states * n_actions * max(len(move) for row in moves for move in row) > MOST_OUTCOMES:
        raise _Ungradable(f"its table has more than {MOST_OUTCOMES:,} outcomes")
    starts = getattr(inner, "initial_state_distrib", getattr(inner, "isd", None))  # Gym's name
    if starts is None:  # then it must always start alike, which `_compare` checks
        starts = np.arange(n_states) == env.reset(seed=0)[0]

    ends = {int(to) for row in table for move in row for p, to, _, done in move if done and p > 0}
    terminals = np.isin(np.arange(n_states), list(ends))
    starts = np.where(terminals, 0, starts)  # such an episode has no step to learn from
    if not starts.any():
        raise _Ungradable("every episode starts in a state that ends it")
    world = World.of(moves, starts / np.sum(starts), terminals, terminals)
    size = getattr(inner, "shape", None) or (getattr(inner, "nrow", 0), getattr(inner, "ncol", 0))
    return Environment(
        moves=moves,
        starts=world.starts.tolist(),
        terminals=terminals.tolist(),
        goals=_goals(world).tolist(),
        size=size if len(size) == 2 and math.prod(size) == n_states else None,
        time_limit=env.spec.max_episode_steps,
    )


def _goals(world: World) -> Mask:
    """Return the terminal states with the highest reward on arrival. Gymnasium names no goal."""
    arrivals = world.possible & world.terminals[world.next_states]
    if not (arrivals & world.reachable()[:, None, None]).any():
        raise _Ungradable("no way leads from its start to the end of an episode")
    best = arrivals & (world.rewards == world.rewards[arrivals].max())
    if not world.rewards.any():
        raise _Ungradable("no move pays or costs anything, so there is nothing to learn")
    return np.isin(np.arange(world.shape[0]), world.next_states[best])


def _with_goals_apart(table: Environment) -> Environment:
    """Split a terminal state that ends both wins and losses into a goal and a failure."""
    endings = [
        reward
        for state, row in enumerate(table.moves)
        for move in row
        for _, to, reward in move
        if table.goals[to] and not table.terminals[state]
    ]
    if not min(endings) < 0 < max(endings):
        return table
    lost = len(table.moves)
    moves = [
        [[(p, lost if table.goals[to] and pay < 0 else to, pay) for p, to, pay in m] for m in row]
        for row in table.moves
    ]
    return Environment(
        moves=[*moves, [[(1.0, lost, 0.0)] for _ in moves[0]]],
        starts=[*table.starts, 0.0],
        terminals=[*table.terminals, True],
        goals=[*table.goals, False],
        size=None,
        time_limit=table.time_limit,
    )


def _compare(env: Any, table: Environment) -> None:
    """Walk the real environment at random, and refuse it if it does what the table cannot."""
    rng, state = np.random.default_rng(0), None
    env.reset(seed=0)
    for action in rng.integers(env.action_space.n, size=STEPS_TO_COMPARE).tolist():
        if state is None:
            state, _ = env.reset()
            if table.terminals[state]:
                state = None
                continue
            if not table.starts[state]:
                raise _Ungradable("its starts vary, and initial_state_distrib does not say how")
        after, reward, terminated, truncated, _ = env.step(action)
        listed = [(to, pay, table.terminals[to]) for _, to, pay in table.moves[state][action]]
        if (after, reward, terminated) not in listed:
            raise _Ungradable(
                f"its table P is not all of its dynamics. Action {action} in state {state} gave "
                f"state {after}, reward {reward:g} and terminated={terminated}"
            )
        state = None if terminated or truncated else after


def _directions(world: World, columns: int) -> list[Direction]:
    """Return the direction of each action, or nothing if they are not the four directions."""
    directions: list[Direction] = []
    met = world.possible & world.reachable()[:, None, None]
    for action in range(world.shape[1]):
        states, outcomes = met[:, action].nonzero()
        ends = np.divmod(world.next_states[states, action, outcomes], columns)
        shifts = set(map(tuple, np.subtract(ends, np.divmod(states, columns)).T.tolist()))
        # An action may also slip to either side, and those two cancel.
        drift = np.sum([(0, 0), *shifts.intersection(OFFSETS.values())], axis=0).tolist()
        directions += [name for name, offset in OFFSETS.items() if list(offset) == drift]
    is_compass = world.shape[1] == len(OFFSETS) and sorted(directions) == sorted(OFFSETS)
    return directions if is_compass else []
