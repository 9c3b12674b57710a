"""The `update` check: does each step change the table as Q-learning does?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.checks.diagnosis import Diagnosis, closest_accepted, diagnose
from grader.checks.history import History
from grader.checks.replay import SMALL_START
from grader.checks.rules import Rule, Step, future_value
from grader.checks.updates import UNSEEN_START, Mask, Updates, late_starting_values, updates_of
from grader.report.models import Finding

ENOUGH_FIRST_UPDATES = 30
_COMPARE_BY_HAND = (
    "Work this step out by hand from the update rule, then follow your code with the same numbers. "
    "Check the brackets, and which value stands for the next state."
)


@dataclass(frozen=True)
class UpdateVerdict:
    share: float = 0.0  # of the check's points
    findings: list[Finding] = field(default_factory=list)
    rule: Rule | None = None  # what the agent's runs are replayed by, if that is known
    slack: float = 0.0  # how far starting values that replay cannot see may shift a table
    misplaced: bool = False  # the table's rows or columns are off by one
    rows_shared: bool = False  # most updates change other states' rows as well
    ignores_rewards: bool = False  # so whatever its table shows was not learned


def check_update(histories: Sequence[History], planned: int) -> UpdateVerdict:
    """Of the `planned` probes, those that are missing from `histories` earn nothing."""
    if not any(history.updated.any() for history in histories):
        return UpdateVerdict()
    updates = updates_of(histories)
    accepted = closest_accepted(updates)
    diagnosis = diagnose(updates, accepted)

    parts = planned + 1
    ran, passed = _parts_passed(histories, updates, accepted.explained)
    share = passed / parts
    if diagnosis.mistakes and not diagnosis.unexplained:
        # One slip can fail every probe, but its rule shows that all else is right.
        share = max(share, ran / parts - sum(mistake.cost for mistake in diagnosis.mistakes))
    if updates.value_fits(accepted.rule).all():  # the rule is right, and other entries suffer
        share = max(share, 0.5 * ran / parts)
    if accepted.unexplained:
        share = min(share, 1 - 1 / parts)

    findings = _name_mistakes(histories, updates, accepted, diagnosis)
    shift = _shift(updates, histories[0].first.shape)
    if diagnosis.unexplained:
        findings.append(_unexplained(histories, updates, accepted.rule, diagnosis, shift))
    rule = None if diagnosis.unexplained else _rule_for_long_runs(diagnosis.rule, histories)
    other_rows = (updates.stray >= 0) & (updates.stray // updates.rows.shape[2] != updates.state)
    return UpdateVerdict(
        share,
        findings,
        rule,
        _slack(histories),
        misplaced=shift is not None,
        rows_shared=shift is None and bool(other_rows.mean() > 0.5),
        ignores_rewards=not diagnosis.rule.stores or _ignores_rewards(updates),
    )


def _ignores_rewards(updates: Updates) -> bool:
    """However wrong a rule is, an entry's first value should rise with its reward."""
    first = (updates.old == 0) & (updates.rows[:, 1] <= 0).all(axis=1) & np.isfinite(updates.found)
    if first.sum() < ENOUGH_FIRST_UPDATES:
        return False
    ranks = [np.unique(v[first], return_inverse=True)[1] for v in (updates.reward, updates.found)]
    with np.errstate(all="ignore"):
        return not np.min(np.corrcoef(ranks)) > 0.5


def _parts_passed(histories: Sequence[History], updates: Updates, right: Mask) -> tuple[int, int]:
    """How many parts ran, and how many were right: each probe, and every entry's first update."""
    ran, passed = 1, 0
    for index, history in enumerate(histories):
        # What happens at a terminal state is one probe's business alone.
        counts = ~history.probe.world.terminals[history.next_states]
        counts |= history.probe.name == "terminal" or not counts.any()
        if history.updated[counts].all():
            ran += 1
            passed += bool(right[updates.probe == index][counts[history.updated]].all())
    entries = np.stack([updates.state, updates.action])[:, updates.probe == updates.probe[0]]
    _, first_updates = np.unique(entries, axis=1, return_index=True)
    return ran, passed + bool(right[first_updates].all())


