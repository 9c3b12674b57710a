"""The `update` check: does each step change the table as the algorithm does?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from grader.algorithms import Algorithm
from grader.checks.diagnosis import Diagnosis, closest, diagnose
from grader.checks.episodes import COST, loop_faults
from grader.checks.faults import Fault, Words
from grader.checks.formulas import COST_OF_A_SITUATION, recover, right_formula
from grader.checks.history import LARGEST_START, History
from grader.checks.misplaced import SHARED_ROWS, misplaced
from grader.checks.mistakes import mistakes_of, other_algorithms
from grader.checks.rules import Rule, accepted_rules
from grader.checks.transitions import (
    OWN,
    UNSEEN_START,
    Transitions,
    late_starting_values,
    transitions_of,
)
from grader.checks.update_findings import Explainer, picks_its_own_action
from grader.findings import Finding
from grader.settings.interface import Interface
from reference.mdp import Mask

ENOUGH_FIRST_UPDATES = 30  # for their order to mean something
RIGHT_OFTEN = 0.05
# A function's misses of the best move, as a share, at which it is neither greedy nor random.
EXPLORES_SOME = (0.002, 0.6)


@dataclass(frozen=True)
class UpdateVerdict:
    share: float = 0.0  # of the check's points
    faults: list[Fault] = field(default_factory=list)
    is_right: bool = False  # every update is, whatever else is at fault
    is_understood: bool = False  # its findings account for every update
    rule: Rule | None = None  # what the agent's runs are replayed by, if that is known
    follows: Callable[[Transitions], Mask] | None = None  # which steps of a run are like these
    slack: float = 0.0  # how far starting values that replay cannot see may shift a table
    misplaced: bool = False  # updates go to other entries than their own
    rows_shared: bool = False  # most updates change other states' rows as well
    ignores_rewards: bool = False  # so whatever its table shows was not learned
    notes: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [fault.finding for fault in self.faults]


@dataclass(frozen=True)
class Explanation:
    faults: list[Fault]
    cost: float | None  # None unless it accounts for every update
    rule: Rule | None = None  # that gives every update
    follows: Callable[[Transitions], Mask] | None = None


@dataclass(frozen=True)
class UpdateCheck:
    algorithm: Algorithm
    interface: Interface = field(default_factory=Interface)
    words: Words = field(default_factory=Words)

    def __call__(self, histories: Sequence[History], planned: int) -> UpdateVerdict:
        """Of the `planned` probes, those that are missing from `histories` earn nothing."""
        if not any(history.updated.any() for history in histories):
            return UpdateVerdict()
        drives = histories[0].probe.episodes > 0
        updates, rates = self._with_own_rates(_uncut(transitions_of(histories)))
        rules = accepted_rules(self.algorithm, self.interface.told_of_end)
        accepted = closest(updates, rules)
        diagnosis = diagnose(updates, rules, mistakes_of(self.algorithm, drives), accepted)
        if drives and diagnosis.unexplained > len(updates.found) / 2:
            falling = closest(updates.having(alpha=OWN), rules)
            if not falling.unexplained:
                accepted, diagnosis, rates = falling, falling, rates | {"alpha": OWN}
                updates = updates.having(**rates)
        wide = transitions_of(histories, wide=True) if accepted.unexplained else None
        wide = wide and _uncut(wide).having(**rates)
        found = self._explain(wide or updates, accepted, diagnosis, histories[0].first.shape[0])

        portions = planned + 1
        ran, passed = _portions_passed(histories, updates, accepted.explained)
        share = passed / portions
        if found.cost is not None:
            # One slip can fail every probe, but to explain it shows that all else is right.
            share = max(share, ran / portions - found.cost)
        if updates.value_fits(accepted.rule).all():  # the rule is right, and other entries suffer
            share = max(share, 0.5 * ran / portions)
        if accepted.unexplained:
            share = min(share, 5 / 6)
        in_loops = loop_faults(histories) if drives else []

        rows_shared = _shares_rows(updates) and bool((updates.found != updates.old).mean() > 0.5)
        is_misplaced = not rows_shared and any(f.finding.code in _MISPLACED for f in found.faults)
        follows = found.follows
        return UpdateVerdict(
            max(0.0, share - COST * len(in_loops)),
            [*in_loops, *found.faults],
            is_right=not accepted.unexplained,
            is_understood=found.cost is not None,
            rule=found.rule and _rule_for_long_runs(found.rule, histories),
            follows=follows
            and (lambda run: _allowing_cuts(follows, run.having(**rates), accepted)),
            slack=_slack(histories),
            misplaced=is_misplaced,
            rows_shared=rows_shared,
            ignores_rewards=not diagnosis.rule.stores
            or (accepted.explained.mean() < RIGHT_OFTEN and _ignores_rewards(updates)),
            notes=self._look_alikes(updates, accepted) if drives else [],
        )

    def _with_own_rates(self, updates: Transitions) -> tuple[Transitions, dict[str, float]]:
        if not self.interface.own_epsilon:
            return updates, {}
        taken = updates.rows[np.arange(len(updates.found)), 0, updates.action]
        missed = float((taken < updates.rows[:, 0].max(axis=1)).mean())
        # An epsilon of 0 in the target is Q-learning's, and one of 1 a plain average.
        rule = accepted_rules(self.algorithm)[0]
        is_extreme = any(updates.having(epsilon=e).explained_by(rule).all() for e in (0.0, 1.0))
        is_at_odds = is_extreme and EXPLORES_SOME[0] < missed < EXPLORES_SOME[1]
        rates = {"epsilon": round(missed, 3) if is_at_odds else OWN}
        return updates.having(**rates), rates

    def _explain(
        self, updates: Transitions, accepted: Diagnosis, diagnosis: Diagnosis, n_states: int
    ) -> Explanation:
        """By known mistakes, a wrong entry, the student's own formula, or a random next action."""
        right, wrong = accepted.rule, ~accepted.explained
        if not accepted.unexplained:
            return Explanation([], 0.0, right, lambda run: run.explained_by(right))
        say = Explainer(updates, self.algorithm, accepted, self.words, self.interface.own_epsilon)
        has_strays = (updates.stray >= 0).any()
        formula = None if has_strays else recover(updates, self.algorithm, right)
        if not diagnosis.unexplained:
            cost, rule = sum(mistake.cost for mistake in diagnosis.mistakes), diagnosis.rule
            faults = say.mistakes(diagnosis, formula)
            return Explanation(faults, cost, rule, lambda run: run.explained_by(rule))
        if formula:
            rule, cost = formula.rule, formula.cost(right_formula(updates))
            return Explanation([say.formula(formula)], cost, rule, lambda run: run.value_fits(rule))

        # Beside a known mistake, what is left is looked at by itself.
        faults, rule, wrong = say.mistakes(diagnosis, None), diagnosis.rule, ~diagnosis.explained
        cost = sum(mistake.cost for mistake in diagnosis.mistakes)
        if found := misplaced(updates, wrong, n_states):
            faults.append(say.mistake(found.mistake, wrong & (updates.stray >= 0)))
            later = (
                (lambda run: run.explained_by(rule) | run.is_first)
                if found.at_first_moves
                else None
            )
            return Explanation(faults, cost + found.mistake.cost, None, later)

        if _shares_rows(updates):
            return Explanation([say.mistake(SHARED_ROWS, updates.stray >= 0)], SHARED_ROWS.cost)
        if not has_strays and (fault := say.in_one_situation(wrong)):
            return Explanation([*faults, fault], cost + COST_OF_A_SITUATION)

        def picks_one(run: Transitions) -> Mask:
            return run.explained_by(rule) | run.fits_some_next_action(rule)

        if picks_one(updates).all():
            mistake = picks_its_own_action(self.algorithm, _rises_with_epsilon(updates, wrong))
            return Explanation(
                [*faults, say.mistake(mistake, wrong)], cost + mistake.cost, None, picks_one
            )
        # Right where both the old value and the future count, too often for it to be chance.
        telling = (updates.old != 0) & (updates.rows[:, 1] != 0).any(axis=1) & (updates.gamma > 0.1)
        if not (has_strays or faults) and (telling & ~wrong).sum() > RIGHT_OFTEN * telling.sum():
            return Explanation([say.wrong_future(wrong & (updates.gamma > 0.1))], 0.5)
        return Explanation([*faults, say.unexplained(wrong)], None)

    def _look_alikes(self, updates: Transitions, accepted: Diagnosis) -> list[str]:
        for mistake in () if accepted.unexplained else other_algorithms(self.algorithm, True):
            is_plain = not np.isnan(updates.epsilon[0]) or not mistake.change["target"].on_policy
            rule = accepted.rule._replace(**mistake.change)
            if is_plain and self.algorithm.target.on_policy and updates.explained_by(rule).all():
                return [
                    f"It explored so little that {self.algorithm.title} could not be told from "
                    "another algorithm. Its updates count as right."
                ]
        return []


