"""The known wrong update rules. To add one, add an entry."""

from dataclasses import dataclass
from typing import Any, Literal

from grader.checks.rules import MEAN, WORST
from grader.report.models import FindingCode


@dataclass(frozen=True)
class Mistake:
    code: FindingCode
    change: dict[str, Any]  # to the fields of a Rule
    cost: float  # the most that it costs, as a share of the check
    what: str  # may use {rule}
    hint: str
    fitted: Literal["alpha", "gamma"] | None = None  # a field whose value is read off the steps


_WEIGH_THE_OLD_VALUE = (
    "An update moves the old value part of the way toward the target. Work out by hand what "
    "yours does when the old value already equals the target."
)
_LOOK_AHEAD = "Which state's values say how good the future is, once the move has been made?"
_ASSUME_THE_BEST = "Q-learning values the next state as if the agent would act at its best there."

# Where two entries explain the same steps, the earlier is named.
MISTAKES = [
    Mistake(
        "update-not-stored",
        {"stores": False},
        1.0,
        "update leaves the table as it was.",
        "A number read from the table is a copy. Where does the new value end up?",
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
        "update discounts by {rule.gamma:g}, whatever gamma the agent was given.",
        "GAMMA is only your Task 2 choice. Each agent is told its own gamma when it is made.",
        fitted="gamma",
    ),
    Mistake(
        "fixed-alpha",
        {},
        0.4,
        "update learns at the rate {rule.alpha:g}, whatever alpha it is given.",
        "The learning rate changes from step to step. Look at update's last parameter.",
        fitted="alpha",
    ),
    Mistake(
        "missing-old-value",
        {"subtract": 0.0},
        0.6,
        "update adds a share of the target without taking away a share of the old value.",
        _WEIGH_THE_OLD_VALUE,
    ),
    Mistake(
        "missing-old-value",
        {"keep": 0.0},
        0.6,
        "update stores the correction in place of the old value, instead of adding it.",
        _WEIGH_THE_OLD_VALUE,
    ),
    Mistake(
        "missing-old-value",
        {"keep": 0.0, "subtract": 0.0},
        0.6,
        "update replaces the old value with a share of the target.",
        _WEIGH_THE_OLD_VALUE,
    ),
    *(
        Mistake(
            "max-of-current-state",
            {"looks_at_current_state": True, "uses_current_actions": current_actions},
            0.5,
            "The target uses the best value of the state that was left, not of the next one.",
            _LOOK_AHEAD,
        )
        for current_actions in (False, True)
    ),
    Mistake(
        "mean-instead-of-max",
        {"future": MEAN},
        0.4,
        "The target uses the average of the next state's values.",
        _ASSUME_THE_BEST,
    ),
    Mistake(
        "wrong-update",
        {"future": WORST},
        0.5,
        "The target uses the smallest of the next state's values.",
        _ASSUME_THE_BEST,
    ),
    Mistake(
        "max-floored-at-zero",
        {"floor": 0.0},
        0.2,
        "Where all of the next state's values are negative, the target uses 0 instead.",
        "What does your search for the largest value start from, and can every value beat it?",
    ),
    Mistake(
        "integer-table",
        {"truncates": True},
        0.3,
        "The table holds whole numbers, so each new value loses its fraction.",
        "An array takes its type from what it is first filled with. Look at the table's dtype.",
    ),
]
