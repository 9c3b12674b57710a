"""The table of wrong updates: each one's code, cost, message and hint.

Each algorithm's file adds the mistakes that only it can have. Messages call the student's functions
`act` and `update`, in backquotes.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader import algorithms
from grader.algorithms import Algorithm, Fit, Mistake
from grader.checks import rules
from grader.checks.capabilities import Capabilities
from grader.checks.formulas import FUTURE, OLD, REWARD, Formula, Polynomial, written
from grader.checks.rules import Rule
from grader.checks.transitions import Transitions
from grader.findings import Finding, FindingCode
from reference.mdp import Mask

LEAST_COST = 1 / 6  # of a rule that is right except in one situation
COST_OF_A_FORMULA, COST_PER_VARIABLE = 0.2, 0.2

_OLD_VALUE = (
    "An update moves the old value part of the way toward the target. Work out by hand what "
    "yours does when the old value already equals the target."
)
_BY_HAND = (
    "Follow your code with the numbers of the example. Check the brackets, and which value stands "
    "for the next state."
)
_BY_THE_ROW = (
    "An untried action counts as 0, and so does a terminal state. Follow the code that finds this "
    "value, with the numbers of the example."
)
_AT_THE_END = (
    "An episode's last step gets exactly one update, like any other. Its target is the reward "
    "alone, since a terminal state is worth 0."
)
_SAME_RULE = "The same rule holds there too. Look at each condition in your update."
_BY_VARIABLE = {
    OLD: "Look at `old`: if it already equals the target, the update should change nothing.",
    REWARD: "Look at `reward`: the learning rate scales it, and nothing else does.",
    FUTURE: "Look at `future`: it is added, and scaled once by each rate that the homework has.",
}
_SITUATIONS = {
    rules.TERMINAL: "the move ends the episode",
    rules.FIRST_VISIT: "an entry is still 0, as at its first update",
    rules.SELF_LOOP: "the move stays in the same state",
    rules.NEGATIVE_ROW: "all of the next state's values are negative",
    rules.NEGATIVE_REWARD: "the reward is negative",
    rules.LOWER_TARGET: "the right rule would lower the value",
}

# Mistakes that change the rule, and so give every update exactly.

NOT_STORED = Mistake(
    "update-not-stored",
    {"stores": False},
    1.0,
    "After `update`, the table gives the same values as before.",
    "Either the new value is never stored, or it is not found again. A number read from the table "
    "is a copy, and the table must be read with the same key that it is written with.",
)
FIXED_ALPHA = Mistake(
    "fixed-alpha",
    {},
    0.4,
    "`update` learns at the rate {alpha:g}, whatever alpha it is given.",
    "Where does the learning rate in your formula come from? Use the one that you are given.",
    fitted="alpha",
)
_OF_THE_FORMULA = [
    NOT_STORED,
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
        "`update` discounts by {gamma:g}, whatever discount is asked for.",
        "Where does the discount in your formula come from? Use the one that you are given.",
        fitted="gamma",
    ),
    FIXED_ALPHA,
    *(
        Mistake("missing-old-value", change, 0.6, f"`update` {what}.", _OLD_VALUE)
        for change, what in (
            ({"subtract": 0.0}, "adds a share of the target, and never subtracts the old value"),
            ({"keep": 0.0}, "stores the correction in place of the old value, without adding it"),
            ({"keep": 0.0, "subtract": 0.0}, "replaces the old value with a share of the target"),
        )
    ),
    *(
        Mistake(
            "max-of-current-state",
            {"looks_at_current_state": True, "uses_current_actions": current_actions, **at_the_end},
            0.5,
            "The target reads the values of the state that was left, not those of the next state.",
            "Which state's values say what can still be earned, once the move has been made?",
        )
        for at_the_end in ({}, {"terminal_value_up_to": math.inf})
        for current_actions in (False, True)
    ),
]
_OF_THE_TABLE = [
    Mistake(
        "integer-table",
        {"truncates": True},
        0.3,
        "The table holds whole numbers, so each new value loses its fraction.",
        "An array takes its type from what it is first filled with. Look at the table's dtype.",
        source="table",
    ),
    Mistake(
        "terminal-has-future",
        {"terminal_value_up_to": math.inf},
        0.1,
        "Where a move ends the episode, the target still adds a value from that state's row.",
        "Nothing follows a terminal state, and its row keeps its starting values. What are yours?",
    ),
]
_DISCOUNTS_BY_EPSILON = Mistake(
    "wrong-update",
    {"gamma": rules.EPSILON},
    0.3,
    "The next state's value is discounted by epsilon, the chance of exploring.",
    "Which of your parameters says how much a later reward is worth?",
)


def finding_of(mistake: Mistake, **details: Any) -> Finding:
    usual = {"code": mistake.code, "message": mistake.message, "hint": mistake.hint}
    return Finding(check="update", **usual | details)


def known_mistakes(algorithm: Algorithm, can: Capabilities) -> list[Mistake]:
    """Return the named changes to the rule. If two explain the same steps, the earlier counts."""
    known = [*_OF_THE_FORMULA, *_other_algorithms(algorithm, can), *algorithm.mistakes]
    known += _OF_THE_TABLE
    if not can.chooses_epsilon:  # an epsilon that is free to fall would fit other mistakes too
        known.append(_DISCOUNTS_BY_EPSILON)
    if final := can.declared.final_reward:
        what = f"A reward of {final.given:g} that ends the episode is not replaced."
        hint = f"This homework asks for that step to be learned with a reward of {final.learned:g}."
        change = {"given_final_reward": math.nan}
        known.append(Mistake("wrong-update", change, LEAST_COST, what, hint, source="final reward"))
    return known


def wrong_algorithm(found: Algorithm, wanted: Algorithm, **change: object) -> Mistake:
    return Mistake(
        "wrong-algorithm",
        change,
        0.5,
        f"`update` is {found.title}'s, but {wanted.title} was asked for.",
        f"The two differ in the next state's value. {_rule_of(found)} {_rule_of(wanted)}",
    )


def _other_algorithms(wanted: Algorithm, can: Capabilities) -> Iterator[Mistake]:
    """Yield the algorithms whose rule can be followed with what the student's code is told."""
    knows_next_action = can.owns_loop or wanted.target.looks_ahead
    # Q-learning comes before Expected SARSA, which is the same rule at an epsilon of 0.
    for other in sorted(
        map(algorithms.named, algorithms.names()), key=lambda a: a.target.on_policy
    ):
        if other is not wanted and (knows_next_action or not other.target.looks_ahead):
            for variant in other.variants:
                whole_row = "next_actions" not in wanted.parameters
                change = {"target": other.target, "variant": variant, "whole_row": whole_row}
                yield wrong_algorithm(other, wanted, **change)


