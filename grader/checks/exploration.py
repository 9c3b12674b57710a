"""The `exploration` check: is `act` epsilon-greedy?

Its four parts are the rate of exploring, the spread of the explored moves, the greedy choice and
legality. A hypothesis has the kind of row on which the greedy choice goes wrong, if there is one,
and a rate as a function of epsilon, which is measured on all other rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from grader.checks import exploration_mistakes as table
from grader.checks.capabilities import Capabilities
from grader.checks.decisions import (
    Decisions,
    decisions_of,
    evidence_against,
    misses_depend_on,
    rate_groups,
    uneven_exploring,
)
from grader.checks.exploration_mistakes import HABIT_DECISIONS, HABIT_SHARE, ChoiceMistake
from grader.checks.faults import Fault, Words, digits, finite, kinds_of_row, number_row
from grader.checks.history import History
from grader.checks.probes import EPISODES
from grader.findings import Example, ExampleRow, Finding
from reference.mdp import Mask

PARTS = frozenset({"rate", "spread", "greedy", "legality"})
ENOUGH_DECISIONS = 300  # 50 at each epsilon, which is when a wrong rate begins to show
# Where epsilon is the student's own: the best action's share of late moves that is plainly enough,
# and the least that a long run must come to. Among four actions, chance alone gives 0.25.
PLAINLY_GREEDY, GREEDY_ENOUGH = 0.6, 0.45
ENOUGH_MISSES = 5
HINT = 3.0  # evidence against a rate, which about 1 correct agent in 100 gives by chance
_PART_NAMES = {
    "rate": "how often it explores",
    "spread": "exploring evenly",
    "greedy": "the greedy choice",
    "legality": "always giving a legal action",
}

Found = list[tuple[ChoiceMistake, Decisions]]  # each with the decisions that show it


@dataclass(frozen=True)
class ExplorationVerdict:
    earned: frozenset[str] = frozenset()
    faults: list[Fault] = field(default_factory=list)
    measured: bool = True  # False if the table never gave `act` a best action to find
    off_by_one: bool = False  # `act` returns the number after the best action's
    # Its chance of exploring by epsilon, where that is known and nothing else is wrong.
    rate: Callable[[float], float] | None = None

    @property
    def share(self) -> float:
        return len(self.earned) / len(PARTS)

    @property
    def findings(self) -> list[Finding]:
        return [fault.finding for fault in self.faults]

    @property
    def arithmetic(self) -> list[str]:
        lost = [name for part, name in _PART_NAMES.items() if part not in self.earned]
        return [f"Each of four parts is worth 25%. Not earned: {'; '.join(lost)}."] if lost else []

    def given_the_update(
        self, update_share: float, by_act: Fault | None, can: Capabilities
    ) -> "ExplorationVerdict":
        """Allow for what the `update` check found. `by_act` is a step in which `act` wrote to q."""
        if by_act:  # its choices then look poor too, since the record has the row as it was before
            question = by_act.question | {"source": "other entry"}
            fault = replace(by_act, finding=_finding(table.CHANGES_TABLE), question=question)
            return replace(
                self, earned=self.earned - table.CHANGES_TABLE.costs, faults=[fault], rate=None
            )
        if not (self.measured or can.can_fill_table) and update_share < 1:  # points need evidence
            return replace(self, earned=self.earned - {"rate", "greedy"}, measured=True)
        return self


def has_clear_decisions(histories: Sequence[History]) -> bool:
    return bool(histories) and len(decisions_of(histories).call) >= ENOUGH_DECISIONS


def needs_more_moves(histories: Sequence[History], can: Capabilities) -> bool:
    """Return whether the moves so far leave it open how the code explores.

    Code with its own epsilon must be seen to explore and, later in a run, to take the best action.
    With a given epsilon, the counts may hint at a wrong rate without proving it.
    """
    decisions = decisions_of(histories)
    later = decisions.where(~decisions.is_first)
    if can.chooses_epsilon:
        is_greedy = _late_greedy_share(decisions) >= PLAINLY_GREEDY
        is_seen = is_greedy and later.missed.sum() >= ENOUGH_MISSES
        return len(decisions.call) >= ENOUGH_DECISIONS and not is_seen
    return evidence_against(rate_groups(later), float) > HINT and table.RIGHT_RATE.fits(later)


def check_exploration(
    histories: Sequence[History], complete: bool, words: Words, can: Capabilities
) -> ExplorationVerdict:
    """Judge the choices. `complete` says that every probe was played, and `act` never failed."""
    measured = [history for history in histories if history.probe.name != "edge"]
    if not (complete or can.can_isolate_methods):
        return ExplorationVerdict()  # a training loop fails as a whole, so some epsilons go unseen
    if sum(history.acted.sum() for history in measured) < ENOUGH_DECISIONS:
        return ExplorationVerdict()
    lost = set() if complete and not any(h.act_at_fault.any() for h in histories) else {"legality"}
    if not has_clear_decisions(measured):
        return _without_a_best_action(measured, lost)

    def judged(decisions: Decisions) -> Decisions:
        # A fault with walls also distorts the legal choices beside them, so look elsewhere.
        unwalled = decisions.options == decisions.options.max(initial=0)
        return decisions.where(unwalled) if lost else decisions

    decisions = judged(decisions_of(measured))
    later = decisions.where(~decisions.is_first)
    if can.owns_loop and later.missed.any() and table.REPEATS_ITS_MOVE.fits(later):
        found = [(table.REPEATS_ITS_MOVE, later)]
    elif can.chooses_epsilon:
        short = [i for i, each in enumerate(measured) if each.probe.episodes <= EPISODES]
        found = _with_its_own_epsilon(decisions, np.isin(decisions.probe, short))
    else:
        found = _with_first_moves_apart(decisions)
        if all(mistake.code in ("uneven-exploration", "never-explores") for mistake, _ in found):
            found += _on_unusual_rows(judged(decisions_of(histories, with_ties=True)))
    lost.update(*(mistake.costs for mistake, _ in found))
    greedy = decisions.where(decisions.epsilon == 0)
    shifted = greedy.action == np.nanargmax(greedy.row, axis=1) + 1
    off_by_one = len(shifted) >= HABIT_DECISIONS and shifted.mean() >= HABIT_SHARE
    told = _beside_failures(found, decisions, histories)
    faults = [_fault_by_kind(*each, histories, words, can) for each in told]
    rate = found[0][0].rate if len(found) == 1 and "legality" not in lost else None
    rate = rate if lost or can.chooses_epsilon else float
    return ExplorationVerdict(PARTS - lost, faults, off_by_one=bool(off_by_one), rate=rate)


def _beside_failures(found: Found, decisions: Decisions, histories: Sequence[History]) -> Found:
    """Return the mistakes that do not simply follow from the calls in which `act` failed."""
    fails_at = {e for h in histories for e in h.choices.epsilon[h.act_at_fault].tolist()}
    if not fails_at:
        return found
    if 0 not in fails_at:
        return []  # it fails when it explores, so the moves that remain say little
    is_greedy = decisions.epsilon == 0
    doubtful = {
        "never-exploits": any(fails_at) or not is_greedy.any(),
        "never-explores": is_greedy.all(),
    }
    return [each for each in found if not doubtful.get(each[0].code)]


def _hypotheses() -> Iterator[tuple[ChoiceMistake | None, ChoiceMistake]]:
    """Yield each wrong greedy choice, or None, with each rate. The simplest come first."""
    yield from product([None], [table.NEVER, table.RIGHT_RATE])
    yield table.OLD_ROW, table.RIGHT_RATE  # such moves look like a wrong rate
    yield from product([None], table.RATES_THAT_EXPLORE_AT_ZERO)
    yield from product(table.KINDS_OF_ROW, [table.RIGHT_RATE])
    yield from product(table.KINDS_OF_ROW, table.WRONG_RATES)
    yield from product(table.ANY_ROW, [table.RIGHT_RATE])
    yield from product(table.KINDS_OF_ROW, [table.SHIFTED_RATE])
    yield from product([None], table.WRONG_RATES)


def _search(decisions: Decisions) -> Found:
    """Return the mistakes of the first hypothesis that explains the decisions."""
    is_greedy = decisions.epsilon == 0
    for greedy, rate in _hypotheses():
        if greedy and not greedy.fits(decisions):
            continue
        rows = greedy.rows(decisions) if greedy else np.zeros(len(is_greedy), np.bool_)
        others = decisions.where(~rows)
        # The decision to explore ignores the row, so misses that depend on it are no wrong rate.
        needs_proof = greedy and rate is not table.RIGHT_RATE and rate is not table.SHIFTED_RATE
        if needs_proof and not misses_depend_on(rows[is_greedy], decisions.where(is_greedy)):
            continue
        if rate.fits(others):
            break
    found: Found = [(greedy, decisions.where(rows & is_greedy))] if greedy else []
    if rate.costs:
        found.append((rate, others.where(rate.rows(others))))
    if greedy in table.ANY_ROW and not _ever_varies(decisions):
        found.append((table.ALWAYS_THE_SAME, decisions))
    # A wrong greedy move looks like an explored one. Only at an epsilon of 1 is there none.
    at_one = decisions.where(decisions.epsilon == 1)
    if greedy and rate is not table.SHIFTED_RATE and not uneven_exploring(at_one):
        return found
    return found + _unevenness(others)


def _unevenness(decisions: Decisions) -> Found:
    return [(table.UNEVEN, decisions)] if uneven_exploring(decisions) else []


def _with_first_moves_apart(decisions: Decisions) -> Found:
    """Judge first moves separately, since a student's own loop need not explore there."""
    first, later = decisions.where(decisions.is_first), decisions.where(~decisions.is_first)
    if not len(later.call):
        return _search(decisions)
    if first.missed.any() and not later.missed.any():
        return [(table.AT_FIRST_ALONE, later)]
    if (found := _search(later)) or not first.missed.any():
        return found
    return [(table.only_at_first_moves(mistake), shown) for mistake, shown in _search(first)[:1]]


