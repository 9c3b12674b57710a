"""The `update` check: does each step change the table as the algorithm does?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from grader.algorithms import Algorithm, Fit, Mistake
from grader.checks import mistakes as table
from grader.checks.capabilities import Capabilities
from grader.checks.examples import Examples
from grader.checks.faults import Fault, Words
from grader.checks.formulas import FUTURE, variables_of
from grader.checks.history import LARGEST_START, History
from grader.checks.hypotheses import MOSTLY, Hypothesis, Search, closest, with_fitted_rates
from grader.checks.rules import Rule, accepted_rules
from grader.checks.transitions import (
    OWN,
    UNSEEN_START,
    Transitions,
    late_starting_values,
    transitions_of,
    without_cut_steps,
)
from grader.findings import Finding
from reference.actions import legal_sets
from reference.algorithms import Q_LEARNING
from reference.mdp import Mask

ENOUGH_FIRST_UPDATES = 30  # for their order to mean something
ENOUGH_TO_ESTIMATE = 300  # updates, for the share of moves that explore
RIGHT_OFTEN = 0.05  # a share of updates that no code gets right without using the reward
ENOUGH_EPISODES = 0.9  # of those asked for, and of those begun; a limit on steps may cut a few
# The share of moves that miss the best action, at which code is neither greedy nor random.
EXPLORES_SOME = (0.002, 0.6)


@dataclass(frozen=True)
class UpdateVerdict:
    share: float = 0.0  # of the check's points
    faults: list[Fault] = field(default_factory=list)
    arithmetic: list[str] = field(default_factory=list)  # how the share comes about
    hypothesis: Hypothesis | None = None  # None if no update ran
    rule: Rule | None = None  # by which the agent's runs are replayed, if one gives every update
    own_rates: dict[str, float] = field(default_factory=dict)  # that the student's code chooses
    slack: float = 0.0  # how far starting values that replay cannot see may shift a table
    ignores_rewards: bool = False  # so whatever its table shows was not learned
    notes: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [fault.finding for fault in self.faults]

    @property
    def is_right(self) -> bool:
        """Whether every update is right, whatever else is at fault."""
        return self.hypothesis is not None and not self.hypothesis.mistakes

    @property
    def fit(self) -> Fit:
        return self.hypothesis.fit if self.hypothesis else Fit.NAMED

    @property
    def misplaced(self) -> bool:
        """Whether updates go to other entries than their own."""
        return self.has(table.WRONG_ENTRY, table.STATE_NOT_ADVANCED)

    def has(self, *mistakes: Mistake) -> bool:
        return self.hypothesis is not None and any(m in self.hypothesis.mistakes for m in mistakes)

    def misvalues(self, history: History) -> Mask:
        """Mark the calls of `act` in a state whose value this update's mistake would get wrong."""
        step, state, _, _ = history.choices
        if self.hypothesis is None or self.rule is None or not history.updated.any():
            return np.zeros(len(step), np.bool_)
        rows, bits = history.rows(state, step), legal_sets(history.probe.world)[state]
        first = transitions_of([history]).where(np.zeros(len(step), np.int64))
        arrivals = first._replace(rows=np.stack([rows] * 3, axis=1), next_actions=bits)
        rules = self.hypothesis.rule, self.hypothesis.right
        own, right = (variables_of(arrivals, rule)[:, FUTURE] for rule in rules)
        return np.asarray(own != right)

    @property
    def follows(self) -> Callable[[Transitions], Mask] | None:
        """The test for each recorded update of a student's own training loop, if there is one."""
        return self._follows if self.fit >= Fit.CHECKED else None

    def _follows(self, run: Transitions) -> Mask:
        assert self.hypothesis
        run = run.having(**self.own_rates)
        if not self.is_right:
            return self.hypothesis.explains(run) | run.is_cut
        return np.asarray(_allowed(self.hypothesis, run) | (run.is_cut & (run.found == run.old)))


def _allowed(right: Hypothesis, updates: Transitions) -> Mask:
    """Mark the right updates. An unfinished episode's last may take any next action, or none."""
    fits, cut = right.explains(updates), updates.where(updates.is_cut)
    if len(cut.found):
        fits[updates.is_cut] |= cut.fits_some_next_action(right.rule)
        fits[updates.is_cut] |= right.explains(cut.having(next_actions=0))
    return fits


