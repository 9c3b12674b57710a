"""The update rule as data, so that one formula serves the right rule and every wrong one."""

import math
from typing import NamedTuple

from reference.jit import inlined
from reference.run import WHOLE_ROW, best_value, has
from reference.worlds import Table

AS_GIVEN = math.nan
BEST, MEAN, WORST = range(3)


class Rule(NamedTuple):
    """`keep * old + alpha * (reward + gamma * future - subtract * old)`, and where each is from."""

    # The accepted variants differ in these three alone.
    clips_alpha: bool = False
    whole_row: bool = False
    reads_terminal_row: bool = False

    gamma: float = AS_GIVEN
    alpha: float = AS_GIVEN
    keep: float = 1.0
    subtract: float = 1.0
    future: int = BEST
    looks_at_current_state: bool = False
    uses_current_actions: bool = False
    floor: float = -math.inf
    truncates: bool = False
    stores: bool = True


ACCEPTED = [
    Rule(clips, whole_row, terminal_row)
    for whole_row, terminal_row in ((False, False), (True, False), (True, True))
    for clips in (False, True)
]


class Step(NamedTuple):
    """One call of `update`. The sets of actions are bits."""

    state: int
    actions: int
    action: int
    reward: float
    next_state: int
    next_actions: int
    gamma: float
    alpha: float


@inlined
def future_value(rule: Rule, table: Table, step: Step) -> float:
    if not (step.next_actions or rule.reads_terminal_row):
        return 0.0
    state = step.state if rule.looks_at_current_state else step.next_state
    actions = step.actions if rule.uses_current_actions else step.next_actions
    actions = WHOLE_ROW if rule.whole_row else actions
    if rule.future == BEST:
        return max(best_value(table, state, actions), rule.floor)
    total, count, worst = 0.0, 0, math.inf
    for action in range(table.shape[1]):
        if has(actions, action):
            total, count = total + table[state, action], count + 1
            worst = min(worst, table[state, action])
    return total / count if rule.future == MEAN else worst


@inlined
def new_value(rule: Rule, table: Table, step: Step) -> float:
    """What `rule` makes of the step's entry, before any truncation."""
    old = float(table[step.state, step.action])
    if not rule.stores:
        return old
    alpha = min(step.alpha, 1.0) if rule.clips_alpha else step.alpha
    alpha = alpha if math.isnan(rule.alpha) else rule.alpha
    gamma = step.gamma if math.isnan(rule.gamma) else rule.gamma
    target = step.reward + gamma * future_value(rule, table, step)
    return rule.keep * old + alpha * (target - rule.subtract * old)
