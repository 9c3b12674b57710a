"""Plays one run of an agent, with the grader's own episode loop."""

import math
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from grader.guest.play.tables import as_array
from grader.kit.training.homework import Homework, Part
from reference.loop import NO_ACTION, START, Conditions, Step, play
from reference.mdp import Table, World
from reference.policy import EVALUATIONS, SETTLED_AFTER, Route, greedy_route, worth

STEPS_TO_LEARN_SOMETHING = 20_000


class Evaluation(NamedTuple):
    """The table after a number of episodes, and where its greedy policy leads."""

    episode: int
    q: Table
    route: Route


@dataclass
class Run:
    """An agent and what it did. States and actions count from 0."""

    homework: Homework = field(repr=False)
    part: Part = field(repr=False)
    agent: Any = field(repr=False)
    gamma: float
    steps: list[int] = field(default_factory=list, repr=False)  # by episode
    rewards: list[float] = field(default_factory=list, repr=False)  # by episode, undiscounted
    reached_goal: list[bool] = field(default_factory=list, repr=False)  # by episode
    evaluations: list[Evaluation] = field(default_factory=list, repr=False)
    stopped: str = ""  # why it ended before its last episode
    interrupted: bool = False

    @property
    def result(self) -> Evaluation:
        """Return the evaluation that counts: the last one, or the best if the policy keeps
        changing.
        """
        if self.part.settles:
            return self.evaluations[-1]
        return max(reversed(self.evaluations), key=lambda evaluation: worth(evaluation.route))

    def table(self) -> Table:
        return as_array(self.agent.q, self.homework.world.shape)

    def now(self) -> Evaluation:
        """Evaluate the present greedy policy."""
        table = self.table()
        route = greedy_route(self.homework.world, table, self.gamma)
        return Evaluation(len(self.steps), table, route)


class _Moves:
    """The legal actions, as the loop asks for them."""

    def __init__(self, world: World) -> None:
        self._actions = [np.flatnonzero(row).tolist() for row in world.legal]

    def legal(self, state: int) -> list[int]:
        return self._actions[state].copy()

    def take(self, state: int, action: Any) -> int:
        legal = self._actions[state]
        if hasattr(action, "__index__") and (index := operator.index(action)) in legal:
            return index
        raise ValueError(
            f"act({state}, {legal}, ...) returned {action!r}, which is not one of those integers"
        )


class _Caller:
    """Gives `update` the arguments that the homework's algorithm takes."""

    def __init__(self, agent: Any, part: Part) -> None:
        self.act, self._update, self._looks_ahead = agent.act, agent.update, part.looks_ahead
        self._arguments = operator.itemgetter(*map(Step._fields.index, part.parameters))

    def update(self, step: Step) -> None:
        if self._looks_ahead and step.next_action == NO_ACTION:
            step = step._replace(next_action=None)  # type: ignore[arg-type]
        self._update(*self._arguments(step))


def new_run(homework: Homework, part: Part, agent_class: Any, gamma: float, seed: int) -> Run:
    random.seed(seed)
    np.random.seed(seed)
    agent = agent_class(*homework.world.shape, gamma, np.random.default_rng(seed))
    return Run(homework, part, agent, gamma)


def play_episodes(
    run: Run,
    conditions: Conditions,
    most_steps: int | None,
    until_success: bool,
    after_episode: Callable[[Run], None],
) -> None:
    """Play the run's episodes. Ctrl-C ends it early, and keeps what it has learned."""
    world, episodes = run.homework.world, len(conditions.starts)
    caller, moves, position = _Caller(run.agent, run.part), _Moves(world), START
    first_table = run.table()
    evaluate_after = {math.ceil(episodes * n / EVALUATIONS) for n in range(1, EVALUATIONS + 1)}
    played, is_learning, successes = 0, False, 0
    try:
        for episode in range(1, episodes + 1):
            allowed = most_steps - played if most_steps else conditions.longest_trial
            steps, reward, position = play(caller, moves, conditions, position, episode, allowed)
            run.steps.append(steps)
            run.rewards.append(reward)
            run.reached_goal.append(bool(world.goals[position.state]))
            played += steps
            if until_success:
                successes = 0 if run.now().route.total_reward is None else successes + 1
            if successes == SETTLED_AFTER:
                run.stopped = (
                    f"the greedy policy has led to the goal for {successes} episodes in a row. "
                    f"For the whole run, add --trials {episodes}"
                )
            elif played == most_steps:
                run.stopped = f"{played:,} steps have been played"
            elif not is_learning and reward and played >= STEPS_TO_LEARN_SOMETHING:
                is_learning = not np.array_equal(run.table(), first_table, equal_nan=True)
                if not is_learning:  # it could wander for many minutes
                    run.stopped = f"q has not changed in {played:,} steps, though they paid rewards"
            if run.stopped:
                break
            if episode in evaluate_after:
                run.evaluations.append(run.now())
            after_episode(run)
    except KeyboardInterrupt:
        run.stopped, run.interrupted = "interrupted", True
    if run.stopped:
        run.evaluations.append(run.now())
