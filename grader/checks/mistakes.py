"""The wrong update rules that any algorithm can have. Each algorithm's file adds its own."""

import math
from collections.abc import Iterator

from grader import algorithms
from grader.algorithms import Algorithm, Mistake
from grader.checks.rules import EPSILON

WRONG_ALGORITHM_COST = 0.5

_WEIGH_THE_OLD_VALUE = (
    "An update moves the old value part of the way toward the target. Work out by hand what "
    "yours does when the old value already equals the target."
)

_OF_THE_FORMULA = [
    Mistake(
        "update-not-stored",
        {"stores": False},
        1.0,
        "`update` leaves the table as it was.",
        "A number read from the table is a copy. Where does the new value end up? And is the "
        "reward added to it?",
    ),
    Mistake(
        "no-discount",
        {"gamma": 1.0},
        0.4,
        "The next state's value is not discounted.",
        "A reward one move later is worth less than the same reward now. Where is gamma used?",
    ),
    Mistake(
        "fixed-gamma",
        {},
        0.3,
        "`update` discounts by {rule.gamma:g}, whatever discount is asked for.",
        "Where does the discount in your formula come from? Each run says which one it wants.",
        fitted="gamma",
    ),
    Mistake(
        "fixed-alpha",
        {},
        0.4,
        "`update` learns at the rate {rule.alpha:g}, whatever alpha it is given.",
        "Where does the learning rate in your formula come from? It is not always the same.",
        fitted="alpha",
    ),
    Mistake(
        "missing-old-value",
        {"subtract": 0.0},
        0.6,
        "`update` adds a share of the target without taking away a share of the old value.",
        _WEIGH_THE_OLD_VALUE,
    ),
    Mistake(
        "missing-old-value",
        {"keep": 0.0},
        0.6,
        "`update` stores the correction in place of the old value, instead of adding it.",
        _WEIGH_THE_OLD_VALUE,
    ),
    Mistake(
        "missing-old-value",
        {"keep": 0.0, "subtract": 0.0},
        0.6,
        "`update` replaces the old value with a share of the target.",
        _WEIGH_THE_OLD_VALUE,
    ),
    *(
        Mistake(
            "max-of-current-state",
            {"looks_at_current_state": True, "uses_current_actions": current_actions, **at_the_end},
            0.5,
            "The target takes its future from the state that was left, not from the next one.",
            "Which state's values say how good the future is, once the move has been made?",
        )
        for at_the_end in ({}, {"terminal_value_up_to": math.inf})
        for current_actions in (False, True)
    ),
]
_DISCOUNTS_BY_EPSILON = Mistake(
    "wrong-update",
    {"gamma": EPSILON},
    0.3,
    "The next state's value is discounted by epsilon, the chance of exploring.",
    "Which of your parameters says how much a later reward is worth?",
)
_OF_THE_TABLE = [
    Mistake(
        "integer-table",
        {"truncates": True},
        0.3,
        "The table holds whole numbers, so each new value loses its fraction.",
        "An array takes its type from what it is first filled with. Look at the table's dtype.",
    ),
    Mistake(
        "terminal-has-future",
        {"terminal_value_up_to": math.inf},
        0.1,
        "Where a move ends the episode, the target still adds a value from that state's row.",
        "Nothing follows a terminal state, and its row keeps its starting values. What are yours?",
    ),
]


def mistakes_of(algorithm: Algorithm, drives: bool, own_epsilon: bool) -> list[Mistake]:
    """Where two of them explain the same steps, the earlier is named."""
    # An epsilon that is free to fall would make that mistake fit others' steps too.
    by_epsilon = [] if own_epsilon else [_DISCOUNTS_BY_EPSILON]
    others = _other_algorithms(algorithm, drives)
    return [*_OF_THE_FORMULA, *others, *algorithm.mistakes, *_OF_THE_TABLE, *by_epsilon]


def wrong_algorithm(found: Algorithm, wanted: Algorithm, **change: object) -> Mistake:
    return Mistake(
        "wrong-algorithm",
        change,
        WRONG_ALGORITHM_COST,
        f"`update` is {found.title}'s, but {wanted.title} was asked for.",
        f"The target of {found.title} discounts {found.future}. "
        f"That of {wanted.title} discounts {wanted.future}.",
    )


def _other_algorithms(wanted: Algorithm, drives: bool) -> Iterator[Mistake]:
    """Those whose rule can be followed with what an agent is told. One that drives knows all."""
    knows_next_action = drives or wanted.target.looks_ahead
    # Q-learning comes before Expected SARSA, which it is too at an epsilon of 0.
    for other in sorted(
        map(algorithms.named, algorithms.names()), key=lambda a: a.target.on_policy
    ):
        if other is not wanted and (knows_next_action or not other.target.looks_ahead):
            for variant in other.variants:
                whole_row = "next_actions" not in wanted.parameters
                change = {"target": other.target, "variant": variant, "whole_row": whole_row}
                yield wrong_algorithm(other, wanted, **change)