def _on_unusual_rows(decisions: Decisions) -> Found:
    """Judge the greedy choice again, now on rows of negative values and on rows with ties."""
    wrong = decisions.where(decisions.missed & (decisions.epsilon == 0) & ~decisions.is_first)
    kinds = (kind for kind in [*table.KINDS_OF_ROW, table.SOME_ROWS] if kind.rows(wrong).all())
    return [(next(kinds), wrong)] if len(wrong.call) else []


def _with_its_own_epsilon(decisions: Decisions, is_of_a_short_run: Mask) -> Found:
    if not decisions.missed.any():
        return [(table.NEVER, decisions)]
    later = decisions.where(~decisions.is_first)
    if decisions.missed.sum() >= HABIT_DECISIONS and len(later.call) and not later.missed.any():
        return [(replace(table.AT_FIRST_ALONE, costs=frozenset({"rate"})), later)]
    # Runs of one length end at one epsilon, so there the kind of row should make no difference.
    late = decisions.where(decisions.is_late & is_of_a_short_run)
    for kind in table.KINDS_OF_ROW:
        there = kind.rows(late)
        if min(there.sum(), (~there).sum()) >= HABIT_DECISIONS and misses_depend_on(there, late):
            is_greedy_elsewhere = 1 - late.missed[~there].mean() >= PLAINLY_GREEDY
            if is_greedy_elsewhere and 1 - late.missed[there].mean() < GREEDY_ENOUGH:
                return [(kind, late.where(there))]
    if (share := _late_greedy_share(decisions)) >= GREEDY_ENOUGH:
        return _unevenness(decisions)
    return [(table.seldom_greedy(share), decisions.where(decisions.is_late))]


