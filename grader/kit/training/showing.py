"""Shows a run as text and as a plot. States are numbered as in the handout."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.kit.training.playing import Evaluation, Run
from reference.policy import goal_chance, greedy_actions, greedy_policy

ARROWS = {"up": "^", "right": ">", "down": "v", "left": "<"}
MOST_STATES_LISTED = 30
SECONDS_OF_SILENCE = 4
MOST_POINTS = 100  # of a curve


def outcome(run: Run, evaluation: Evaluation) -> str:
    """Describe where the greedy policy leads."""
    world, route = run.homework.world, evaluation.route
    earned = "no bound" if route.total_reward is None else f"{route.total_reward:.4g}"
    if world.is_random:
        # Rounded down, as in a report.
        chance = np.floor(goal_chance(world, greedy_policy(world, evaluation.q)) * 1000) / 1000
        return f"reaches a goal {chance:.1%} of the time, expected total reward {earned}"
    if route.loop:
        return f"dead loop {_states(run, route.loop)}"
    assert route.path
    if route.total_reward is None:
        return f"ends at {_states(run, route.path[-1:])}, which is not a goal"
    return f"reaches the goal in {len(route.path) - 1} moves, total reward {earned}"


class Progress:
    """Prints a line at each evaluation of the policy, and more often if episodes are slow."""

    def __init__(self) -> None:
        self._episodes, self._evaluations, self._time = 0, 0, time.monotonic()

    def __call__(self, run: Run) -> None:
        if (
            len(run.evaluations) == self._evaluations
            and time.monotonic() - self._time < SECONDS_OF_SILENCE
        ):
            return
        if not self._episodes:
            print(" episode  mean steps  mean reward  at goal  greedy policy")
        lately = slice(self._episodes, None)
        steps, reward = np.mean(run.steps[lately]), np.mean(run.rewards[lately])
        at_goal = np.mean(run.reached_goal[lately])
        shown = f"{reward:,.0f}" if abs(reward) >= 1000 else f"{reward:.4g}"
        numbers = f"{len(run.steps):8}  {steps:10.1f}  {shown:>11}  {at_goal:7.0%}"
        print(f"{numbers}  {outcome(run, run.now())}", flush=True)
        self._episodes, self._evaluations = len(run.steps), len(run.evaluations)
        self._time = time.monotonic()


def show(run: Run) -> None:
    """Print the greedy policy, and its path."""
    evaluation, world = run.result, run.homework.world
    if run.stopped:
        print(f"Stopped early: {run.stopped}.")
    which = "" if run.part.settles else ", the best evaluation"
    print(f"\nGreedy policy after episode {evaluation.episode}{which}: {outcome(run, evaluation)}")
    print(*_policy(run, evaluation), sep="\n")
    if evaluation.route.path:
        print(f"Path: {_states(run, evaluation.route.path)}")
    values = evaluation.q[world.legal]
    print(f"Values of legal moves go from {values.min():.4g} to {values.max():.4g}.")
    if run.homework.picture.first:
        print("States and actions count from 1 here, as in the handout, and from 0 in your code.")


def _states(run: Run, states: Sequence[int]) -> str:
    """Format a path of states."""
    return " -> ".join(run.homework.picture.names[state] for state in states)


def _signs(run: Run, evaluation: Evaluation) -> list[str]:
    """Return a character for each state of a grid."""
    world, picture = run.homework.world, run.homework.picture
    signs = np.array([ARROWS[way] for way in picture.directions])[
        greedy_actions(world, evaluation.q)
    ]
    signs[~np.where(world.legal, evaluation.q, 0).any(axis=1)] = "."
    signs[world.terminals] = "#"
    signs[picture.cliffs] = "C"
    signs[world.goals] = "G"
    return list(signs.tolist())


def _policy(run: Run, evaluation: Evaluation) -> list[str]:
    """Return the greedy policy as lines of text."""
    world, picture = run.homework.world, run.homework.picture
    if picture.cells:
        signs, path = _signs(run, evaluation), set(evaluation.route.path or [])
        cells = [f"[{sign}]" if state in path else f" {sign} " for state, sign in enumerate(signs)]
        meanings = {"#": "ends an episode", "C": "is a cliff", ".": "has only zeros in q"}
        key = [f"{sign} {meaning}" for sign, meaning in meanings.items() if sign in signs]
        key += ["[ ] is on the path"] if path else []
        rows = ["".join(cells[state] for state in row) for row in picture.cells]
        return [f"  {line}".rstrip() for line in (*rows, ", ".join(key))]
    actions, states = greedy_actions(world, evaluation.q), np.flatnonzero(world.legal.any(axis=1))
    lines = [
        f"  state {picture.names[state]}: action {actions[state] + picture.first}, "
        f"value {evaluation.q[state, actions[state]]:.4g}"
        for state in states[:MOST_STATES_LISTED]
    ]
    if len(states) > len(lines):
        lines.append(f"  and {len(states) - len(lines)} more states")
    return lines


def plot(*runs: Run) -> Any:
    """Return a matplotlib figure of the runs' learning curves, and on a grid the first policy."""
    from matplotlib import pyplot

    panels = 3 if runs[0].homework.picture.cells else 2
    figure, axes = pyplot.subplots(1, panels, figsize=(4.5 * panels, 4), layout="constrained")
    titles = list(dict.fromkeys(run.part.title for run in runs))
    for run in filter(lambda run: run.steps, runs):
        bins = np.array_split(np.arange(len(run.steps)), min(MOST_POINTS, len(run.steps)))
        episodes = [some[-1] + 1 for some in bins]
        style = {"color": f"C{titles.index(run.part.title)}", "label": run.part.title}
        for panel, by_episode in zip(axes, np.array([run.steps, run.rewards]), strict=False):
            means = [by_episode[some].mean() for some in bins]
            panel.plot(episodes, means, marker=".", markersize=2, linewidth=1, **style)
    axes[0].set(xlabel="episode", ylabel="mean steps per episode", yscale="log")
    axes[1].set(xlabel="episode", ylabel="mean reward per episode")
    if len(titles) > 1:
        lines = {line.get_label(): line for line in axes[0].lines}
        axes[0].legend(lines.values(), lines.keys())
    if panels == 3:
        _plot_policy(axes[2], runs[0])
    return figure


def _plot_policy(panel: Any, run: Run) -> None:
    evaluation, world, cells = run.result, run.homework.world, np.array(run.homework.picture.cells)
    best = np.where(world.legal, evaluation.q, -np.inf).max(axis=1)
    image = panel.imshow(np.ma.masked_invalid(best[cells]), cmap="Blues", alpha=0.7)
    panel.figure.colorbar(image, ax=panel, label="highest value", shrink=0.8)
    positions = {state: (column, row) for (row, column), state in np.ndenumerate(cells)}
    arrows = str.maketrans("^>v<", "\u2191\u2192\u2193\u2190")
    for state, sign in enumerate(_signs(run, evaluation)):
        panel.text(*positions[state], sign.translate(arrows), ha="center", va="center")
    if evaluation.route.path:
        xs, ys = zip(*(positions[state] for state in evaluation.route.path), strict=True)
        panel.plot(xs, ys, color="orange", linewidth=6, alpha=0.7)
    panel.set(title=f"{run.part.title}: greedy policy", xticks=[], yticks=[])
