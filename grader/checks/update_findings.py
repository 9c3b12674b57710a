"""Putting a wrong update into words, with a step that shows it."""

from dataclasses import dataclass

import numpy as np

from grader.algorithms import Algorithm
from grader.checks.diagnosis import Diagnosis
from grader.checks.transitions import Transitions
from grader.findings import Finding
from reference.algorithms import SARSA
from reference.mdp import Mask

_COMPARE_BY_HAND = (
    "Work this step out by hand from the update rule, then follow your code with the same numbers. "
    "Check the brackets, and which value stands for the next state."
)


@dataclass(frozen=True)
class Explainer:
    updates: Transitions
    algorithm: Algorithm
    accepted: Diagnosis  # the closest right rule
    shape: tuple[int, ...]
    first: int  # the number of the first state and action

    def findings(self, diagnosis: Diagnosis) -> list[Finding]:
        """The dearest mistake first, and last whatever no known mistake explains."""
        findings, right = [], self.accepted
        for mistake in sorted(diagnosis.mistakes, key=lambda mistake: -mistake.cost):
            names = [*mistake.change, *filter(None, [mistake.fitted])]
            without = diagnosis.rule._replace(**{name: getattr(right.rule, name) for name in names})
            shows = diagnosis.explained & ~self.updates.explained_by(without) & ~right.explained
            example = self._example(shows if shows.any() else ~right.explained)
            message = f"{mistake.what.format(rule=diagnosis.rule)} {example}"
            findings.append(
                Finding(code=mistake.code, check="update", message=message, hint=mistake.hint)
            )
        if diagnosis.unexplained:
            findings.append(self._unexplained(~diagnosis.explained))
        return findings

    def shifted_index(self) -> str | None:
        """Which index is off by one, if most updates land that far from their entry."""
        updates, (n_states, n_actions) = self.updates, self.shape
        state, action = np.divmod(updates.stray, n_actions)
        apart = (state - updates.state) % n_states, (action - updates.action) % n_actions
        names = {(1, 0): "state is", (0, 1): "action is", (1, 1): "state and action are"}
        for (down, across), name in names.items():
            for sign in (1, -1):
                moved = (apart[0] == sign * down % n_states) & (
                    apart[1] == sign * across % n_actions
                )
                if (moved & (updates.stray >= 0) & (updates.found == updates.old)).mean() > 0.3:
                    return name
        return None

    def _unexplained(self, wrong: Mask) -> Finding:
        updates = self.updates
        what, hint = f"update does not follow the {self.algorithm.title} rule.", _COMPARE_BY_HAND
        if shifted := self.shifted_index():
            what = f"update writes to the wrong entry: its {shifted} off by one."
            hint = (
                "States and actions reach your code already counted from 0, so they index q as is."
            )
        elif (updates.stray[wrong] >= 0).mean() > 0.5:
            wrong = wrong & (updates.stray >= 0)
            what = "A step changes entries other than the one being updated."
            hint = (
                "Look in act as well: q[state] is the row itself, not a copy. And a table made as "
                "[row] * n holds the same row n times."
            )
        elif not updates.next_actions[wrong].any():
            what = "update is wrong where the move ends the trial."
            hint = "At a terminal state there is no future, but the reward is still learned."
        elif (updates.alpha[wrong] > 1).all():
            what = "update is wrong where alpha is above 1."
            hint = "Either use such an alpha as it is, or clip it to 1."
        elif self._picks_a_next_action():
            what = "As in SARSA, the target uses one next action, but update picks its own."
            hint = f"The target of {self.algorithm.title} discounts {self.algorithm.future}."
        message = f"{what} {self._example(wrong)}"
        return Finding(code="wrong-update", check="update", message=message, hint=hint)

    def _picks_a_next_action(self) -> bool:
        """Whether each update is right for one entry or another of the next state's row."""
        rule, count = self.accepted.rule._replace(target=SARSA), len(self.updates.found)
        fits = [
            self.updates._replace(next_action=np.full(count, action)).explained_by(rule)
            for action in range(self.shape[1])
        ]
        return bool(np.any([self.accepted.explained, *fits], axis=0).all())

    def _example(self, among: Mask) -> str:
        updates, right, first, i = self.updates, self.accepted.rule, self.first, int(among.argmax())
        state, action = updates.state[i] + first, updates.action[i] + first
        text = (
            f"At step {updates.step[i] + 1} of a probe, action {action} led from state {state} to "
            f"state {updates.next_state[i] + first}, {self._arrival(i)}, with reward "
            f"{updates.reward[i]:g}, gamma {round(updates.gamma[i], 6):g} and alpha "
            f"{updates.alpha[i]:g}. Q({state},{action}) went from {updates.old[i]:.6g} to "
            f"{updates.found[i]:.6g}; expected {updates.expected(right)[i]:.6g}."
        )
        if updates.stray[i] >= 0:
            row, column = divmod(int(updates.stray[i]), self.shape[1])
            text += f" Q({row + first},{column + first}) changed too, and should not have."
        return text

    def _arrival(self, i: int) -> str:
        """What `update` was told of the next state, and the values that it could read there."""
        updates, told = self.updates, self.algorithm.parameters
        if not updates.next_actions[i]:
            return "which is terminal"
        values = ", ".join(
            f"{action + self.first}: {value:.6g}"
            for action, value in enumerate(updates.rows[i, 1])
            if updates.next_actions[i] >> action & 1
        )
        facts = [f"whose values were ({values})"]
        if "next_action" in told:
            facts.append(f"where action {updates.next_action[i] + self.first} was chosen")
        if "epsilon" in told:
            facts.append(f"where epsilon was {updates.epsilon[i]:g}")
        return " and ".join(facts)