def _late_greedy_share(decisions: Decisions) -> float:
    """Return the best action's share of the moves at the end of the longest runs."""
    is_of_a_long_run = decisions.call >= decisions.call.max(initial=0) / 2
    late = decisions.where(decisions.is_late & is_of_a_long_run)
    return float(1 - late.missed.mean()) if len(late.call) else 0.0


def _ever_varies(decisions: Decisions) -> bool:
    """Return whether its move in the commonest state varies, at some epsilon above 0."""
    for epsilon in np.unique(decisions.epsilon[decisions.epsilon > 0]):
        group = decisions.where(decisions.epsilon == epsilon)
        here = group.chosen[group.state == np.bincount(group.state).argmax()]
        if np.bincount(here).max() < HABIT_SHARE * len(here):
            return True
    return False


def _without_a_best_action(measured: Sequence[History], lost: set[str]) -> ExplorationVerdict:
    """Judge choices on a flat table, where all that can be seen is whether the moves vary."""
    states = np.concatenate([history.choices.state[history.acted] for history in measured])
    actions = np.concatenate([history.choices.action[history.acted] for history in measured])
    if np.unique([states, actions], axis=1).shape[1] > len(np.unique(states)):
        return ExplorationVerdict(PARTS - lost, measured=False)
    fault = Fault(_finding(table.ALWAYS_THE_SAME))
    return ExplorationVerdict(frozenset({"legality"} - lost), [fault])


def _finding(mistake: ChoiceMistake, example: Example | None = None) -> Finding:
    texts = {"message": mistake.what, "hint": table.HINTS[mistake.code]}
    return Finding(code=mistake.code, check="exploration", example=example, **texts)


