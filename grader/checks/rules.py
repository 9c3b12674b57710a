"""The update rule as data, so that one function computes the right rule and every wrong one."""

import math
from typing import NamedTuple

import numpy as np

from grader.algorithms import Algorithm
from grader.settings.interface import Interface
from reference.actions import WHOLE_ROW, has, size
from reference.algorithms import Future, Variant
from reference.jit import inlined
from reference.loop import Step
from reference.mdp import Floats, Table

AS_GIVEN, EPSILON = math.nan, -1.0  # what a rule may use for a rate, besides a number
# Ten times the handout's example of a small start, so that a normal draw of that size passes too.
SMALL_TERMINAL_VALUE = 0.1
# The situations in which a formula may have an exception.
NO_SITUATION = 0
TERMINAL, FIRST_VISIT, SELF_LOOP, NEGATIVE_ROW, NEGATIVE_REWARD, LOWER_TARGET = range(1, 7)
NO_TERMS = np.zeros((0, 7))
ACCEPTED_FIELDS = 7  # accepted rules differ only in so many of a Rule's first fields


class Rule(NamedTuple):
    """`keep * old + alpha * (reward + gamma * future - subtract * old)`, and where each is from."""

    target: Future
    variant: Variant
    clips_alpha: bool = False
    terminal_value_up_to: float = 0.0  # a terminal state's own row counts, up to this size
    skips_self_loops: bool = False
    given_final_reward: float = math.nan  # at the end of an episode, this reward is replaced
    learned_final_reward: float = math.nan  # by this one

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
    # A fitted formula, in place of the one above. A row is a term: 1 if it holds in the situation
    # and 0 if elsewhere, its factor, and the powers of old, reward, future, alpha and gamma.
    terms: Floats = NO_TERMS

    @property
    def has_mistake(self) -> bool:
        return self[ACCEPTED_FIELDS:-1] != NO_MISTAKE or len(self.terms) > 0


NO_MISTAKE = tuple(Rule._field_defaults[name] for name in Rule._fields[ACCEPTED_FIELDS:-1])


def accepted_rules(algorithm: Algorithm, interface: Interface) -> list[Rule]:
    """Return every rule that counts as correct, the plainest first."""
    limit = SMALL_TERMINAL_VALUE if interface.told_of_end else math.inf
    final = interface.final_reward
    replaced = (final.given, final.learned) if final else (math.nan, math.nan)
    return [
        Rule(algorithm.target, variant, clips_alpha, terminal_limit, skips, *replaced)
        for skips in ((False,) if interface.updates_in_same_state else (True, False))
        # With no next action to read, a terminal row cannot be a next-state value.
        for terminal_limit in ((0.0,) if algorithm.target.looks_ahead else (0.0, limit))
        for variant in algorithm.variants
        for clips_alpha in (False, True)
    ]


@inlined
def next_value(rule: Rule, table: Table, step: Step, current_actions: int) -> float:
    """Return the next-state value as `rule` reads it. Sets of actions are bits."""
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
    """Return the value that `rule` gives the step's entry, before any truncation."""
    old = float(table[step.state, step.action])
    if not rule.stores or (rule.skips_self_loops and step.state == step.next_state):
        return old
    is_replaced = step.next_actions == 0 and step.reward == rule.given_final_reward
    reward = rule.learned_final_reward if is_replaced else step.reward
    alpha = min(step.alpha, 1.0) if rule.clips_alpha else step.alpha
    alpha = alpha if math.isnan(rule.alpha) else rule.alpha
    gamma = gamma if math.isnan(rule.gamma) else rule.gamma
    gamma = step.epsilon if gamma == EPSILON else gamma
    future = next_value(rule, table, step, current_actions)
    if len(rule.terms) == 0:
        return rule.keep * old + alpha * (reward + gamma * future - rule.subtract * old)
    is_there = is_in_situation(rule.situation, step, old, future, gamma)
    variables, total = (old, reward, future, alpha, gamma), 0.0
    for term in range(len(rule.terms)):
        if rule.terms[term, 0] == is_there:
            product = rule.terms[term, 1]
            for index in range(len(variables)):
                for _ in range(int(rule.terms[term, 2 + index])):
                    product *= variables[index]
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


MAX, MIN, MEAN, SUM, MAX_OF_TRIED, ARGMAX, ARGMIN, SAME_ACTION, FIRST, LAST = range(10)
BEST_OF_LAST_STATE, COLUMN_MAX, TABLE_MAX = range(10, 13)
REDUCTIONS = {
    MAX: "the highest value in {state}",
    MIN: "the lowest value in {state}",
    MEAN: "the average of the values in {state}",
    SUM: "the sum of the values in {state}",
    MAX_OF_TRIED: "the highest value in {state}, leaving out untried actions, which are worth 0",
    ARGMAX: "the position of the highest value in {state}, not the value itself",
    ARGMIN: "the position of the lowest value in {state}",
    SAME_ACTION: "the value in {state} of the action that was just taken",
    FIRST: "the value of the first action in {state}",
    LAST: "the value of the last action in {state}",
    BEST_OF_LAST_STATE: "the value in {state} of the action that is best in the state left",
    COLUMN_MAX: "the highest value that this action has in any state",
    TABLE_MAX: "the highest value in the whole table",
}


class Reduction(NamedTuple):
    """A wrong next-state value: one number out of a row, or out of more of the table."""

    kind: int

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        kind, row = self.kind, q[step.next_state]
        if kind == SAME_ACTION:
            return float(row[step.action])
        if kind == BEST_OF_LAST_STATE:
            chosen = 0
            for action in range(len(row)):
                chosen = action if q[step.state, action] > q[step.state, chosen] else chosen
            return float(row[chosen])
        if kind >= COLUMN_MAX:
            highest = -math.inf
            for state in range(q.shape[0]):
                for action in range(q.shape[1]):
                    if kind == TABLE_MAX or action == step.action:
                        highest = max(highest, q[state, action])
            return highest
        actions = WHOLE_ROW if variant.whole_row_max else step.next_actions
        sign = -1.0 if kind == MIN or kind == ARGMIN else 1.0  # noqa: SIM109  (Numba)
        total, best, last, position, count = 0.0, 0.0, 0.0, 0, 0
        for action in range(len(row)):
            if has(actions, action) and (kind != MAX_OF_TRIED or row[action] != 0):
                if count == 0 or (kind != FIRST and sign * row[action] > sign * best):
                    best, position = row[action], count
                total, last, count = total + row[action], row[action], count + 1
        if kind == MEAN:
            return total / size(actions, len(row))
        if kind == SUM:
            return total
        if kind == ARGMAX or kind == ARGMIN:  # noqa: SIM109
            return float(position)
        return last if kind == LAST else best
