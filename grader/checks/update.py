"""The `update` check: does each step change the table as the algorithm does?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from grader.algorithms import Algorithm
from grader.checks import episodes, liberties
from grader.checks.diagnosis import Diagnosis, closest, diagnose
from grader.checks.explanation import Explanation, explain
from grader.checks.faults import Fault, Words
from grader.checks.formulas import COST_OF_A_SITUATION
from grader.checks.history import LARGEST_START, History
from grader.checks.liberties import Follows, allowing_liberties, uncut
from grader.checks.misplaced import forgets_first_moves, shares_rows
from grader.checks.mistakes import mistakes_of
from grader.checks.rules import Rule, accepted_rules
from grader.checks.transitions import (
    OWN,
    UNSEEN_START,
    Transitions,
    late_starting_values,
    transitions_of,
)
from grader.checks.update_findings import Explainer
from grader.findings import Finding
from grader.settings.interface import Interface
from reference.mdp import Mask

ENOUGH_FIRST_UPDATES = 30  # for their order to mean something
RIGHT_OFTEN = 0.05  # a share of updates that none gets right without using the reward


@dataclass(frozen=True)
class UpdateVerdict:
    share: float = 0.0  # of the check's points
    faults: list[Fault] = field(default_factory=list)
    is_right: bool = False  # every update is, whatever else is at fault
    is_understood: bool = False  # its findings account for every update
    rule: Rule | None = None  # what the agent's runs are replayed by, if that is known
    follows: Follows | None = None  # what the runs of a function that drives are held to
    slack: float = 0.0  # how far starting values that replay cannot see may shift a table
    misplaced: bool = False  # updates go to other entries than their own
    rows_shared: bool = False  # most updates change other states' rows as well
    ignores_rewards: bool = False  # so whatever its table shows was not learned
    notes: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [fault.finding for fault in self.faults]


@dataclass(frozen=True)
class UpdateCheck:
    algorithm: Algorithm
    interface: Interface = field(default_factory=Interface)
    words: Words = field(default_factory=Words)

    @np.errstate(all="ignore")  # a wrong rule may overflow
    def __call__(self, histories: Sequence[History], planned: int) -> UpdateVerdict:
        """Of the `planned` probes, those that are missing from `histories` earn nothing."""
        if not any(history.updated.any() for history in histories):
            return UpdateVerdict()
        drives = histories[0].probe.episodes > 0
        updates = uncut(transitions_of(histories))
        updates, rates, accepted, diagnosis = self._diagnose(updates, drives)
        right = None if accepted.unexplained else accepted.rule
        if right:
            found = Explanation.by(right, [], 0.0)
        else:
            found = self._explain(histories, rates, accepted, diagnosis)
        share = _share(histories, planned, updates, accepted, found.cost)
        in_loops = episodes.loop_faults(histories) if drives else []
        is_seldom_right = accepted.explained.mean() < RIGHT_OFTEN
        return UpdateVerdict(
            max(0.0, share - episodes.COST * len(in_loops)),
            [*in_loops, *found.faults],
            is_right=right is not None,
            is_understood=found.cost is not None,
            rule=found.rule and _rule_for_long_runs(found.rule, histories),
            follows=found.follows and allowing_liberties(found.follows, rates, right),
            slack=_slack(histories),
            misplaced=found.is_misplaced,
            rows_shared=not found.is_misplaced and shares_rows(updates),
            ignores_rewards=not diagnosis.rule.stores
            or (is_seldom_right and _ignores_rewards(updates)),
            notes=liberties.notes_on_a_tiny_epsilon(updates, self.algorithm, right)
            if right
            else [],
        )

    def _explain(
        self,
        histories: Sequence[History],
        rates: dict[str, float],
        accepted: Diagnosis,
        diagnosis: Diagnosis,
    ) -> Explanation:
        """A forgotten first move would hide any other fault, so later moves are judged apart."""
        wide, n_states = uncut(transitions_of(histories, wide=True)), histories[0].first.shape[0]
        own_epsilon = self.interface.own_epsilon
        say = Explainer(wide.having(**rates), self.algorithm, accepted, self.words, own_epsilon)
        if wide.is_first.all() or not (forgetting := forgets_first_moves(wide)):
            return explain(say, diagnosis, n_states)
        drives = histories[0].probe.episodes > 0
        later, _, accepted, diagnosis = self._diagnose(wide.where(~wide.is_first), drives)
        if accepted.unexplained:
            of_later = explain(replace(say, updates=later, accepted=accepted), diagnosis, n_states)
        else:
            of_later = Explanation.by(accepted.rule, [], 0.0)
            forgetting = replace(forgetting, what=f"{forgetting.what} All other updates are right.")
        fault = say.mistake(forgetting, wide.stray >= 0)
        return of_later.and_at_first_moves(fault, forgetting.cost)

    def _diagnose(
        self, updates: Transitions, drives: bool
    ) -> tuple[Transitions, dict[str, float], Diagnosis, Diagnosis]:
        """The updates, the student's own rates in them, the closest right rule, and the best."""
        rates = {}
        rules = accepted_rules(self.algorithm, self.interface.told_of_end)
        if self.interface.own_epsilon:
            rates["epsilon"] = liberties.own_epsilon(updates, rules[0])
            updates = updates.having(**rates)
        accepted = closest(updates, rules)
        known = mistakes_of(self.algorithm, drives, self.interface.own_epsilon)
        diagnosis = diagnose(updates, rules, known, accepted)
        is_mostly_wrong = diagnosis.unexplained > len(updates.found) / 2
        if drives and is_mostly_wrong and liberties.has_a_falling_alpha(updates, rules):
            rates["alpha"] = OWN
            updates = updates.having(**rates)
            accepted = diagnosis = closest(updates, rules)
        return updates, rates, accepted, diagnosis


