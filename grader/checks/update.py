"""The `update` check: does each step change the table as the algorithm does?"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.algorithms import Algorithm
from grader.checks.diagnosis import closest_accepted, diagnose
from grader.checks.history import LARGEST_START, History
from grader.checks.rules import Rule
from grader.checks.transitions import (
    UNSEEN_START,
    Transitions,
    late_starting_values,
    transitions_of,
)
from grader.checks.update_findings import Explainer
from grader.findings import Finding
from reference.mdp import Mask

ENOUGH_FIRST_UPDATES = 30  # for their order to mean something


@dataclass(frozen=True)
class UpdateVerdict:
    share: float = 0.0  # of the check's points
    findings: list[Finding] = field(default_factory=list)
    rule: Rule | None = None  # what the agent's runs are replayed by, if that is known
    slack: float = 0.0  # how far starting values that replay cannot see may shift a table
    misplaced: bool = False  # the table's rows or columns are off by one
    rows_shared: bool = False  # most updates change other states' rows as well
    ignores_rewards: bool = False  # so whatever its table shows was not learned


def check_update(
    histories: Sequence[History], planned: int, algorithm: Algorithm, first: int
) -> UpdateVerdict:
    """Of the `planned` probes, those that are missing from `histories` earn nothing.

    Findings number states and actions from `first`.
    """
    if not any(history.updated.any() for history in histories):
        return UpdateVerdict()
    updates = transitions_of(histories)
    accepted = closest_accepted(updates, algorithm)
    diagnosis = diagnose(updates, algorithm, accepted)

    portions = planned + 1
    ran, passed = _portions_passed(histories, updates, accepted.explained)
    share = passed / portions
    if diagnosis.mistakes and not diagnosis.unexplained:
        # One slip can fail every probe, but its rule shows that all else is right.
        share = max(share, ran / portions - sum(mistake.cost for mistake in diagnosis.mistakes))
    if updates.value_fits(accepted.rule).all():  # the rule is right, and other entries suffer
        share = max(share, 0.5 * ran / portions)
    if accepted.unexplained:
        share = min(share, 1 - 1 / portions)

    explainer = Explainer(updates, algorithm, accepted, histories[0].first.shape, first)
    misplaced = explainer.shifted_index() is not None
    other_rows = (updates.stray >= 0) & (updates.stray // updates.rows.shape[2] != updates.state)
    return UpdateVerdict(
        share,
        explainer.findings(diagnosis),
        None if diagnosis.unexplained else _rule_for_long_runs(diagnosis.rule, histories),
        _slack(histories),
        misplaced=misplaced,
        rows_shared=not misplaced and bool(other_rows.mean() > 0.5),
        ignores_rewards=not diagnosis.rule.stores or _ignores_rewards(updates),
    )


def _ignores_rewards(updates: Transitions) -> bool:
    """However wrong a rule is, an entry's first value should rise with its reward."""
    first = (updates.old == 0) & (updates.rows[:, 1] <= 0).all(axis=1) & np.isfinite(updates.found)
    if first.sum() < ENOUGH_FIRST_UPDATES:
        return False
    ranks = [np.unique(v[first], return_inverse=True)[1] for v in (updates.reward, updates.found)]
    with np.errstate(all="ignore"):
        return not np.min(np.corrcoef(ranks)) > 0.5


def _portions_passed(
    histories: Sequence[History], updates: Transitions, right: Mask
) -> tuple[int, int]:
    """How many ran, and how many were right, of: each probe, and every entry's first update."""
    ran, passed = 1, 0
    for index, history in enumerate(histories):
        # What happens at a terminal state is one probe's business alone.
        counts = ~history.probe.world.terminals[history.next_states]
        counts |= history.probe.name == "terminal" or not counts.any()
        if history.updated[counts].all():
            ran += 1
            if right[updates.probe == index][counts[history.updated]].all():
                passed += 1
    entries = np.stack([updates.state, updates.action])[:, updates.probe == updates.probe[0]]
    _, first_updates = np.unique(entries, axis=1, return_index=True)
    return ran, passed + 1 if right[first_updates].all() else passed


def _rule_for_long_runs(rule: Rule, histories: Sequence[History]) -> Rule:
    """An agent that marks walls as it meets them ends up with the max over legal moves."""
    for history in histories:
        on_wall = ~history.probe.world.legal.ravel()[history.changed_cells]
        if (on_wall & ~late_starting_values(history)).any():
            return rule._replace(variant=rule.variant._replace(whole_row_max=False))
    return rule


def _slack(histories: Sequence[History]) -> float:
    seen = [history.first[history.probe.world.legal] for history in histories]
    seen += [history.changed_to[late_starting_values(history)] for history in histories]
    sizes = np.abs(np.concatenate(seen))
    return 2 * float(sizes[sizes <= LARGEST_START].max(initial=UNSEEN_START))