def of_formula(formula: Formula, right: Polynomial, algorithm: Algorithm) -> Mistake | None:
    """Name and price a fitted formula by how it differs from the right one, if it does."""
    wrong, where = formula.wrong_variables(right), _SITUATIONS.get(formula.situation)
    exception, change = written(formula.exception or {}), formula.rule._asdict()
    if not wrong:
        what = f"The update is right, except where {where}. There it computes `{exception}`."
        hint = _AT_THE_END if formula.situation == rules.TERMINAL else _SAME_RULE
        return Mistake("wrong-update", change, LEAST_COST, what, hint) if where else None
    code: FindingCode = "wrong-update"
    what = f"`update` does not follow the {algorithm.title} rule."
    hints = [_BY_VARIABLE.get(variable, _BY_HAND) for variable in wrong]
    if formula.wrong_next_value and FUTURE in wrong:
        code = algorithm.wrong_next_value if formula.usual == right else code
        what = f"As the next state's value, `update` uses {formula.wrong_next_value}."
        hints[-1] = _rule_of(algorithm)
    elif FUTURE in wrong and not any(powers[FUTURE] for powers in formula.usual):
        what = "The next state's value has no effect: it is left out, or always comes out as 0."
    if where:
        what += f" Where {where}, it has a formula of its own: `{exception}`."
    cost = COST_OF_A_FORMULA + COST_PER_VARIABLE * len(wrong)
    return Mistake(code, change, cost, what, " ".join(hints))


def _rule_of(algorithm: Algorithm) -> str:
    return f"{algorithm.title} uses {algorithm.future}."


# Mistakes that account for some updates without giving their values.


def _every_step(updates: Transitions, rule: Rule) -> Mask:
    return np.ones(len(updates.found), np.bool_)


def _inexact(
    code: FindingCode,
    cost: float,
    what: str,
    hint: str,
    covers: Callable[[Transitions, Rule], Any] = _every_step,
    fit: Fit = Fit.NAMED,
    source: str = "value",
) -> Mistake:
    return Mistake(code, {}, cost, what, hint, fit=fit, covers=covers, source=source)


