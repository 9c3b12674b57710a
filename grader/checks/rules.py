"""The update rule as data, so that one formula serves the right rule and every wrong one."""

import math
from typing import NamedTuple

import numpy as np

from grader.algorithms import Algorithm
from reference.algorithms import Future, Variant
from reference.jit import inlined
from reference.loop import Step
from reference.mdp import Floats, Table

AS_GIVEN, EPSILON = math.nan, -1.0  # what a rule may use for a rate, besides a number
# Ten times the handout's example of a small start, so that a normal draw of that size passes too.
SMALL_TERMINAL_VALUE = 0.1
# Where a formula may have an exception.
NO_SITUATION = 0
TERMINAL, FIRST_VISIT, SELF_LOOP, NEGATIVE_ROW, NEGATIVE_REWARD, LOWER_TARGET = range(1, 7)
NO_TERMS = np.zeros((0, 7))


class Rule(NamedTuple):
    """`keep * old + alpha * (reward + gamma * future - subtract * old)`, and where each is from."""

    # Accepted rules differ in these first four alone.
    target: Future
    variant: Variant
    clips_alpha: bool = False
    terminal_value_up_to: float = 0.0  # a terminal state's own row is its future, up to this size

    gamma: float = AS_GIVEN
    alpha: float = AS_GIVEN
    epsilon: float = AS_GIVEN
    keep: float = 1.0
    subtract: float = 1.0
    whole_row: bool = False
    looks_at_current_state: bool = False
    uses_current_actions: bool = False
    floor: float = -math.inf
    truncates: bool = False
    stores: bool = True
    situation: int = NO_SITUATION
    # A recovered formula, in place of the one above. A row is a term: 1 if it holds in the
    # situation and 0 if elsewhere, its factor, and the powers of old, reward, future, alpha, gamma.
    terms: Floats = NO_TERMS

    @property
    def has_mistake(self) -> bool:
        return self[4:-1] != NO_MISTAKE or len(self.terms) > 0


NO_MISTAKE = tuple(Rule._field_defaults.values())[2:-1]  # after the first four, and before `terms`


def accepted_rules(algorithm: Algorithm, told_of_end: bool = True) -> list[Rule]:
    """The plainest first. With no next action to read, a terminal row cannot be a future."""
    limit = SMALL_TERMINAL_VALUE if told_of_end else math.inf
    limits = (0.0,) if algorithm.target.looks_ahead else (0.0, limit)
    return [
        Rule(algorithm.target, variant, clips_alpha, limit)
        for limit in limits
        for variant in algorithm.variants
        for clips_alpha in (False, True)
    ]


@inlined
def future_value(rule: Rule, table: Table, step: Step, current_actions: int) -> float:
    """Sets of actions are bits."""
    if step.next_actions:
        return _as_read(rule, table, step, current_actions)
    if rule.terminal_value_up_to == 0:
        return 0.0
    value = _as_read(rule, table, step, current_actions)
    return 0.0 if abs(value) > rule.terminal_value_up_to else value


@inlined
def _as_read(rule: Rule, table: Table, step: Step, current_actions: int) -> float:
    state = step.state if rule.looks_at_current_state else step.next_state
    actions = current_actions if rule.uses_current_actions else step.next_actions
    if rule.whole_row or actions == 0:
        actions = (1 << table.shape[1]) - 1
    epsilon = step.epsilon if math.isnan(rule.epsilon) else rule.epsilon
    seen = Step(
        step.state, step.action, step.reward, state, actions, step.next_action, step.alpha, epsilon
    )
    future = rule.target.future(table, seen, rule.variant)
    return rule.floor if future < rule.floor else future


@inlined
def new_value(rule: Rule, table: Table, step: Step, current_actions: int, gamma: float) -> float:
    """What `rule` makes of the step's entry, before any truncation."""
    old = float(table[step.state, step.action])
    if not rule.stores:
        return old
    alpha = min(step.alpha, 1.0) if rule.clips_alpha else step.alpha
    alpha = alpha if math.isnan(rule.alpha) else rule.alpha
    gamma = gamma if math.isnan(rule.gamma) else rule.gamma
    gamma = step.epsilon if gamma == EPSILON else gamma
    future = future_value(rule, table, step, current_actions)
    if len(rule.terms) == 0:
        return rule.keep * old + alpha * (step.reward + gamma * future - rule.subtract * old)
    is_there = is_in_situation(rule.situation, step, old, future, gamma)
    variables, total = (old, step.reward, future, alpha, gamma), 0.0
    for term in range(len(rule.terms)):
        if rule.terms[term, 0] == is_there:
            product = rule.terms[term, 1]
            for place in range(len(variables)):
                for _ in range(int(rule.terms[term, 2 + place])):
                    product *= variables[place]
            total += product
    return total


@inlined
def is_in_situation(situation: int, step: Step, old: float, future: float, gamma: float) -> bool:
    if situation == TERMINAL:
        return bool(step.next_actions == 0)
    if situation == FIRST_VISIT:
        return old == 0
    if situation == SELF_LOOP:
        return step.state == step.next_state
    if situation == NEGATIVE_ROW:
        return future < 0
    if situation == NEGATIVE_REWARD:
        return step.reward < 0
    return situation == LOWER_TARGET and step.reward + gamma * future < old