@dataclass(frozen=True)
class UpdateCheck:
    algorithm: Algorithm
    can: Capabilities = field(default_factory=Capabilities)
    words: Words = field(default_factory=Words)
    play_examples: Callable[[], Sequence[History]] = tuple  # called only to show a mistake

    @np.errstate(all="ignore")  # a wrong rule may overflow
    def __call__(self, histories: Sequence[History], planned: int) -> UpdateVerdict:
        """Judge the updates. A `planned` probe that is missing from `histories` earns nothing."""
        if not any(history.updated.any() for history in histories):
            return UpdateVerdict(arithmetic=["No update ran to its end, so it earns nothing."])
        accepted = accepted_rules(self.algorithm, self.can.declared)
        updates = without_cut_steps(transitions_of(histories))
        rates = self._own_rates(updates, accepted)
        updates = updates.having(**rates)
        found = closest(updates, map(Hypothesis, accepted))
        is_right, faults = _allowed(found, updates), []
        if not is_right.all():
            known = table.known_mistakes(self.algorithm, self.can)
            search = Search(self.algorithm, accepted, known, histories[0].first.shape[0])
            shown = [*histories, *self.play_examples()]
            wide = transitions_of(shown, wide=True).having(**rates)
            wide = wide.where(~wide.is_cut | updates.is_cut.all())
            found = search(wide.where(wide.probe < len(histories)), found)
            own_epsilon = self.can.chooses_epsilon
            faults = Examples(shown, wide, found, self.algorithm, self.words, own_epsilon).faults()
        of_the_loop = _loop_mistakes(histories) if self.can.owns_loop else []
        portions = (*_portions_passed(histories, updates, is_right), planned + 1)
        share, arithmetic = _price(*portions, found, [mistake for mistake, _ in of_the_loop])
        return UpdateVerdict(
            share,
            [*(fault for _, fault in of_the_loop), *faults],
            arithmetic,
            found,
            _rule_for_long_runs(found.rule, histories) if found.fit is Fit.EXACT else None,
            rates,
            _slack(histories),
            not found.rule.stores or (is_right.mean() < RIGHT_OFTEN and _ignores_rewards(updates)),
            [] if found.mistakes else self._notes(updates, found.rule),
        )

    def _own_rates(self, updates: Transitions, accepted: Sequence[Rule]) -> dict[str, float]:
        """Return the rates that a student's own training loop chooses for itself."""
        rates = {"epsilon": _own_epsilon(updates, accepted[0])} if self.can.chooses_epsilon else {}
        if self.can.owns_loop and _has_a_falling_alpha(updates.having(**rates), accepted):
            rates["alpha"] = OWN
        return rates

    def _notes(self, updates: Transitions, rule: Rule) -> list[str]:
        as_q_learning = rule._replace(target=Q_LEARNING)
        if not (self.algorithm.target.on_policy and updates.explained_by(as_q_learning).all()):
            return []
        return [
            f"It explored so little that {self.algorithm.title} could not be told from "
            "Q-learning. Its updates count as right."
        ]


def as_another_algorithm(
    right: UpdateVerdict, found: Algorithm, wanted: Algorithm
) -> UpdateVerdict:
    """Return the verdict on an `update` that has another algorithm's parameters and rule."""
    mistake = table.wrong_algorithm(found, wanted)
    message = f"{mistake.what} It is called as update(self, {', '.join(wanted.parameters)})."
    finding = table.finding_of(mistake, message=message)
    assert right.hypothesis
    share, arithmetic = _price(1, 0, 1, right.hypothesis.plus(mistake), [])
    return replace(right, share=share, faults=[Fault(finding)], arithmetic=arithmetic)


def _own_epsilon(updates: Transitions, rule: Rule) -> float:
    """Return OWN, unless that would excuse the max (an epsilon of 0) or the mean (one of 1)."""
    misses = updates.old < updates.rows[:, 0].max(axis=1)
    missed = float(misses.mean()) if len(misses) >= ENOUGH_TO_ESTIMATE else 0.0
    is_extreme = any(updates.having(epsilon=e).explained_by(rule).all() for e in (0.0, 1.0))
    return round(missed, 3) if is_extreme and EXPLORES_SOME[0] < missed < EXPLORES_SOME[1] else OWN


