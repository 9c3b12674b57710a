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
CLEAR_GAP, CLEAR_GAP_BY_SIZE = 0.5, 0.02


class Decisions(NamedTuple):
    """Arrays by decision. `best` and `chosen` are positions in the list of legal actions."""

    probe: Ints
    call: Ints  # of `act`, in its probe
    is_first: Mask  # of an episode, in a student's own training loop
    is_late: Mask  # in the last fifth of its probe
    state: Ints
    action: Ints
    epsilon: Floats  # clipped at 1
    row: Floats  # NaN where illegal
    options: Ints
    best: Ints
    chosen: Ints
    fits_old_row: Mask  # the action is best in the last move's state, before or after its update
    is_repeat: Mask  # of the last move's action

    def where(self, mask: Mask) -> "Decisions":
        return Decisions._make(column[mask] for column in self)

    @property
    def missed(self) -> Mask:
        return np.asarray(self.chosen != self.best)

    @property
    def situation(self) -> Ints:
        """One number for a state and its best action."""
        return np.asarray(self.state * self.row.shape[1] + self.best)


def decisions_of(histories: Sequence[History], with_ties: bool = False) -> Decisions:
    """Collect the clear decisions. `with_ties` adds those clearly worse than several best ones."""
    parts = [_decisions_of(index, history, with_ties) for index, history in enumerate(histories)]
    return Decisions(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _decisions_of(index: int, history: History, with_ties: bool) -> Decisions:
    step, state, action, epsilon = history.choices
    legal, rows = history.probe.world.legal[state], history.rows(state, step)
    each = np.arange(len(step))
    values = np.where(legal, rows, -np.inf)
    top = values.max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        close = values >= top - CLEAR_GAP * history.probe.unit - CLEAR_GAP_BY_SIZE * np.abs(top)
    options, position = legal.sum(axis=1), legal.cumsum(axis=1) - 1
    clear = (close.sum(axis=1) == 1) | (with_ties & ~close[each, action])
    clear &= np.isfinite(top[:, 0]) & (options > 1)
    old_rows = [history.rows(np.roll(state, 1), time) for time in ((step - 1).clip(0), step)]
    owns_loop = history.probe.episodes > 0
    if owns_loop:  # it may choose before the last update, which must not have changed this row
        clear &= history.is_first | (state != np.roll(state, 1))
    return Decisions(
        np.full(len(step), index),
        each,
        history.is_first[np.minimum(step, len(history.steps) - 1)] & owns_loop,
        each >= 0.8 * len(step),
        state,
        action,
        np.minimum(epsilon, 1.0),
        np.where(legal, rows, np.nan),
        options,
        position[each, values.argmax(axis=1)],
        position[each, action],
        (np.argmax(old_rows, axis=2) == action).any(axis=0),
        action == np.roll(action, 1),
    ).where(clear & history.acted)


@dataclass(frozen=True)
class RateGroup:
    epsilon: float
    options: int
    decisions: int
    misses: int

    def miss_share(self, rate: float, over_all_moves: bool) -> float:
        """Return the share of moves that miss the best action. A draw over all moves may hit it."""
        return rate * (1 - 1 / self.options) if over_all_moves else rate

    def evidence(self, rate: float, over_all_moves: bool) -> float:
        share = self.miss_share(rate, over_all_moves)
        return log_evidence((self.misses, self.decisions - self.misses), (share, 1 - share))


def rate_groups(decisions: Decisions) -> list[RateGroup]:
    groups = []
    for epsilon in np.unique(decisions.epsilon).tolist():
        here = decisions.where(decisions.epsilon == epsilon)
        for options in np.unique(here.options).tolist():
            missed = here.missed[here.options == options]
            groups.append(RateGroup(epsilon, options, len(missed), int(missed.sum())))
    return groups


def evidence_against(groups: Sequence[RateGroup], rate: Callable[[float], float]) -> float:
    """Return the evidence that the agent explores at `rate(epsilon)` in neither accepted way."""
    return min(
        max((group.evidence(rate(group.epsilon), over_all_moves) for group in groups), default=0)
        for over_all_moves in (True, False)
    )


def rate_fits(groups: Sequence[RateGroup], rate: Callable[[float], float], n_actions: int) -> bool:
    return not refutes(evidence_against(groups, rate), len(EPSILONS) * n_actions)


def misses_depend_on(labels: Ints | Mask, decisions: Decisions) -> bool:
    """Return whether decisions with some label miss clearly more or less often than others."""
    strongest, count = 0.0, 0
    for options in np.unique(decisions.options):
        alike = decisions.options == options
        share = float(decisions.missed[alike].mean())
        for label in np.unique(labels[alike]):
            missed = decisions.missed[alike & (labels == label)]
            counts = int(missed.sum()), int((~missed).sum())
            strongest, count = max(strongest, log_evidence(counts, (share, 1 - share))), count + 1
    return refutes(strongest, count)


class Shortfall(NamedTuple):
    """How often exploring took one position in the list of actions, where that was not the best."""

    evidence: float
    options: int
    position: int
    taken: int
    chances: int


def uneven_exploring(decisions: Decisions) -> Shortfall | None:
    """Return the clearest proof that some action is explored too seldom, if there is one."""
    explored = decisions.where(decisions.missed)
    n_actions, found = decisions.row.shape[1], []
    for options in np.unique(explored.options[explored.options > 2]).tolist():
        here, share = explored.where(explored.options == options), 1 / (options - 1)
        counts = np.zeros((options, options), int)  # by the best position and the chosen one
        np.add.at(counts, (here.best, here.chosen), 1)
        for position in range(options):
            taken, chances = int(counts[:, position].sum()), int((here.best != position).sum())
            evidence = log_evidence((taken, chances - taken), (share, 1 - share))
            found.append(Shortfall(evidence, options, position, taken, chances))
            others = np.delete(counts[position], position)
            rarest = int(others.argmin())
            evidence = log_evidence(others.tolist(), [share] * len(others))
            seen = rarest + (rarest >= position), int(others.min()), int(others.sum())
            found.append(Shortfall(evidence, options, *seen))
    proven = [each for each in found if refutes(each.evidence, 2 * n_actions**2)]
    return min(proven, key=lambda n: (n.taken / n.chances, -n.evidence), default=None)
