"""Replays the actions that the sandbox claims, on the host's own copy of the world."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks.rules import ACCEPTED, Rule, Step, new_value
from reference.jit import kernel
from reference.loop import Course, Position
from reference.run import Moves, Run, Tally, Target, moves_of, watch
from reference.worlds import Table, World

MOST_STEPS_AT_ONCE = 1 << 20
# Loose on purpose: float32 drifts, and outcomes are read from the host's table, not the claim.
DRIFT = 1e-2
DRIFT_OF_LARGEST = 1e-3
SMALL_START = 5.0  # a draw from a standard normal still counts as a small starting value
_NO_MISTAKE = Rule()[3:]


class Replayer(NamedTuple):
    """An agent that makes the recorded moves and learns by a given rule."""

    q: Table
    gamma: float
    rule: Rule
    accepted: bool
    action_sets: NDArray[np.int64]
    recorded: NDArray[np.uint8]
    cursor: NDArray[np.int64]

    def act(self, state: int, actions: int, epsilon: float) -> int:
        self.cursor[0] += 1
        return int(np.int64(self.recorded[self.cursor[0] - 1]))

    def update(
        self,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        next_actions: int,
        alpha: float,
    ) -> None:
        actions = self.action_sets[state]
        step = Step(state, actions, action, reward, next_state, next_actions, self.gamma, alpha)
        value = new_value(self.rule, self.q, step)
        self.q[state, action] = np.trunc(value) if self.rule.truncates else value


@kernel
def _watch_replay(
    agent: Replayer,
    moves: Moves,
    course: Course,
    position: Position,
    trace: NDArray[np.uint8],
    tally: Tally,
    target: Target,
) -> tuple[int, Position]:
    if agent.accepted:  # the same rule, but with constants that compile its mistakes away
        q, gamma, rule, accepted, sets, recorded, cursor = agent
        rule = Rule(rule.clips_alpha, rule.whole_row, rule.reads_terminal_row, *_NO_MISTAKE)
        plain = Replayer(q, gamma, rule, accepted, sets, recorded, cursor)
        return watch(plain, moves, course, position, trace, tally, target)
    return watch(agent, moves, course, position, trace, tally, target)


class Replay(Run):
    def __init__(
        self, world: World, course: Course, gamma: float, first: Table, rule: Rule, target: Target
    ) -> None:
        self._recorded = np.empty(MOST_STEPS_AT_ONCE, np.uint8)
        self._cursor = np.zeros(1, np.int64)
        sets = moves_of(world).sets
        agent = Replayer(
            np.array(first),
            float(gamma),
            rule,
            rule in ACCEPTED,
            sets,
            self._recorded,
            self._cursor,
        )
        super().__init__(_watch_replay, agent, world, course, target)
        self.settled_table: Table | None = None

    def follow(self, actions: NDArray[np.uint8]) -> int:
        """Replay until the actions or the trials run out. Raises IllegalMove."""
        self._recorded[: len(actions)] = actions
        self._cursor[0] = played = 0
        while played < len(actions) and not self.over:
            played += self.advance(self._recorded[played : len(actions)])
            if self.settled_table is None and self.settled_at is not None:
                self.settled_table = self.table.copy()
        return played

    def agrees_with(self, claimed: Table, slack: float) -> bool:
        """Whether the claimed table is this one, give or take rounding and `slack`."""
        ours, theirs = self.table[self.world.legal], claimed[self.world.legal]
        if not np.isfinite(ours).all():
            return False
        size = np.abs(ours)
        allowed = DRIFT * size + DRIFT_OF_LARGEST * size.max() + slack
        return bool((np.abs(theirs - ours) <= allowed).all())