def _name_mistakes(
    histories: Sequence[History], updates: Updates, accepted: Diagnosis, diagnosis: Diagnosis
) -> list[Finding]:
    findings = []
    for mistake in sorted(diagnosis.mistakes, key=lambda mistake: -mistake.cost):
        names = [*mistake.change, *filter(None, [mistake.fitted])]
        without = diagnosis.rule._replace(**{name: getattr(Rule(), name) for name in names})
        shows = diagnosis.explained & ~updates.explained_by(without) & ~accepted.explained
        example = _example(
            histories, updates, accepted.rule, shows | ~(shows.any() | accepted.explained)
        )
        message = f"{mistake.what.format(rule=diagnosis.rule)} {example}"
        findings.append(
            Finding(code=mistake.code, check="update", message=message, hint=mistake.hint)
        )
    return findings


def _unexplained(
    histories: Sequence[History],
    updates: Updates,
    right: Rule,
    diagnosis: Diagnosis,
    shift: str | None,
) -> Finding:
    wrong = ~diagnosis.explained
    what, hint = "update does not follow the Q-learning rule.", _COMPARE_BY_HAND
    if shift:
        what = f"update writes to the wrong entry: its {shift} off by one."
        hint = "States and actions reach your code already counted from 0, so they index q as is."
    elif (updates.stray[wrong] >= 0).mean() > 0.5:
        wrong &= updates.stray >= 0
        what = "A step changes entries other than the one being updated."
        hint = (
            "Look in act as well: q[state] is the row itself, not a copy. And a table made as "
            "[row] * n holds the same row n times."
        )
    elif not updates.next_actions[wrong].any():
        what = "update is wrong where the move ends the trial."
        hint = "When next_actions is empty there is no future, but the reward is still learned."
    elif (updates.alpha[wrong] > 1).all():
        what = "update is wrong where alpha is above 1."
        hint = "Either use such an alpha as it is, or clip it to 1."
    message = f"{what} {_example(histories, updates, right, wrong)}"
    return Finding(code="wrong-update", check="update", message=message, hint=hint)


def _example(histories: Sequence[History], updates: Updates, right: Rule, among: Mask) -> str:
    i = int(among.argmax())
    state, action = updates.state[i] + 1, updates.action[i] + 1
    step = Step(0, 0, 0, 0.0, 1, int(updates.next_actions[i]), 0.0, 0.0)
    future = future_value(right, updates.rows[i], step)
    arrival = f"whose best value was {future:.6g}" if step.next_actions else "which is terminal"
    text = (
        f"At step {updates.step[i] + 1} of a probe, action {action} led from state {state} to "
        f"state {updates.next_state[i] + 1}, {arrival}, with reward {updates.reward[i]:g}, gamma "
        f"{round(updates.gamma[i], 6):g} and alpha {updates.alpha[i]:g}. Q({state},{action}) went "
        f"from {updates.old[i]:.6g} to {updates.found[i]:.6g}; expected "
        f"{updates.expected(right)[i]:.6g}."
    )
    if updates.stray[i] >= 0:
        row, column = divmod(int(updates.stray[i]), histories[0].first.shape[1])
        text += f" Q({row + 1},{column + 1}) changed too, and should not have."
    return text


def _shift(updates: Updates, shape: tuple[int, ...]) -> str | None:
    """Which index is off by one, if most updates land that far from their entry."""
    state, action = np.divmod(updates.stray, shape[1])
    apart = (state - updates.state) % shape[0], (action - updates.action) % shape[1]
    names = {(1, 0): "state is", (0, 1): "action is", (1, 1): "state and action are"}
    for (down, across), name in names.items():
        for sign in (1, -1):
            moved = (apart[0] == sign * down % shape[0]) & (apart[1] == sign * across % shape[1])
            if (moved & (updates.stray >= 0) & (updates.found == updates.old)).mean() > 0.3:
                return name
    return None


def _rule_for_long_runs(rule: Rule, histories: Sequence[History]) -> Rule:
    """An agent that marks walls as it meets them ends up with the max over legal moves."""
    for history in histories:
        on_wall = ~history.probe.world.legal.ravel()[history.changed_cells]
        if (on_wall & ~late_starting_values(history)).any():
            return rule._replace(whole_row=False, reads_terminal_row=False)
    return rule


def _slack(histories: Sequence[History]) -> float:
    seen = [history.first[history.probe.world.legal] for history in histories]
    seen += [history.changed_to[late_starting_values(history)] for history in histories]
    sizes = np.abs(np.concatenate(seen))
    return 2 * float(sizes[sizes <= SMALL_START].max(initial=UNSEEN_START))