def _has_a_falling_alpha(updates: Transitions, accepted: Sequence[Rule]) -> bool:
    """Return whether the code lowers alpha itself. A constant alpha, or 0, is a mistake."""
    right = closest(updates, map(Hypothesis, accepted))
    if right.explains(updates).mean() >= 0.5 or (updates.found != updates.old).mean() <= MOSTLY:
        return False
    falling = updates.having(alpha=OWN)
    right = closest(falling, map(Hypothesis, accepted))
    constant = with_fitted_rates(right.plus(table.FIXED_ALPHA), updates)
    return bool(right.explains(falling).all() and constant.explains(updates).mean() < 0.8)


def _loop_mistakes(histories: Sequence[History]) -> list[tuple[Mistake, Fault]]:
    """Return the mistakes in how a student's own loop plays its episodes."""
    asked = sum(history.probe.episodes for history in histories)
    begun = sum(int(history.is_first.sum()) for history in histories)
    left = sum(int(history.is_cut.sum()) for history in histories)
    history = max(histories, key=lambda history: history.is_cut.any())
    found = []  # each mistake, with a step that shows it
    if any(history.steps_past_the_end for history in histories):
        ends = history.next_action_sets == 0
        found.append((table.STEPS_PAST_THE_END, int(ends.argmax())))
    if begun < ENOUGH_EPISODES * asked:
        counts = {"asked": history.probe.episodes, "played": history.is_first.sum()}
        found.append((table.TOO_FEW_EPISODES.having(**counts), len(history.steps) - 1))
    elif left > (1 - ENOUGH_EPISODES) * begun:
        mistake = table.LEAVES_EPISODES.having(left=left, played=begun)
        found.append((mistake, int(history.is_cut.argmax())))
    return [
        (mistake, Fault(table.finding_of(mistake), history, step, {"source": mistake.source}))
        for mistake, step in found
    ]


def _price(
    ran: int, passed: int, portions: int, found: Hypothesis, of_the_loop: Sequence[Mistake]
) -> tuple[float, list[str]]:
    """Return the share of the check that is earned, and the arithmetic behind it.

    Each portion that ran earns its share, and each mistake costs its own. One small mistake can
    fail every portion, but to explain it shows that all else is right.
    """
    share = ran / portions
    lines = [f"Only {ran} of the {portions} tests ran to their end: {share:.0%}."] * (share < 1)
    if found.mistakes:
        lines += [f"{mistake.code} costs up to {mistake.cost:.0%}." for mistake in found.mistakes]
        if passed / portions > share - found.cost:
            lines.append(f"The {passed} of {portions} tests that pass keep their share.")
        share = max(passed / portions, share - found.cost)
        if share > 1 - table.LEAST_COST:
            lines.append(f"Any wrong update costs at least {table.LEAST_COST:.0%}.")
        share = min(share, 1 - table.LEAST_COST)
    for mistake in of_the_loop[:1]:  # one misplaced line can cause several of these
        lines.append(f"{mistake.code} costs {mistake.cost:.0%}.")
        share -= mistake.cost
    return max(0.0, share), lines


def _portions_passed(
    histories: Sequence[History], updates: Transitions, right: Mask
) -> tuple[int, int]:
    """Count the portions that ran, and those that passed.

    Each probe is a portion, and so are all entries' first updates together.
    """
    ran, passed = 1, 0
    has_terminal_probe = any(history.probe.name == "terminal" for history in histories)
    for index, history in enumerate(histories):
        # Steps into a terminal state count in one probe only.
        counts = ~history.probe.world.terminals[history.next_states]
        counts_all = history.probe.name == "terminal" or (not has_terminal_probe and not index)
        counts |= counts_all or not counts.any()
        if history.updated[counts].all():
            ran += 1
            own = updates.probe == index
            if right[own][counts[updates.step[own]]].all():
                passed += 1
    entries = np.stack([updates.state, updates.action])[:, updates.probe == updates.probe[0]]
    _, first_updates = np.unique(entries, axis=1, return_index=True)
    return ran, passed + 1 if right[first_updates].all() else passed


def _ignores_rewards(updates: Transitions) -> bool:
    """Return whether entries' first values fail to rise with the reward, as any rule's should."""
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


def _rule_for_long_runs(rule: Rule, histories: Sequence[History]) -> Rule:
    """Return the rule to replay. An agent that marks walls ends up with the legal moves' max."""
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
