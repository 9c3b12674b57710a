"""Putting a wrong update into words, with a step that shows it."""

from dataclasses import dataclass

import numpy as np

from grader.algorithms import Algorithm, Mistake
from grader.checks.diagnosis import Diagnosis
from grader.checks.faults import Fault, Words
from grader.checks.formulas import SITUATIONS, Formula, right_formula
from grader.checks.polynomial import FUTURE, OLD, REWARD, Polynomial, written
from grader.checks.rules import SELF_LOOP, TERMINAL
from grader.checks.transitions import Transitions
from grader.findings import Finding, FindingCode
from reference.mdp import Mask

_COMPARE_BY_HAND = (
    "Work this step out by hand from the update rule, then follow your code with the same numbers. "
    "Check the brackets, and which value stands for the next state."
)
_NO_FUTURE = "At a terminal state there is no future, but the reward is still learned."
_SAME_RULE = "The same rule holds there too. Look at each condition in your update."
_OF_A_SLIP = {
    OLD: "Look at `old`: if it already equals the target, the update should change nothing.",
    REWARD: "Look at `reward`: the learning rate scales it, and nothing else does.",
    FUTURE: "Look at `future`: it is added, and scaled once by each rate that the homework has.",
}


def picks_its_own_action(algorithm: Algorithm, by_epsilon: bool) -> Mistake:
    """`by_epsilon`: it picks the best one the more often, the less there is to explore."""
    hint = f"The target of {algorithm.title} discounts {algorithm.future}."
    if algorithm.target.looks_ahead:
        what = "The target reads the value of one next action, and then another one is played."
        return Mistake("wrong-next-action", {}, 0.3, what, f"{hint} Choose it once, and keep it.")
    what = "The target uses one of the next state's values, but not always the one that it should."
    if by_epsilon:
        what = "As in SARSA, the target follows the exploring policy: `update` picks a next action."
    return Mistake("wrong-update", {}, 0.5, what, hint)


