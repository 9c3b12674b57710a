"""Replays the actions that the sandbox claims, on the host's own copy of the world."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks.history import BadTrace
from grader.checks.rules import ACCEPTED_FIELDS, NO_MISTAKE, Rule, new_value
from reference.actions import legal_sets
from reference.experiment import Experiment
from reference.jit import kernel
from reference.loop import Conditions, Step
from reference.mdp import Ints, Table
from reference.policy import Bar
from reference.run import IllegalMove, Moves, Run, Standing, Watch, watch

# Loose on purpose: float32 drifts, and outcomes are read from the host's table, not the claim.
DRIFT = 1e-2
DRIFT_OF_LARGEST = 1e-3
_END = np.array([255], np.uint8)  # an illegal move, so that replay cannot read past a trace


class Replayer(NamedTuple):
    """An agent that makes the recorded moves and learns by a given rule."""

    q: Table
    gamma: float
    rule: Rule
    has_mistake: bool
    action_sets: Ints
    recorded: NDArray[np.uint8]
    cursor: Ints

    def act(self, state: int, actions: int, epsilon: float) -> int:
        self.cursor[0] += 1
        return int(np.int64(self.recorded[self.cursor[0] - 1]))

    def update(self, step: Step) -> None:
        value = new_value(self.rule, self.q, step, self.action_sets[step.state], self.gamma)
        self.q[step.state, step.action] = np.trunc(value) if self.rule.truncates else value


@kernel
def _watch_replay(
    agent: Replayer, moves: Moves, conditions: Conditions, standing: Standing, order: Watch
) -> Standing:
    if agent.has_mistake:
        return watch(agent, moves, conditions, standing, order)
    # The same rule, but with constants that compile the branches for mistakes away.
    q, gamma, rule, _, sets, recorded, cursor = agent
    accepted: Any = rule[:ACCEPTED_FIELDS]
    rule = Rule(*(accepted + NO_MISTAKE + (rule.terms[:0],)))
    plain = Replayer(q, gamma, rule, False, sets, recorded, cursor)
    return watch(plain, moves, conditions, standing, order)


class Replay(Run):
    def __init__(
        self, experiment: Experiment, conditions: Conditions, first: Table, rule: Rule, bar: Bar
    ) -> None:
        record = legal_sets(experiment.world), _END, np.zeros(1, np.int64)
        agent = Replayer(np.array(first), float(experiment.gamma), rule, rule.has_mistake, *record)
        super().__init__(_watch_replay(type(rule.target)), agent, experiment, conditions, bar)
        self.successful_table: Table | None = None  # as it was when its policy succeeded

    def follow(self, steps: int, actions: NDArray[np.uint8]) -> None:
        """Replay so many more steps, or to the run's end. That must use up `actions` exactly."""
        self.agent = self.agent._replace(recorded=np.concatenate([actions, _END]))
        self.agent.cursor[0] = 0
        last_step = self.steps + steps
        try:
            while self.steps < last_step and not self.over:
                self.advance(last_step)
                if self.successful_table is None and self.succeeded_at is not None:
                    self.successful_table = self.table.copy()
        except IllegalMove:
            ran_out = self.agent.cursor[0] > len(actions)
            raise BadTrace(f"it held {'too few moves' if ran_out else 'an illegal move'}") from None
        if self.agent.cursor[0] < len(actions):
            raise BadTrace("it held too many moves")

    def agrees_with(self, claimed: Table, slack: float) -> bool:
        """Whether the claimed table is this one, give or take rounding and `slack`."""
        ours, theirs = self.table[self.world.legal], claimed[self.world.legal]
        if not np.isfinite(ours).all():
            return False
        size = np.abs(ours)
        allowed = DRIFT * size + DRIFT_OF_LARGEST * size.max() + slack
        return bool((np.abs(theirs - ours) <= allowed).all())
