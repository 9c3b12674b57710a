"""Updates that land on another entry than the move's own."""

from collections.abc import Iterator

import numpy as np

from grader.algorithms import Mistake
from grader.checks.transitions import MOSTLY, Transitions
from reference.mdp import Ints, Mask

_WHICH_INDEX = (
    "Print the state and the action that you index the table with, beside the move's own."
)
SHARED_ROWS = Mistake(
    "wrong-entry",
    {},
    0.5,
    "An update changes that action's value in other states too, as if they shared one row.",
    "A table made as [row] * n, or with dict.fromkeys, holds the very same row n times.",
)


def shares_rows(updates: Transitions) -> bool:
    """Whether most updates change the same action's value in other states too."""
    row, column = np.divmod(updates.stray, updates.rows.shape[2])
    is_echo = (updates.stray >= 0) & (row != updates.state) & (column == updates.action)
    return bool(is_echo.mean() > 0.5)


def forgets_first_moves(updates: Transitions) -> Mistake | None:
    """Where only episodes' first updates change another entry, and do so in place of their own."""
    strays = updates.stray >= 0
    moved = strays & (updates.found == updates.old)
    if moved.sum() <= strays.sum() / 2 or not updates.is_first[strays].all():
        return None
    is_own_row = updates.stray[moved] // updates.rows.shape[2] == updates.state[moved]
    forgotten = "action of its first move is" if is_own_row.all() else "first state and action are"
    what = f"An episode's first update goes to the wrong entry: the {forgotten} not remembered."
    hint = "Compare what you store when you choose a later move with what you store at the first."
    return Mistake("action-not-remembered", {}, 0.2, what, hint)


def misplaced(updates: Transitions, wrong: Mask, n_states: int) -> Mistake | None:
    """`wrong` marks the updates that the right rule does not give."""
    moved = wrong & (updates.stray >= 0) & (updates.found == updates.old)
    if moved.sum() < 0.3 * wrong.sum():
        return None
    row, column = np.divmod(updates.stray[moved], updates.rows.shape[2])
    if (row == updates.first_state[moved]).mean() > MOSTLY:
        what = "Every update goes to the row of the state in which its episode began."
        hint = "After a step, the next state becomes the current one. Where does that happen?"
        return Mistake("state-not-advanced", {}, 0.6, what, hint)
    for words, rows, columns in _entries(updates, n_states):
        if ((row == rows[moved]) & (column == columns[moved])).mean() > MOSTLY:
            what = f"`update` writes to the wrong entry: {words}."
            off_by_one = "States and actions reach your code counted from 0, so they index q as is."
            hint = off_by_one if "off by one" in words else _WHICH_INDEX
            return Mistake("wrong-entry", {}, 0.6, what, hint)
    return None


def _entries(updates: Transitions, n_states: int) -> Iterator[tuple[str, Ints, Ints]]:
    state, action, n_actions = updates.state, updates.action, updates.rows.shape[2]
    for sign in (1, -1):
        shifted_state, shifted_action = (state + sign) % n_states, (action + sign) % n_actions
        yield "its state is off by one", shifted_state, action
        yield "its action is off by one", state, shifted_action
        yield "its state and action are off by one", shifted_state, shifted_action
    yield "its state and action are swapped", action, state
    best, next_best = np.nan_to_num(updates.rows[:, :2]).argmax(axis=2).T
    rows = {"this": state, "the next": updates.next_state, "the previous": np.roll(state, 1)}
    columns = {
        "this move's action": action,
        "the next action": np.roll(action, -1),
        "the previous action": np.roll(action, 1),
        "this state's best action": best,
        "the next state's best action": next_best,
    } | {f"action {fixed}": np.full(len(action), fixed) for fixed in range(n_actions)}
    for which, row in rows.items():
        for name, column in columns.items():
            yield f"that of {which} state and {name}", row, column
