"""Q-learning: the next state is worth as much as its best action."""

import math
from typing import NamedTuple

from grader.algorithms import Algorithm, Mistake
from reference.actions import WHOLE_ROW, has, mean_value
from reference.algorithms import Q_LEARNING, Variant
from reference.loop import Step
from reference.mdp import Table


class NotTheBest(NamedTuple):
    """Takes the mean of the next state's values, or else the smallest."""

    takes_mean: bool

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        actions = WHOLE_ROW if variant.whole_row_max else step.next_actions
        if self.takes_mean:
            return mean_value(q, step.next_state, actions)
        worst = math.inf
        for action in range(q.shape[1]):
            if has(actions, action):
                worst = min(worst, q[step.next_state, action])
        return worst


_ASSUME_THE_BEST = "Q-learning values the next state as if the agent would act at its best there."

ALGORITHM = Algorithm(
    title="Q-learning",
    parameters=("state", "action", "reward", "next_state", "next_actions", "alpha"),
    target=Q_LEARNING,
    variants=(Variant(), Variant(whole_row_max=True)),
    future="the highest value in the next state",
    explanation=(
        "At a terminal state `next_actions` is empty, and the highest value counts as 0. "
        "Elsewhere you may take it over `next_actions`, or over the whole row."
    ),
    mistakes=(
        Mistake(
            "mean-instead-of-max",
            {"target": NotTheBest(takes_mean=True)},
            0.4,
            "The target uses the average of the next state's values.",
            _ASSUME_THE_BEST,
        ),
        Mistake(
            "wrong-update",
            # With a floor it would be 0 nearly always, which has a plainer explanation.
            {"target": NotTheBest(takes_mean=False), "floor": -math.inf},
            0.5,
            "The target uses the smallest of the next state's values.",
            _ASSUME_THE_BEST,
        ),
        Mistake(
            "max-floored-at-zero",
            {"floor": 0.0},
            0.2,
            "Where all of the next state's values are negative, 0 is taken as the best one.",
            "What does your search for the largest value start from, and can every value beat it? "
            "Only a state with no actions is worth 0 by default.",
        ),
    ),
)