def _share(
    histories: Sequence[History],
    planned: int,
    updates: Transitions,
    accepted: Diagnosis,
    cost: float | None,
) -> float:
    portions = planned + 1
    ran, passed = _portions_passed(histories, updates, accepted.explained)
    share = passed / portions
    if cost is not None:
        # One slip can fail every probe, but to explain it shows that all else is right.
        share = max(share, ran / portions - cost)
    if updates.value_fits(accepted.rule).all():  # the rule is right, and other entries suffer
        share = max(share, 0.5 * ran / portions)
    return min(share, 1 - COST_OF_A_SITUATION) if accepted.unexplained else share


def _ignores_rewards(updates: Transitions) -> bool:
    """However wrong a rule is, an entry's first value should rise with its reward."""
    first = (updates.old == 0) & (updates.rows[:, 1] <= 0).all(axis=1) & np.isfinite(updates.found)
    first &= ~updates.is_first | (updates.stray < 0)  # such a move may have been forgotten
    if first.sum() < ENOUGH_FIRST_UPDATES:
        return False
    # Each probe has rates of its own, which may shift all its values.
    probe, ranks = updates.probe[first], []
    for values in (updates.reward[first], updates.found[first]):
        means = np.bincount(probe, values) / np.bincount(probe).clip(1)
        ranks.append(np.unique(values - means[probe], return_inverse=True)[1])
    with np.errstate(all="ignore"):
        return not np.min(np.corrcoef(ranks)) > 0.5


def _portions_passed(
    histories: Sequence[History], updates: Transitions, right: Mask
) -> tuple[int, int]:
    """How many ran, and how many were right, of: each probe, and every entry's first update."""
    ran, passed = 1, 0
    has_terminal_probe = any(history.probe.name == "terminal" for history in histories)
    for index, history in enumerate(histories):
        # What happens at a terminal state is one probe's business alone.
        counts = ~history.probe.world.terminals[history.next_states]
        is_its_business = history.probe.name == "terminal" or (not has_terminal_probe and not index)
        counts |= is_its_business or not counts.any()
        if history.updated[counts].all():
            ran += 1
            own = updates.probe == index
            if right[own][counts[updates.step[own]]].all():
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
