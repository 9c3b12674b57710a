"""Everything that a wrong update has been seen to take for the next state's worth."""

import math
from typing import NamedTuple

from reference.actions import WHOLE_ROW, has, size
from reference.algorithms import Variant
from reference.loop import Step
from reference.mdp import Table

MAX, MIN, MEAN, SUM, MAX_OF_TRIED, ARGMAX, ARGMIN, SAME_ACTION, FIRST, LAST = range(10)
BEST_OF_LAST_STATE, COLUMN_MAX, TABLE_MAX = range(10, 13)
IN_WORDS = {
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
    """One number out of the next state's row, or out of more of the table."""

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
