"""The settings that `qgrade init` starts an assignment with."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from grader.algorithms import named
from grader.errors import UserError
from grader.settings.environment import read_environment
from grader.settings.model import Points, Settings, title_of
from grader.settings.worlds import MOST_ROWS, Grid, Gymnasium
from reference.policy import goal_chance, random_walk

_SMALL_WORLD = {"gammas": [0.9, 1.0], "schedules": ["0.3", "100/(100+k)"], "longest_trial": 500}
_FALLING_EPSILON = "max(0.05, 1 - episode/1500)"
_LARGE_GRID_SCHEDULES = ["1/k", "100/(100+k)", "exp(-0.001*k)"]
# Examples 6.5 and 6.6 of Sutton and Barto's Reinforcement Learning. Its alpha is 0.5.
_BOOK = {
    "gammas": [1.0],
    "schedules": [{"alpha": 0.1, "epsilon": 0.1}],
    "trials": 3000,
    "longest_trial": 1000,
}
_BOOK_MAP = {"kind": "map", "move_cost": 1, "goal_reward": 0, "bump": True}
_WINDY = {
    "layout": [*["." * 10] * 3, "S......G..", *["." * 10] * 3],
    "wind": [0, 0, 0, 1, 1, 1, 2, 2, 1, 0],
}
_CLIFF = {"layout": [*["." * 12] * 3, "SCCCCCCCCCCG"], "cliff_reward": -99}
NAMED: dict[str, dict[str, Any]] = {
    "cheese": {"title": "Cheese", "world": {"kind": "map"}, **_SMALL_WORLD},
    "graph": {"title": "Graph", "world": {"kind": "graph"}, **_SMALL_WORLD},
    "windy": {"title": "The windy grid", "world": _BOOK_MAP | _WINDY, **_BOOK},
    "cliff": {"title": "Cliff walking", "world": _BOOK_MAP | _CLIFF, **_BOOK},
}
_WITHOUT_TASK_2 = Points(update=50, exploration=30, task1=20, task2=0)
COURSES = Path(__file__).with_name("courses")
USUAL_EPISODES, MOST_EPISODES = 5000, 30_000
GOALS_BY_LUCK = 60  # a run is long enough for a random walk to meet a goal this often


def course_folder(name: str) -> Path:
    """Return the folder of a course's preset."""
    courses = {path.name: path for path in sorted(COURSES.glob("[!_.]*"))}
    if name.lower() not in courses:
        raise UserError(f"--course is one of {', '.join(courses)}; found {name!r:.60}.")
    return courses[name.lower()]


def starting_settings(world: str, algorithms: Sequence[str], has_hidden: bool = False) -> Settings:
    """Return the settings for a world's name, a grid's size or a Gymnasium id.

    Outside the built-in assignment, Task 1's own schedules would earn all of Task 2. So Task 2 is
    left out, unless the instructor gives hidden matrices.
    """
    try:
        names = Settings.model_validate({"algorithm": algorithms or "q-learning"}).algorithm
    except ValidationError as error:
        raise UserError(f"--{error.errors()[0]['ctx']['error']}.") from None
    if world.lower() in NAMED:
        values = NAMED[world.lower()]
    elif size := re.fullmatch(r"(\d+)[xX](\d+)", world):
        values = _for_a_grid(int(size[1]), int(size[2]), names)
    else:
        values = _for_an_environment(world, title_of(names))
    settings = Settings.model_validate(values | {"algorithm": names})
    if has_hidden or (settings.world, names) == (Grid(), ("q-learning",)):
        return settings
    return settings.model_copy(update={"points": _WITHOUT_TASK_2})


def _for_a_grid(rows: int, columns: int, names: tuple[str, ...]) -> dict[str, Any]:
    """Return settings that correct agents can learn a grid of this size with."""
    if not 2 <= min(rows, columns) <= max(rows, columns) <= MOST_ROWS:
        raise UserError(f"A grid's size is from 2x2 to {MOST_ROWS}x{MOST_ROWS}.")
    title = f"{title_of(names)} on a {rows}x{columns} grid"
    values: dict[str, Any] = {"title": title, "world": Grid(rows=rows, columns=columns)}
    if any(named(name).target.on_policy for name in names):
        # With the robot's own schedules, these settle for a loop near the start.
        schedules = [{"alpha": 0.1, "epsilon": _FALLING_EPSILON}]
        return values | {
            "gammas": [0.9],
            "schedules": schedules,
            "longest_trial": 10 * rows * columns,
        }
    return values | {"schedules": _LARGE_GRID_SCHEDULES} if rows * columns > 100 else values


def _for_an_environment(name: str, subject: str) -> dict[str, Any]:
    """Return settings for a Gymnasium world: a small alpha, and a decaying epsilon."""
    wanted = Gymnasium(kind="gymnasium", id=name[:200])
    try:
        environment = read_environment(wanted)
    except UserError as error:
        others = f"--world also takes {', '.join(NAMED)}, or a grid's size such as 20x20."
        raise UserError(f"{error}\n{others}") from None
    world = environment.scene().world
    if (world.move_rewards[world.legal] < 0).mean() > 0.5:
        # Costs drive an agent on to untried moves, and long exploring only sinks SARSA's values.
        trials, epsilon = USUAL_EPISODES, _FALLING_EPSILON
    else:
        # An agent that takes the first of tied actions finds a goal only while it moves at random.
        luck = max(goal_chance(world, random_walk(world)), GOALS_BY_LUCK / MOST_EPISODES)
        trials = max(USUAL_EPISODES, int(round(GOALS_BY_LUCK / luck, -3)))
        epsilon = f"max(0.05, min(0.8, 1.5 - episode/{trials // 2}))"
    return {
        "title": f"{subject} on {name}",
        "world": wanted,
        "gammas": [0.99],
        "schedules": [{"alpha": 0.1, "epsilon": epsilon}],
        "trials": trials,
        "longest_trial": environment.time_limit or 200,
    }
