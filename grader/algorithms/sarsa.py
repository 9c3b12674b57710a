"""SARSA: the next state is worth as much as the action that was chosen there."""

from typing import NamedTuple

from grader.algorithms import Algorithm, Mistake
from reference.algorithms import SARSA, Variant
from reference.loop import Step
from reference.mdp import Table


class AnotherAction(NamedTuple):
    """Reads the last action's value in the next state, or else takes action 0 for None."""

    repeats_action: bool

    def future(self, q: Table, step: Step, variant: Variant) -> float:
        if self.repeats_action:
            return float(q[step.next_state, step.action])
        return float(q[step.next_state, step.next_action]) if step.next_action else 0.0


ALGORITHM = Algorithm(
    title="SARSA",
    parameters=("state", "action", "reward", "next_state", "next_action", "alpha"),
    target=SARSA,
    variants=(Variant(),),
    future="the value, in the next state, of the action that is taken there",
    explanation=(
        "The grader has already called `act` in the next state, and `next_action` is what it "
        "returned. At a terminal state it is `None`, and its value counts as 0."
    ),
    mistakes=(
        Mistake(
            "wrong-next-action",
            {"target": AnotherAction(repeats_action=True)},
            0.4,
            "The target reads the next state's value for the action that was just taken.",
            "A SARSA update has two actions. Which of them belongs to the next state?",
        ),
        Mistake(
            "wrong-next-action",
            {"target": AnotherAction(repeats_action=False)},
            0.2,
            "Where next_action is 0, the next state counts as 0, as if the episode had ended.",
            "Python takes both None and 0 for false. Only one of them means a terminal state.",
        ),
    ),
)