@dataclass(frozen=True)
class Explainer:
    updates: Transitions
    algorithm: Algorithm
    accepted: Diagnosis  # the closest right rule
    words: Words
    own_epsilon: bool

    def mistakes(self, diagnosis: Diagnosis, formula: Formula | None) -> list[Fault]:
        """The dearest first, which also shows the student's formula."""
        faults, right = list[Fault](), self.accepted
        for mistake in sorted(diagnosis.mistakes, key=lambda mistake: -mistake.cost):
            names = [*mistake.change, *filter(None, [mistake.fitted])]
            without = diagnosis.rule._replace(**{name: getattr(right.rule, name) for name in names})
            shows = diagnosis.explained & ~self.updates.explained_by(without) & ~right.explained
            what = mistake.what.format(rule=diagnosis.rule)
            among = shows if shows.any() else ~right.explained
            has_slips = formula and formula.slips(right_formula(self.updates))
            if formula and has_slips and diagnosis.rule.stores and not faults:
                what += f" {self._computes(formula, formula.usual)}"
                faults.append(self._fault(mistake.code, what, mistake.hint, among, formula.usual))
            else:
                faults.append(self._fault(mistake.code, what, mistake.hint, among))
        return faults

    def mistake(self, mistake: Mistake, among: Mask) -> Fault:
        return self._fault(mistake.code, mistake.what, mistake.hint, among)

    def formula(self, formula: Formula) -> Fault:
        wrong, slips = self._plainly_wrong(), formula.slips(right_formula(self.updates))
        there, is_there = formula.there or {}, self.updates.in_situation(formula.rule)
        if not slips:
            what = (
                f"The update is right, except where {SITUATIONS[formula.situation]}. "
                f"{self._computes(formula, there, 'There, it')}"
            )
            hint = _NO_FUTURE if formula.situation == TERMINAL else _SAME_RULE
            return self._fault("wrong-update", what, hint, wrong, there)
        hints = [_OF_A_SLIP.get(slip, _COMPARE_BY_HAND) for slip in slips]
        if not formula.future.is_right and FUTURE in slips:
            hints[-1] = f"The target of {self.algorithm.title} discounts {self.algorithm.future}."
        what, usual = self._computes(formula, formula.usual), wrong & ~is_there
        if (wrong & is_there).any():
            what += f" Where {SITUATIONS[formula.situation]}, it computes `{written(there)}`."
        shown = usual if usual.any() else wrong
        return self._fault("wrong-update", what, " ".join(hints), shown, formula.usual)

    def in_one_situation(self, wrong: Mask) -> Fault | None:
        """Where no formula fits the wrong steps, but they all have one thing in common."""
        updates = self.updates
        for where, holds, hint in (
            (SITUATIONS[TERMINAL], updates.next_actions == 0, _NO_FUTURE),
            ("the move is an episode's first", updates.is_first, "What is set up at a reset?"),
            ("alpha is above 1", updates.alpha > 1, "Use such an alpha as it is, or clip it to 1."),
            ("alpha is very small", updates.alpha < 0.01, _SAME_RULE),
            (SITUATIONS[SELF_LOOP], updates.state == updates.next_state, _SAME_RULE),
        ):
            if holds[wrong].all() and not holds.all():
                what = f"The update is right, except where {where}."
                return self._fault("wrong-update", what, hint, wrong)
        return None

    def wrong_future(self, wrong: Mask) -> Fault:
        """For a formula that is right whenever it has the right value for the next state."""
        used = self.updates.implied_future()[wrong.argmax()]
        what = (
            "`update` often takes a wrong value for the next state. Below, its result is what the "
            f"right formula gives for a value of {_shown(round(used, 6))}."
        )
        hint = (
            f"That value should be {self.algorithm.future}. Untried actions count as 0, and so "
            "does a terminal state. Follow the code that finds it, with the values above."
        )
        return self._fault("wrong-update", what, hint, wrong)

    def not_finite(self, spoils: Mask) -> Fault:
        value = self.updates.found[spoils.argmax()]
        what = f"`update` stores {value:g}, which then spreads to each value that depends on it."
        hint = (
            "Where does that come from? A search for the best value may start from -inf and find "
            "nothing. A terminal state is worth 0, and so is an action that has not been tried."
        )
        return self._fault("wrong-update", what, hint, spoils)

    def unexplained(self, wrong: Mask) -> Fault:
        updates = self.updates
        what, hint = f"`update` does not follow the {self.algorithm.title} rule.", _COMPARE_BY_HAND
        if (updates.stray[wrong] >= 0).mean() > 0.5:
            wrong = wrong & (updates.stray >= 0)
            what = "A step changes entries other than the one being updated."
            hint = "q[state] is a whole row, and q[state][action] one entry. Which do you write to?"
        return self._fault("wrong-update", what, hint, wrong)

    def _plainly_wrong(self) -> Mask:
        """Where epsilon is the student's own, the updates that no epsilon gives, if any."""
        updates, wrong = self.updates, ~self.accepted.explained
        if not self.own_epsilon:
            return wrong
        ends = [updates.having(epsilon=e).expected(self.accepted.rule) for e in (0.0, 1.0)]
        nearest = updates.found.clip(*np.sort(ends, axis=0))
        plainly = wrong & (np.abs(updates.found - nearest) > updates.tolerance)
        return plainly if plainly.any() else wrong

    def _computes(self, formula: Formula, terms: Polynomial, subject: str = "Your update") -> str:
        has_future = any(powers[FUTURE] for powers in terms)
        future = f", where `future` is {formula.future.words}" if has_future else ""
        return f"{subject} computes `{written(terms)}`{future}."

    def _fault(
        self, code: FindingCode, what: str, hint: str, among: Mask, terms: Polynomial | None = None
    ) -> Fault:
        updates = self.updates
        i = int(among.argmax())
        finding = Finding(
            code=code,
            check="update",
            message=f"{what} {self._example(i)}",
            hint=hint,
            formula=None if terms is None else written(terms),
        )
        return Fault(finding, int(updates.probe[i]), int(updates.step[i]))

    def _example(self, i: int) -> str:
        updates, words = self.updates, self.words
        state, action, alpha = updates.state[i], updates.action[i], updates.alpha[i]
        has_gamma = not (updates.gamma == 1).all()
        gamma = f", gamma {updates.gamma[i]:g}" if has_gamma else ""
        text = (
            f"In a test with made-up moves, action {words.action(action)} led from state "
            f"{words.state(state)} to state {words.state(updates.next_state[i])}, "
            f"{self._arrival(i)}, with reward {updates.reward[i]:g}{gamma} and alpha {alpha:g}. "
            f"{words.entry(state, action)} went from {updates.old[i]:.6g} to "
            f"{updates.found[i]:.6g}; expected {self._expected(i)}."
        )
        if updates.stray[i] >= 0:
            other = words.entry(*divmod(updates.stray[i], updates.rows.shape[2]))
            text += f" {other} changed, and should not have."
        return text

    def _expected(self, i: int) -> str:
        step = self.updates.where(np.arange(len(self.updates.found)) == i)
        options = [step.having(epsilon=e) for e in (0.0, 1.0)] if self.own_epsilon else [step]
        values = [_shown(option.expected(self.accepted.rule)[0]) for option in options]
        return values[0] if len({*values}) == 1 else "{} at epsilon 0, and {} at 1".format(*values)

    def _arrival(self, i: int) -> str:
        """What `update` was told of the next state, and the values that it could read there."""
        updates, told = self.updates, self.algorithm.parameters
        if not updates.next_actions[i]:
            return "which is terminal"
        legal = updates.is_legal_next[i]
        facts = [f"whose values were ({self.words.row(updates.rows[i, 1], legal)})"]
        if "next_action" in told:
            facts.append(f"where action {self.words.action(updates.next_action[i])} was chosen")
        if "epsilon" in told and not self.own_epsilon:
            facts.append(f"where epsilon was {updates.epsilon[i]:g}")
        return " and ".join(facts)


def _shown(value: float) -> str:
    """Without what rounding leaves of a 0."""
    return f"{round(value, 12) + 0:.6g}"
