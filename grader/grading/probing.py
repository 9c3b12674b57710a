"""Which probes are played, and what the `update` and `exploration` checks make of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grader import algorithms
from grader.algorithms import Algorithm
from grader.checks.examination import ProbeResults
from grader.checks.exploration import (
    check_exploration,
    has_clear_decisions,
    shows_its_own_epsilon,
)
from grader.checks.faults import Fault
from grader.checks.history import History
from grader.checks.introduction import Method
from grader.checks.mistakes import wrong_algorithm
from grader.checks.probes import Probe, Probes, rewired
from grader.checks.small_probes import SmallProbes
from grader.checks.update import UpdateCheck, UpdateVerdict
from grader.findings import Finding
from grader.grading.pool import GuestPool
from grader.grading.probe_player import NotLearned, ProbePlayer

# Episodes of further probes, while a student's own epsilon has not shown itself. They come to
# 60,000 steps, in which an epsilon of 0.0005 goes unseen 1 time in a million.
LONGER_RUNS = (1000, 1000, 5000, 5000)
_ACT_CHANGES_TABLE = Finding(
    code="act-changes-table",
    check="exploration",
    message="`act` changes the table, which only the update may do. The update itself is right.",
    hint="q[state] is the row itself, not a copy. Shuffling it or writing to it changes q.",
)


def run_probes(guests: GuestPool) -> ProbeResults:
    """An agent that was written for another algorithm's `update` is called as that one's."""
    wanted = guests.part.algorithm
    try:
        results = _Probing(guests, wanted).results()
    except NotLearned as found:
        return ProbeResults(wanted, playable=False, unbuilt=found.how)
    for other in _likelier_algorithms(results, guests.introduction.method("update")):
        as_other = _Probing(guests, other).results()
        if as_other.update.share == 1:
            mistake = wrong_algorithm(other, wanted)
            message = (
                f"{mistake.what} It is called as update(self, {', '.join(wanted.parameters)})."
            )
            finding = Finding(code=mistake.code, check="update", message=message, hint=mistake.hint)
            verdict = replace(as_other.update, share=1 - mistake.cost, faults=[Fault(finding)])
            return replace(as_other, update=verdict)
    return results


def _likelier_algorithms(results: ProbeResults, update: Method) -> Iterator[Algorithm]:
    """Those whose parameters a wrong `update` has: by name, or by number if it mostly raises."""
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
        self._assignment, self._part, self._algorithm = guests.assignment, guests.part, algorithm
        self._interface = self._assignment.settings.interface
        self._player = ProbePlayer(guests, algorithm)
        self._rng = np.random.default_rng(self._assignment.seed("probes"))
        self._words = guests.introduction.words

    def results(self) -> ProbeResults:
        player, interface = self._player, self._interface
        is_small = self._part.drives or interface.has_small_probes
        updating, acting = self._play_small() if is_small else self._play_usual()
        update, in_act = self._check_update(updating)
        complete = len(acting.histories) == len(acting.probes) and "act" not in player.failures
        exploration = check_exploration(
            acting.histories, complete, self._words, interface.own_epsilon
        )
        if self._part.entry and not exploration.measured and update.share < 1:
            # An adapter's table cannot be filled, and points need evidence.
            exploration = replace(
                exploration, earned=exploration.earned - {"rate", "greed"}, measured=True
            )
        if in_act:
            # Its choices then look poor too, since the record has the row as it was before.
            earned = exploration.earned - {"greed", "legality"}
            exploration = replace(exploration, earned=earned, faults=[in_act])
        else:
            faults = [player.located(each, acting.histories, "act") for each in exploration.faults]
            exploration = replace(exploration, faults=faults)
        return ProbeResults(
            self._algorithm,
            update,
            exploration,
            player.failures,
            playable=not (player.too_slow or update.rows_shared or in_act)
            and _can_learn_a_goal(updating.histories),
        )

    def _play_usual(self) -> tuple[_Played, _Played]:
        world, player = self._assignment.world, self._player
        is_graph = self._assignment.drawing.kind == "graph"
        probes = Probes(
            rewired(world, self._rng) if is_graph else world, self._algorithm, self._rng
        )
        for_update, for_act = probes.for_update(), probes.for_exploration()
        updating = player.play_all(for_update, "update")
        acting = player.play_all(for_act[:1], "act")
        if acting and not has_clear_decisions(acting):  # `update` left no best action to find
            acting = player.play_all(for_act, "act", alone=True, fill=True)
        else:
            acting += player.play_all(for_act[1:], "act")
        return _Played(for_update, updating), _Played(for_act, acting)

    def _play_small(self) -> tuple[_Played, _Played]:
        world, drives, player = self._assignment.world, self._part.drives, self._player
        small = SmallProbes(world, self._algorithm, self._interface, drives, self._rng)
        probes = small.all()
        histories = player.play_all(probes, "update")
        both = _Played(probes, histories)
        if len(histories) < len(probes):
            return both, both if drives else _Played(probes, player.play_all(probes, "act"))
        acting = _Played(list(probes), list(histories))
        for episodes in LONGER_RUNS if self._interface.own_epsilon else ():
            if shows_its_own_epsilon(acting.histories) or not has_clear_decisions(acting.histories):
                break
            acting.probes.append(small.probe("mixed", 0.5, 0.5, 0.0, episodes))
            acting.histories += player.play_all(acting.probes[-1:], "act")
        # The first two long runs tell SARSA from Q-learning, where epsilon is tiny.
        count = len(probes) + 2
        return _Played(acting.probes[:count], acting.histories[:count]), acting

    def _check_update(self, played: _Played) -> tuple[UpdateVerdict, Fault | None]:
        """Also the fault, if it is `act` that changes the table."""
        check, player = UpdateCheck(self._algorithm, self._interface, self._words), self._player
        verdict, histories = check(played.histories, len(played.probes)), played.histories
        if verdict.rule and not verdict.rule.stores and not self._part.drives:
            # A formula that lacks the reward leaves zeros as they are, but no other values.
            filled = player.play_all(played.probes, "update", fill=True)
            if (from_values := check(filled, len(played.probes))).rule and from_values.rule.stores:
                verdict, histories = replace(from_values, rule=verdict.rule), filled
        if verdict.faults and not verdict.is_understood and not self._part.drives:
            alone = player.play_all(played.probes, "update", alone=True)
            if (without_act := check(alone, len(played.probes))).is_right:
                moment = verdict.faults[-1]._replace(finding=_ACT_CHANGES_TABLE)
                return without_act, player.located(moment, histories, "act")
        faults = [player.located(fault, histories, "update") for fault in verdict.faults]
        return replace(verdict, faults=faults), None


def _can_learn_a_goal(histories: Sequence[History]) -> bool:
    """No run can succeed if a method never works, or if `update` fails at every goal."""
    if not any(history.acted.any() and history.updated.any() for history in histories):
        return False
    arrivals = [h.updated[h.probe.world.goals[h.next_states]] for h in histories]
    return any(updated.any() for updated in arrivals) or not any(map(len, arrivals))
