"""The moves of the probes at which one action was clearly the best in the student's own table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grader.checks.evidence import log_evidence, refutes
from grader.checks.history import History
from grader.checks.probes import EPSILONS
from reference.mdp import Floats, Ints, Mask

# Nearer values may count as tied: agents use np.isclose, or add a little noise.
CLEAR_GAP, CLEAR_SHARE = 0.5, 0.02


class Decisions(NamedTuple):
    """Arrays by decision. `best` and `chosen` are places in the list of legal actions."""

    step: Ints
    state: Ints
    action: Ints
    epsilon: Floats  # clipped at 1
    row: Floats  # NaN where illegal
    options: Ints
    best: Ints
    chosen: Ints

    def where(self, mask: Mask) -> "Decisions":
        return Decisions._make(column[mask] for column in self)

    @property
    def missed(self) -> Mask:
        return np.asarray(self.chosen != self.best)


def decisions_of(histories: Sequence[History], with_ties: bool = False) -> Decisions:
    """`with_ties` adds the moves that were clearly worse than several best ones."""
    parts = [_decisions_of(history, with_ties) for history in histories]
    return Decisions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _decisions_of(history: History, with_ties: bool) -> Decisions:
    step, state, action, epsilon = history.choices
    legal, rows, each = (
        history.probe.world.legal[state],
        history.rows(state, step),
        np.arange(len(step)),
    )
    values = np.where(legal, rows, -np.inf)
    top = values.max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        close = values >= top - CLEAR_GAP - CLEAR_SHARE * np.abs(top)
    options, place = legal.sum(axis=1), legal.cumsum(axis=1) - 1
    clear = (close.sum(axis=1) == 1) | (with_ties & ~close[each, action])
    clear &= np.isfinite(top[:, 0]) & (options > 1)
    return Decisions(
        step,
        state,
        action,
        np.minimum(epsilon, 1.0),
        np.where(legal, rows, np.nan),
        options,
        place[each, values.argmax(axis=1)],
        place[each, action],
    ).where(clear & history.acted)


@dataclass(frozen=True)
class RateGroup:
    epsilon: float
    options: int
    decisions: int
    misses: int

    def miss_share(self, rate: float, over_all_moves: bool) -> float:
        """Exploring over all moves sometimes hits the best; over the others or worse, never."""
        return rate * (1 - 1 / self.options) if over_all_moves else rate

    def evidence(self, rate: float, over_all_moves: bool) -> float:
        share = self.miss_share(rate, over_all_moves)
        return log_evidence((self.misses, self.decisions - self.misses), (share, 1 - share))


def rate_groups(decisions: Decisions) -> list[RateGroup]:
    groups = []
    for epsilon in EPSILONS:
        for options in np.unique(decisions.options).tolist():
            missed = decisions.missed[
                (decisions.epsilon == epsilon) & (decisions.options == options)
            ]
            groups.append(RateGroup(epsilon, options, len(missed), int(missed.sum())))
    return [group for group in groups if group.decisions]


def rate_fits(groups: Sequence[RateGroup], rate: Callable[[float], float], n_actions: int) -> bool:
    """Whether the agent explores with probability `rate(epsilon)`, in some accepted way."""
    strongest = (
        max(group.evidence(rate(group.epsilon), over_all_moves) for group in groups)
        for over_all_moves in (True, False)
    )
    return not refutes(min(strongest), len(EPSILONS) * n_actions)


def uneven_group(decisions: Decisions) -> tuple[int, int, list[int]] | None:
    """The number of options, the best's place and each place's count, where exploring is uneven."""
    explored = decisions.where(decisions.missed)
    found = []
    for options, best in {*zip(explored.options.tolist(), explored.best.tolist(), strict=True)}:
        chosen = explored.chosen[(explored.options == options) & (explored.best == best)]
        counts = np.bincount(chosen, minlength=options).tolist()
        others = counts[:best] + counts[best + 1 :]
        evidence = log_evidence(others, [1 / len(others)] * len(others))
        if refutes(evidence, decisions.row.shape[1] ** 2):
            found.append((evidence, options, best, counts))
    return max(found)[1:] if found else None
