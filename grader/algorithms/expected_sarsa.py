"""Expected SARSA: the next state is worth what the epsilon-greedy choice there is on average."""

from typing import NamedTuple

from grader.algorithms import Algorithm, Mistake
from reference.actions import best_value, mean_value, size, with_value
from reference.algorithms import ALL_MOVES, EXPECTED_SARSA, OTHER_MOVES, WORSE_MOVES, Variant
from reference.loop import Step
from reference.mdp import Table

ALL_ALIKE, SWAPPED, BEST_LOSES_ITS_SHARE, EVERY_TIE_IS_BEST, NOT_DIVIDED = range(5)


class WrongChances(NamedTuple):
    """Weighs the next state's values by chances that are not the policy's."""

    slip: int

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        state, actions, epsilon = step.next_state, step.next_actions, step.epsilon
        best, mean = best_value(q, state, actions), mean_value(q, state, actions)
        if self.slip == ALL_ALIKE:
            return mean
        if self.slip == SWAPPED:
            return epsilon * best + (1 - epsilon) * mean
        if self.slip == BEST_LOSES_ITS_SHARE:
            return (1 - epsilon) * best + epsilon * (mean - best / size(actions, q.shape[1]))
        if self.slip == NOT_DIVIDED:
            return (1 - epsilon) * best + epsilon * mean * size(actions, q.shape[1])
        ties = size(with_value(q, state, actions, best), q.shape[1])
        return (1 - epsilon) * best * ties + epsilon * mean


_ADD_THEM_UP = (
    "Write down the chance that your code picks each action in the next state. Do they add up to 1?"
)
_FOLLOW_ACT = (
    "Weigh each value by the chance that your code would pick its action in the next state."
)

ALGORITHM = Algorithm(
    title="Expected SARSA",
    parameters=("state", "action", "reward", "next_state", "next_actions", "alpha", "epsilon"),
    target=EXPECTED_SARSA,
    variants=tuple(Variant(explores) for explores in (ALL_MOVES, OTHER_MOVES, WORSE_MOVES)),
    future="the next state's values, each weighed by the chance of choosing its action",
    explanation=(
        "Those are the chances of an epsilon-greedy choice among `next_actions`, in any accepted "
        "way of exploring. This `epsilon` is never above 1. At a terminal state `next_actions` is "
        "empty, and the sum counts as 0."
    ),
    wrong_next_value="wrong-expectation",
    mistakes=(
        Mistake(
            "wrong-expectation",
            {"target": WrongChances(ALL_ALIKE)},
            0.4,
            "The target weighs all of the next state's values alike, whatever epsilon is.",
            _FOLLOW_ACT,
        ),
        Mistake(
            "wrong-expectation",
            {"target": WrongChances(SWAPPED)},
            0.3,
            "The target gives the best action the weight epsilon, and shares out 1 - epsilon.",
            "Epsilon is the chance of exploring. What should the target be when it is 0?",
        ),
        Mistake(
            "wrong-expectation",
            {"target": WrongChances(BEST_LOSES_ITS_SHARE)},
            0.2,
            "The target leaves out the chance of picking the best action while exploring.",
            _ADD_THEM_UP,
        ),
        Mistake(
            "wrong-expectation",
            {"target": WrongChances(EVERY_TIE_IS_BEST)},
            0.2,
            "Where several actions tie for the best, each of them gets all of 1 - epsilon.",
            _ADD_THEM_UP,
        ),
        Mistake(
            "wrong-expectation",
            {"target": WrongChances(NOT_DIVIDED)},
            0.3,
            "Each action gets all of epsilon as its chance, so the chances add up to more than 1.",
            _ADD_THEM_UP,
        ),
        Mistake(
            "wrong-expectation",
            {"whole_row": True},
            0.2,
            "The target weighs in the values of illegal actions.",
            _FOLLOW_ACT,
        ),
        Mistake(
            "fixed-epsilon",
            {},
            0.3,
            "`update` weighs the next state by an epsilon of {epsilon:g}, whatever it is given.",
            "The chance of exploring changes as the run goes on. Where does this one come from?",
            fitted="epsilon",
        ),
    ),
)
