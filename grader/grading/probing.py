"""Which probes are played, and what the `update` and `exploration` checks make of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from grader import algorithms
from grader.algorithms import Algorithm, Fit
from grader.checks.capabilities import Capabilities
from grader.checks.examination import (
    ProbeResults,
    repeats_the_updates_mistake,
    without_stale_first_moves,
)
from grader.checks.exploration import (
    PARTS,
    check_exploration,
    has_clear_decisions,
    needs_more_moves,
)
from grader.checks.faults import Fault
from grader.checks.history import History
from grader.checks.load_info import Method
from grader.checks.mistakes import NOT_STORED, SHARED_ROWS
from grader.checks.probes import Probe, Probes, rewired
from grader.checks.update import UpdateCheck, UpdateVerdict, as_another_algorithm
from grader.grading.locating import Locator
from grader.grading.pool import GuestPool
from grader.grading.probe_player import NotLearned, ProbePlayer

# Episodes of further probes, while a student's own epsilon has not shown itself. They come to
# 60,000 steps, in which an epsilon of 0.0005 goes unseen 1 time in a million. Where epsilon is
# given, the steady probes are repeated as many times, while its rate is in doubt.
LONGER_RUNS = (1000, 1000, 5000, 5000)


def run_probes(guests: GuestPool) -> ProbeResults:
    """Run the probes. An `update` with another algorithm's parameters is probed as that one."""
    wanted = guests.part.algorithm
    try:
        results = _Probing(guests, wanted).results()
    except NotLearned as found:
        return ProbeResults(wanted, playable=False, unbuilt=found.how)
    for other in _likelier_algorithms(results, guests.load_info.method("update")):
        as_other = _Probing(guests, other).results()
        if as_other.update.share == 1:
            return replace(as_other, update=as_another_algorithm(as_other.update, other, wanted))
    return results


def _likelier_algorithms(results: ProbeResults, update: Method) -> Iterator[Algorithm]:
    """Yield the algorithms whose parameters a wrong `update` has, by name or by number."""
    declared = update.parameters[1:]
    if results.update.share == 1 or declared == results.algorithm.parameters:
        return
    failure = results.failures.get("update")
    mostly_raises = failure is not None and failure.code == "crash" and results.update.share < 0.5
    for other in map(algorithms.named, algorithms.names()):
        fits = mostly_raises and len(declared) == len(other.parameters)
        if other is not results.algorithm and (fits or declared == other.parameters):
            yield other


@dataclass
class _Played:
    probes: list[Probe]
    histories: list[History]


class _Probing:
    def __init__(self, guests: GuestPool, algorithm: Algorithm) -> None:
        self._guests, self._assignment, self._algorithm = guests, guests.assignment, algorithm
        self._can = Capabilities.of(guests.assignment, guests.part)
        self._player = ProbePlayer(guests, algorithm)
        self._rng = np.random.default_rng(self._assignment.seed("probes"))
        self._words = guests.load_info.words

    def results(self) -> ProbeResults:
        player, can = self._player, self._can
        updating, acting = self._play_usual() if can.can_vary_within_a_run else self._play_steady()
        update, by_act = self._check_update(updating)
        is_whole = len(acting.histories) == len(acting.probes)
        histories = without_stale_first_moves(acting.histories, update)
        is_complete = is_whole and "act" not in player.failures
        exploration = check_exploration(histories, is_complete, self._words, can)
        exploration = exploration.given_the_update(update.share, by_act, can)
        results = ProbeResults(
            self._algorithm,
            update,
            exploration,
            player.failures,
            playable=not (player.too_slow or update.has(SHARED_ROWS) or by_act)
            and _can_learn_a_goal(updating.histories),
        )
        like, every_run = None, list(dict.fromkeys([*histories, *updating.histories]))
        if is_whole and repeats_the_updates_mistake(results, every_run, can):
            like, exploration = update.findings[0], replace(exploration, earned=PARTS)
        locator = Locator(self._guests, player, like)
        faults = locator.locate_failures(every_run) + locator.located(exploration.faults)
        return replace(results, exploration=replace(exploration, faults=faults))

    def _play_usual(self) -> tuple[_Played, _Played]:
        world, player = self._assignment.world, self._player
        is_graph = self._assignment.drawing.kind == "graph"
        world = rewired(world, self._rng) if is_graph else world
        probes = Probes(world, self._algorithm, self._rng, self._can)
        for_update, for_act = probes.for_update(), probes.for_exploration()
        updating = player.play_all(for_update, "update")
        acting = player.play_all(for_act[:1], "act")
        if acting and not has_clear_decisions(acting):  # `update` left no best action to find
            acting = player.play_all(for_act, "act", alone=True, fill=True)
        else:
            acting += player.play_all(for_act[1:], "act")
        return _Played(for_update, updating), _Played(for_act, acting)

    def _play_steady(self) -> tuple[_Played, _Played]:
        player, can = self._player, self._can
        maker = Probes(self._assignment.world, self._algorithm, self._rng, can)
        probes = maker.steady()
        histories = player.play_all(probes, "update")
        both = _Played(probes, histories)
        if len(histories) < len(probes):
            if can.can_isolate_methods:
                return both, _Played(probes, player.play_all(probes, "act"))
            return both, both
        acting = _Played(list(probes), list(histories))
        for episodes in LONGER_RUNS:
            if not needs_more_moves(acting.histories, can):
                break
            is_long = can.chooses_epsilon
            more = [maker.small("mixed", 0.5, 0.5, 0.0, episodes)] if is_long else maker.steady()
            acting.probes += more
            acting.histories += player.play_all(more, "act")
        # The first two long runs tell SARSA from Q-learning, where epsilon is tiny.
        count = len(probes) + (2 if can.chooses_epsilon else 0)
        updating = _Played(acting.probes[:count], acting.histories[:count])
        if can.can_isolate_methods:
            acting.probes += (more := [maker.cancelling() for _ in range(3)])
            acting.histories += player.play_all(more, "act")
        return updating, acting

    def _check_update(self, played: _Played) -> tuple[UpdateVerdict, Fault | None]:
        """Return the verdict, and a fault if it turns out to be `act` that changes the table."""
        player, planned = self._player, len(played.probes)
        check = UpdateCheck(self._algorithm, self._can, self._words, cache(self._play_examples))
        verdict = check(played.histories, planned)
        if verdict.has(NOT_STORED) and self._can.can_fill_table:
            # A formula that lacks the reward leaves zeros as they are, but no other values.
            from_values = check(player.play_all(played.probes, "update", fill=True), planned)
            if from_values.rule and from_values.rule.stores:
                verdict = replace(from_values, rule=verdict.rule)
        if verdict.faults and verdict.fit < Fit.CHECKED and self._can.can_isolate_methods:
            without_act = check(player.play_all(played.probes, "update", alone=True), planned)
            if without_act.is_right:
                return without_act, verdict.faults[-1]
        return replace(verdict, faults=Locator(self._guests, player).located(verdict.faults)), None

    def _play_examples(self) -> list[History]:
        rng = np.random.default_rng(self._assignment.seed("examples"))
        probes = Probes(self._assignment.world, self._algorithm, rng, self._can)
        return self._player.play_examples(probes.for_examples())


def _can_learn_a_goal(histories: Sequence[History]) -> bool:
    """Return whether both methods ever work, and `update` does so on reaching a goal."""
    if not any(history.acted.any() and history.updated.any() for history in histories):
        return False
    arrivals = [h.updated[h.probe.world.goals[h.next_states]] for h in histories]
    return any(updated.any() for updated in arrivals) or not any(map(len, arrivals))