def _fault_by_kind(
    mistake: ChoiceMistake,
    decisions: Decisions,
    histories: Sequence[History],
    words: Words,
    can: Capabilities,
) -> Fault:
    """Show a mistake at its plainest move, and a wrong greedy choice on each kind of row."""
    fault = _fault(mistake, decisions, histories, words, can)
    if fault.question["source"] != "greedy" or can.chooses_epsilon:
        return fault
    missed = decisions.where(decisions.missed)
    kinds, shown_kind = kinds_of_row(missed.row), kinds_of_row(np.array(fault.question["rows"]))
    others = (missed.where(kinds == kind) for kind in np.setdiff1d(kinds, shown_kind))
    return replace(fault, elsewhere=[_fault(mistake, o, histories, words, can) for o in others])


def _fault(
    mistake: ChoiceMistake,
    decisions: Decisions,
    histories: Sequence[History],
    words: Words,
    can: Capabilities,
) -> Fault:
    kinds = {"not-greedy": ("greedy", _wrong_choice), "uneven-exploration": ("draw", _wrong_spread)}
    source, explain = kinds.get(mistake.code, ("decision", _wrong_rate))
    example, typical = explain(decisions, words, can)
    # A first call is lost among the setting up, and a 0 could come from anywhere.
    drawbacks = 100 * ~typical + 10 * (decisions.call == 0) + (decisions.row == 0).any(axis=1)
    i = drawbacks.argmin()
    question = {
        "source": mistake.source or source,
        "right": [] if can.chooses_epsilon else finite(decisions.epsilon[i]),
        "rows": [finite(decisions.row[i])],
        "explored": bool(decisions.missed[i]),
    }
    history = histories[decisions.probe[i]]
    return Fault(_finding(mistake, example), history, int(decisions.call[i]), question)


def _wrong_choice(decisions: Decisions, words: Words, can: Capabilities) -> tuple[Example, Mask]:
    i = (digits(decisions.row) + 1000 * ~decisions.missed).argmin()
    row = decisions.row[i]
    texts = {
        "State": words.state(decisions.state[i]),
        "Its values": words.row(row, ~np.isnan(row)),
        "Expected action": words.action(np.nanargmax(row)),
        "Your action": words.action(decisions.action[i]),
    }
    rows = [ExampleRow(label=label, value=text) for label, text in texts.items()]
    caption = "One move of a test run" + ("" if can.chooses_epsilon else ", with exploring off")
    return Example(caption=caption, rows=rows), decisions.missed


def _wrong_rate(decisions: Decisions, words: Words, can: Capabilities) -> tuple[Example, Mask]:
    """Give the counts that are hardest to reconcile with epsilon."""
    caption = "Moves of a test run in which one action was clearly the best"
    if can.chooses_epsilon:
        missed = number_row("Your moves that were not the best", decisions.missed.sum())
        rows = [number_row("Moves", len(decisions.call)), missed]
        return Example(caption=caption, rows=rows), ~decisions.missed
    group = max(rate_groups(decisions), key=lambda g: (evidence_against([g], float), g.decisions))
    low, high = (round(group.decisions * group.miss_share(group.epsilon, w)) for w in (True, False))
    moves = f"{group.decisions} * {group.epsilon:g}"
    working = f"{moves} * {group.options - 1}/{group.options} to {moves}" * (low < high)
    expected = f"about {low} to {high}" if low < high else low
    rows = [
        number_row("Epsilon", group.epsilon),
        number_row("Legal actions", group.options),
        number_row("Moves", group.decisions),
        ExampleRow(label="Expected moves that are not the best", value=expected, working=working),
        number_row("Your moves that were not the best", group.misses),
    ]
    typical = (decisions.epsilon == group.epsilon) & (decisions.missed == (group.misses > high))
    return Example(caption=caption, rows=rows), typical


def _wrong_spread(decisions: Decisions, words: Words, can: Capabilities) -> tuple[Example, Mask]:
    rarest = uneven_exploring(decisions)
    assert rarest
    options, position, chances = rarest.options, rarest.position, rarest.chances
    is_whole_row = options == decisions.row.shape[1]
    which = words.action(position) if is_whole_row else f"legal action {position + 1} of {options}"
    rows = [
        ExampleRow(label="Action", value=which),
        number_row("Moves that explored", chances, "while another action was the best"),
        number_row("Expected picks", round(chances / (options - 1)), f"{chances} / {options - 1}"),
        number_row("Your picks", rarest.taken),
    ]
    return Example(caption="Counts from a test run", rows=rows), decisions.missed