FORGETS_FIRST_ACTION, FORGETS_FIRST_STATE = (
    _inexact(
        "action-not-remembered",
        0.2,
        f"An episode's first update goes to the wrong entry, because {why}.",
        hint,
        lambda updates, _: updates.is_first,
        Fit.CHECKED,
        source,
    )
    for why, hint, source in (
        (
            "the action of its first move is not remembered",
            "Compare what you store when you choose a later move with what you store at the first.",
            "first choice",
        ),
        (
            "the state in which the episode starts is not remembered",
            "Each episode starts in a new state. Where does your code store it?",
            "reset",
        ),
    )
)
TABLE_MADE_ANEW = _inexact(
    "wrong-entry",
    0.5,
    "The table is {how} in every episode, so all that was learned is lost.",
    "Make the table once, before the loop over the episodes.",
    lambda updates, _: updates.is_first | updates.is_last,
    source="other entry",
)
STATE_NOT_ADVANCED = _inexact(
    "state-not-advanced",
    0.6,
    "Every update goes to the row of the state in which its episode began.",
    "After a step, the next state becomes the current one. Where does that happen?",
    source="other entry",
)
WRONG_ENTRY = _inexact(
    "wrong-entry",
    0.6,
    "`update` writes to the wrong entry: {which}.",
    "The entry to update is that of the state which was left and the action which was taken there. "
    "In code, both count from 0.",
    source="other entry",
)
SHARED_ROWS = _inexact(
    "wrong-entry",
    0.5,
    "An update changes that action's value in other states too, as if they shared one row.",
    "A table made as [row] * n, or with dict.fromkeys, holds the very same row n times.",
    source="table",
)
# An infinity spreads, and hides whether the rest is right unless enough finite updates remain.
STORES_INFINITY, STORES_INFINITY_THROUGHOUT = (
    _inexact(
        "wrong-update",
        cost,
        "`update` stores {value:g}, which then spreads to each value that depends on it.",
        "A search for the best value may start from -inf and find nothing. A terminal state is "
        "worth 0, and so is an action that has not been tried.",
        covers,
    )
    for cost, covers in ((0.5, lambda updates, _: ~np.isfinite(updates.found)), (1.0, _every_step))
)
CHANGES_OTHER_ENTRIES = [
    _inexact(
        "wrong-update",
        cost,
        "A step changes entries other than the one being updated.",
        "Each step updates one entry: that of the state which it left and the action which it "
        "took. Print the indices that you write to. q[state] alone is a whole row.",
        covers,
        Fit.UNKNOWN,
        "other entry",
    )
    for cost, covers in ((0.5, Transitions.value_fits), (1.0, _every_step))
]
SKIPS_SOME = _inexact(
    "wrong-update",
    0.4,
    "After some moves, `update` leaves the table unchanged. Its other updates are right.",
    "Every move is learned from, whether it explored or not. Check what the update is nested in.",
    lambda updates, _: updates.found == updates.old,
    Fit.CHECKED,
    "skipped",
)
IN_ONE_SITUATION = [
    _inexact("wrong-update", LEAST_COST, f"The update is right, except where {where}.", hint, holds)
    for where, hint, holds in (
        (_SITUATIONS[rules.TERMINAL], _AT_THE_END, lambda u, _: u.next_actions == 0),
        ("the move is an episode's first", "What is set up at a reset?", lambda u, _: u.is_first),
        ("alpha is above 1", "Use it as it is, or clip it to 1.", lambda u, _: u.alpha > 1),
        ("alpha is very small", _SAME_RULE, lambda u, _: u.alpha < 0.01),
        (_SITUATIONS[rules.SELF_LOOP], _SAME_RULE, lambda u, _: u.state == u.next_state),
    )
]


def reads_another_action(algorithm: Algorithm, by_epsilon: bool) -> Mistake:
    """Return the mistake of reading another next action. `by_epsilon` says that it explores."""
    code, cost, source = algorithm.wrong_next_value, 0.5, "value"
    hint = f"{_rule_of(algorithm)} {_BY_THE_ROW}"
    what = "The target uses one of the next state's values, but not always the one that it should."
    if algorithm.target.looks_ahead:
        code, cost, source = "wrong-next-action", 0.3, "next action"
        hint = f"{_rule_of(algorithm)} Choose that action once, and keep it for the next step."
        what = "The target reads the value of one next action, and then another one is played."
    elif by_epsilon:
        what = "As in SARSA, the target follows the exploring policy: `update` picks a next action."
    return _inexact(code, cost, what, hint, Transitions.fits_some_next_action, Fit.CHECKED, source)


def wrong_next_state_value(algorithm: Algorithm) -> Mistake:
    what = "The formula is right, but the value that it gets for the next state is often wrong."
    hint = f"{_rule_of(algorithm)} {_BY_THE_ROW}"
    return _inexact(algorithm.wrong_next_value, 0.5, what, hint)


def unexplained(algorithm: Algorithm) -> Mistake:
    what = f"`update` does not follow the {algorithm.title} rule."
    return _inexact("wrong-update", 1.0, what, _BY_HAND, fit=Fit.UNKNOWN)


# Mistakes in a student's own training loop. They cost their share whatever the updates do.

STEPS_PAST_THE_END, TOO_FEW_EPISODES, LEAVES_EPISODES = (
    Mistake("wrong-loop", {}, 0.2, what, hint, source=source)
    for what, hint, source in (
        (
            "`update` goes on calling env.step after it was told that the episode had ended.",
            "What does your loop do with the flags that step returns, and where is reset called?",
            "missing exit",
        ),
        (
            "`update` was asked for {asked} episodes, and played {played}.",
            "Check the outer loop's range, and the indentation of each break and return.",
            "exit",
        ),
        (
            "`update` left {left} of {played} episodes before they had ended.",
            "Check the condition and the indentation of the line that leaves the inner loop.",
            "early exit",
        ),
    )
)
