"""Predicts whether a faulty agent can succeed, by letting the reference make the same mistake.

A run that fails lasts until its step cap, which takes an interpreted agent minutes. The reference
is always compiled, so it finds out in a second or two.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grader.calibration.reference_runs import MAIN_VARIANTS
from grader.checks.examination import ProbeResults
from grader.checks.referee import Replayer
from grader.checks.runs import RunPlan
from reference.actions import legal_sets
from reference.agent import Agent
from reference.jit import kernel
from reference.loop import Conditions, Step
from reference.mdp import Table
from reference.policy import meets
from reference.run import Moves, Run, RunState, Watch, watch


class FaultyReference(NamedTuple):
    """Chooses its moves as the reference does, and learns by a given rule. Both share `q`."""

    q: Table
    chooser: Agent
    learner: Replayer

    def act(self, state: int, actions: int, epsilon: float) -> int:
        return self.chooser.act(state, actions, epsilon)

    def update(self, step: Step) -> None:
        self.learner.update(step)


@kernel
def _watch_faulty(
    agent: FaultyReference, moves: Moves, conditions: Conditions, so_far: RunState, order: Watch
) -> RunState:
    return watch(agent, moves, conditions, so_far, order)


def is_hopeless(plan: RunPlan, first: Table, probes: ProbeResults) -> bool:
    """Return whether the reference never earns a point with this agent's mistake and first table.

    It is False unless the probes found exactly what the agent does: a wrong update or a wrong rate
    of exploring, and nothing else. It is also False where chance keeps the policy changing, since
    a lucky run can succeed there.
    """
    rule, rate, cap = probes.update.rule, probes.exploration.rate, plan.step_cap
    experiment = replace(plan.experiment, target=probes.algorithm.target)
    has_one_fault = (probes.update.share < 1) != (probes.exploration.share < 1)
    is_known = has_one_fault and not probes.failures
    if not (rule and rate and cap and is_known and experiment.settles):
        return False
    conditions, gamma = experiment.conditions(plan.seed), float(experiment.gamma)
    chances = np.array(list(map(rate, conditions.epsilons.tolist())), np.float64)
    conditions = conditions._replace(epsilons=chances)
    no_moves = np.zeros(0, np.uint8), np.zeros(1, np.int64)
    for seed, variant in enumerate(MAIN_VARIANTS):
        table = np.array(first)
        rng = np.random.default_rng(seed)
        chooser = Agent(table, gamma, rng, experiment.target, variant, np.zeros(1, bool))
        learner = Replayer(table, gamma, rule, True, legal_sets(experiment.world), *no_moves)
        agent, watcher = FaultyReference(table, chooser, learner), _watch_faulty(type(rule.target))
        run = Run(watcher, agent, experiment, conditions, plan.lowest_threshold)
        if meets(run.until_success(cap).route(), plan.lowest_threshold):
            return False
    return True
