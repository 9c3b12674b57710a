"""Putting a wrong choice of moves into words, with the counts or the row that show it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from grader.checks.decisions import Decisions, Neglect, RateGroup, rate_groups
from grader.checks.faults import Fault, Words
from grader.findings import Finding, FindingCode

ALWAYS_THE_SAME = "`act` never explores. It kept to one move in each state, whatever epsilon was."
_HINTS: dict[FindingCode, str] = {
    "never-explores": "Follow your code with an epsilon of 1. Is a random move made, and used?",
    "never-exploits": "Follow your code with an epsilon of 0. Which actions are still candidates?",
    "inverted-epsilon": "Epsilon is the chance of exploring. Which branch does a small one take?",
    "fixed-epsilon": "Where does your chance of exploring come from? It is not always the same.",
    "wrong-exploration-rate": (
        "Work out the exact chance that your test passes, for an epsilon such as 0.04 or 0.86."
    ),
    "uneven-exploration": (
        "List every value that your random draw can take. Is its upper bound included?"
    ),
    "not-greedy": (
        "When it does not explore, your code should pick the legal action of highest value. Try it "
        "on the row above. Check which state's row it reads, the direction of each comparison, and "
        "what a search starts from."
    ),
}
_PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


class Problem(NamedTuple):
    code: FindingCode
    message: str
    costs: set[str]  # parts of the check
    probe: Any = None
    call: Any = 0

    @property
    def fault(self) -> Fault:
        hint = _HINTS[self.code]
        finding = Finding(code=self.code, check="exploration", message=self.message, hint=hint)
        return Fault(finding, None if self.probe is None else int(self.probe), int(self.call))

    def only(self, where: str) -> "Problem":
        """The same problem, in one situation and so for one part of the check."""
        message = f"Only {where}, {self.message} All other moves are chosen rightly."
        return self._replace(message=message, costs={min(self.costs)})


@dataclass(frozen=True)
class Teller:
    words: Words

    def of_rate(
        self, code: FindingCode, what: str, decisions: Decisions, costs: set[str]
    ) -> Problem:
        """With the counts that are hardest to square with epsilon."""

        def distance(group: RateGroup) -> tuple[float, int]:
            return min(group.evidence(group.epsilon, a) for a in (True, False)), group.decisions

        group = max(rate_groups(decisions), key=distance)
        low, high = (
            round(group.decisions * group.miss_share(group.epsilon, a)) for a in (True, False)
        )
        expected = f"{low}" if low == high else f"about {low} to {high}"
        message = (
            f"`act` {what}. In a test with epsilon {group.epsilon:g} and {group.options} legal "
            f"actions, it took another action than the best in {group.misses} of "
            f"{group.decisions} moves; expected {expected}."
        )
        is_typical = decisions.missed == (group.misses > high)
        i = np.argmax((decisions.epsilon == group.epsilon) & is_typical & (decisions.call > 0))
        return Problem(code, message, costs, decisions.probe[i], decisions.call[i])

    def of_choice(
        self,
        what: str,
        decisions: Decisions,
        i: int,
        costs: set[str] | None = None,
        with_epsilon: bool = True,
    ) -> Problem:
        row, words = decisions.row[i], self.words
        test = "a test with epsilon 0" if with_epsilon else "a test"
        message = (
            f"`act` {what}. In {test}, state "
            f"{words.state(decisions.state[i])} had the values ({words.row(row, ~np.isnan(row))}), "
            f"and it chose action {words.action(decisions.action[i])}; expected action "
            f"{words.action(np.nanargmax(row))}."
        )
        return Problem(
            "not-greedy", message, costs or {"greed"}, decisions.probe[i], decisions.call[i]
        )

    def of_neglect(self, neglect: Neglect, decisions: Decisions) -> Problem:
        options, place = neglect.options, neglect.place
        if options == decisions.row.shape[1]:
            which = f"action {self.words.action(place)}"
        else:
            ordinal = _PLACES[place] if place < len(_PLACES) else f"{place + 1}th"
            which = f"the {ordinal} of {options} legal actions"
        message = (
            f"`act` does not give all actions the same chance when it explores. In a test, it "
            f"picked {which} in {neglect.taken} of {neglect.chances} moves that passed over the "
            f"best action; expected about {round(neglect.chances / (options - 1))}."
        )
        i = np.argmax(decisions.missed & (decisions.call > 0))
        return Problem(
            "uneven-exploration", message, {"spread"}, decisions.probe[i], decisions.call[i]
        )