_MISPLACED = ("wrong-entry", "state-not-advanced")


def _shares_rows(updates: Transitions) -> bool:
    """Whether most updates change the same action's value in other states too."""
    row, column = np.divmod(updates.stray, updates.rows.shape[2])
    return bool(
        ((updates.stray >= 0) & (row != updates.state) & (column == updates.action)).mean() > 0.5
    )


def _rises_with_epsilon(updates: Transitions, wrong: Mask) -> bool:
    is_low = updates.epsilon < 0.1
    return not is_low.any() or bool(wrong[is_low].mean() < wrong[~is_low].mean() / 3)


def _uncut(updates: Transitions) -> Transitions:
    """Without the last steps of episodes that were left early, where several updates are right."""
    return updates if updates.is_cut.all() else updates.where(~updates.is_cut)


def _allowing_cuts(
    follows: Callable[[Transitions], Mask], run: Transitions, accepted: Diagnosis
) -> Mask:
    """Where a function leaves an episode early, it may take any next action, none, or skip it."""
    fits, cut = follows(run), run.where(run.is_cut)
    if len(cut.found):
        anyhow = cut.fits_some_next_action(accepted.rule) | follows(cut.having(next_actions=0))
        fits[run.is_cut] |= anyhow | (cut.found == cut.old) | (not accepted.explained.all())
    return fits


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
