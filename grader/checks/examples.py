"""Turns each mistake of a hypothesis into a fault: a finding, an example and a step to trace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.algorithms import Algorithm, Fit, Mistake
from grader.checks.faults import Fault, Words, digits, finite, kinds_of_row, number_row, shown
from grader.checks.formulas import FUTURE, formula_of, polynomial_of, variables_of, written
from grader.checks.history import History
from grader.checks.hypotheses import LITTLE, Hypothesis
from grader.checks.mistakes import IN_ONE_SITUATION, SKIPS_SOME, finding_of
from grader.checks.rules import BEST_OF_LAST_STATE, Reduction, Rule
from grader.checks.transitions import Transitions
from grader.findings import Example, ExampleRow
from reference.mdp import Floats, Mask

# An example counts as so many digits longer if it has one of these drawbacks.
MADE_UP_MOVE, HARD_TO_SEE = 30, 15
_BY_THE_OLD_STATE = Reduction(BEST_OF_LAST_STATE)


def _kinds_of_next_row(steps: Transitions) -> Any:
    return kinds_of_row(np.where(steps.is_legal_next, steps.rows[:, 1], np.nan))


@dataclass(frozen=True)
class Examples:
    histories: Sequence[History]
    updates: Transitions  # of those histories
    hypothesis: Hypothesis
    algorithm: Algorithm
    words: Words
    own_epsilon: bool

    def faults(self) -> list[Fault]:
        """Return the costliest first, which also gives the student's formula."""
        mistakes = sorted(self.hypothesis.mistakes, key=lambda mistake: -mistake.cost)
        return [self._fault_by_kind(mistake, mistake is mistakes[0]) for mistake in mistakes]

    def _fault_by_kind(self, mistake: Mistake, with_formula: bool) -> Fault:
        """Show a mistake at its plainest step, and a wrong next-state value on each kind of row."""
        updates, hypothesis = self.updates, self.hypothesis
        wrong, plainest = self._showing(mistake)
        fault = self._fault(updates.where(plainest), mistake, with_formula)
        if mistake.source != "value":
            return fault
        own = self._own_variables(updates, mistake)[:, FUTURE]
        right = variables_of(self._with_epsilon(updates), hypothesis.right)[:, FUTURE]
        wrong &= ~np.isclose(own, right) & np.isfinite(updates.largest_input)
        kinds = _kinds_of_next_row(updates)
        shown_kind = kinds_of_row(np.array([[*fault.question["rows"][0], np.nan]]))
        others = (
            updates.where(wrong & (kinds == k)) for k in np.setdiff1d(kinds[wrong], shown_kind)
        )
        return replace(fault, elsewhere=[self._fault(steps, mistake, False) for steps in others])

    def _fault(self, steps: Transitions, mistake: Mistake, with_formula: bool) -> Fault:
        updates, hypothesis = self.updates, self.hypothesis
        right, own = (formula_of(rule, updates) for rule in (hypothesis.right, hypothesis.rule))
        message, formula = mistake.message, None
        if with_formula and mistake.fit is Fit.EXACT and hypothesis.rule.stores:
            if own != right:
                message += f" Your code computes `{own}`, where `old` is the entry's value"
                message += " and `future` is the next state's." if "future" in own else "."
            if own != right or len(hypothesis.rule.terms):
                is_exception = own == right and hypothesis.rule.situation > 0
                formula = formula_of(hypothesis.rule, updates, is_exception)
        simplest = self._length(steps).argmin(0, keepdims=True)
        example = self._example(steps.where(simplest), mistake)
        finding = finding_of(mistake, message=message, formula=formula, example=example)
        kinds = _kinds_of_next_row(steps)
        steps = steps.where(kinds == kinds[simplest])  # so that the line explains the example
        step = steps.where(self._ambiguity(steps, mistake).argmin(0, keepdims=True))
        history = self.histories[step.probe[0]]
        return Fault(finding, history, int(step.step[0]), self._question(step, mistake))

    def _showing(self, mistake: Mistake) -> tuple[Mask, Mask]:
        """Mark the steps that show this mistake, and those that show it most plainly."""
        updates, hypothesis = self.updates, self.hypothesis
        shows = ~hypothesis.without(mistake).explains(updates)
        ends = [updates.having(epsilon=e).expected(hypothesis.right) for e in (0.0, 1.0)]
        beyond_any_epsilon = np.abs(updates.found - updates.found.clip(*np.sort(ends, axis=0)))
        wishes = [
            hypothesis.explains(updates),
            ~updates.explained_by(hypothesis.right),
            np.isfinite(updates.largest_input),
            ~np.isfinite(updates.found) & (mistake.fit < Fit.EXACT),
            updates.stray >= 0,
            (beyond_any_epsilon > updates.tolerance) & self.own_epsilon,
            ~updates.in_situation(hypothesis.rule),
            updates.gamma > LITTLE,
            updates.explained_by(Hypothesis(hypothesis.right, (mistake,)).rule),  # it alone shows
        ]
        plainest = shows = shows if shows.any() else wishes[1]
        for wish in wishes:
            plainest = plainest & wish if (plainest & wish).any() else plainest
        return shows & wishes[0], plainest

    def _length(self, steps: Transitions) -> Floats:
        """Score how much work each step is to check by hand."""
        expected = steps.expected(self.hypothesis.right)
        numbers = [steps.old, steps.reward, steps.alpha, steps.gamma, steps.found, expected]
        next_values = np.where(steps.is_legal_next, steps.rows[:, 1], 0)
        is_real = np.array([history.probe.name == "example" for history in self.histories])
        is_hard_to_see = np.isclose(steps.found, expected, rtol=0.02) & (steps.stray < 0)
        is_hard_to_see |= steps.state == steps.next_state
        own = variables_of(self._with_epsilon(steps), self.hypothesis.rule)[:, FUTURE]
        is_hard_to_see |= (own == 0) & (next_values != 0).any(axis=1)  # a 0 could be anything
        length = digits(np.column_stack([*numbers, next_values]))
        return np.asarray(
            length + MADE_UP_MOVE * ~is_real[steps.probe] + HARD_TO_SEE * is_hard_to_see
        )

    def _example(self, step: Transitions, mistake: Mistake) -> Example:
        words, right, told = self.words, self.hypothesis.right, self.algorithm.parameters
        state, action, next_state = step.state[0], step.action[0], step.next_state[0]
        entry, goes_on = words.entry(state, action), bool(step.next_actions[0])
        start, end = words.state(state), words.state(next_state)
        move = f"action {words.action(action)} from state {start} to state {end}"
        rows = [
            ExampleRow(label="Move", value=move if goes_on else f"{move}, which ends the episode"),
            number_row("Reward", step.reward[0]),
            number_row("Alpha", step.alpha[0]),
        ]
        if len(np.unique(self.updates.gamma)) > 1:
            rows.append(number_row("Gamma", step.gamma[0]))
        if goes_on and "epsilon" in told and not self.own_epsilon:
            rows.append(number_row("Epsilon", step.epsilon[0]))
        rows.append(number_row(f"{entry} before", step.old[0]))
        if goes_on:
            values = words.row(step.rows[0, 1], step.is_legal_next[0])
            rows.append(ExampleRow(label="Next state's values", value=values))
        if goes_on and "next_action" in told and not step.is_cut[0]:
            rows.append(ExampleRow(label="Next action", value=words.action(step.next_action[0])))
        options = {"": step}
        if goes_on and "epsilon" in told and self.own_epsilon:
            options = {f" at epsilon {e:g}": step.having(epsilon=e) for e in (0.0, 1.0)}
        for at, option in options.items():
            working = self._working(option, right, variables_of(option, right))
            rows.append(number_row(f"Expected {entry}{at}", option.expected(right)[0], working))
        rows.append(number_row(f"Your {entry}", step.found[0], self._own_working(step, mistake)))
        if step.stray[0] >= 0:
            other = words.entry(*divmod(step.stray[0], step.rows.shape[2]))
            rows.append(number_row(f"Your {other}", step.stray_value[0], "should not change"))
        is_real = self.histories[step.probe[0]].probe.name == "example"
        caption = f"One step of a test run{'' if is_real else ' with made-up moves'}"
        return Example(caption=caption, rows=rows)

    def _working(self, step: Transitions, rule: Rule, variables: Floats) -> str:
        """Write the formula of `rule` with this step's numbers."""
        polynomial = polynomial_of(rule, self.updates, bool(step.in_situation(rule)[0]))
        text = written(polynomial, [shown(value) for value in variables[0]])
        return text if " " in text else ""

    def _own_working(self, step: Transitions, mistake: Mistake) -> str:
        rule = self.hypothesis.rule
        variables = self._own_variables(step, mistake)
        is_known = mistake.fit is not Fit.UNKNOWN and bool(np.isfinite(variables).all())
        is_known &= not (self.own_epsilon and "epsilon" in self.algorithm.parameters)
        if not is_known or not rule.stores or step.stray[0] >= 0:
            return ""
        if mistake.covers and (
            mistake in (*IN_ONE_SITUATION, SKIPS_SOME) or not step.next_actions[0]
        ):
            return ""
        return self._working(step, rule, variables) + (", truncated" if rule.truncates else "")

    def _own_variables(self, steps: Transitions, mistake: Mistake) -> Floats:
        """Return the formula's variables as the student's code had them."""
        variables = variables_of(self._with_epsilon(steps), self.hypothesis.rule)
        if mistake.covers:
            variables[:, FUTURE] = steps.implied_next_value().round(9)
        elif not any(powers[FUTURE] for powers in polynomial_of(self.hypothesis.rule, steps)):
            variables[:, FUTURE] = 0
        return variables

    def _right_values(self, steps: Transitions, mistake: Mistake) -> Floats:
        """Return every number that code without this mistake may compute. The result is last."""
        epsilon, rule = steps.epsilon, self.hypothesis.without(mistake).rule
        steps = self._with_epsilon(steps)
        old, reward, future, alpha, gamma = variables_of(steps, rule).T
        parts = [old, reward, future, gamma * future, gamma * future - old, reward - old]
        parts += [reward + gamma * future, reward + gamma * future - old]
        rates = [alpha, gamma, 1 - alpha, alpha * gamma, epsilon, 1 - epsilon]
        scaled = [alpha * part for part in parts]
        results = [(1 - alpha) * old, -parts[-1], -scaled[-1], steps.reward, steps.expected(rule)]
        return np.column_stack([*parts, *rates, *scaled, *results])

    def _ambiguity(self, steps: Transitions, mistake: Mistake) -> Floats:
        """Count each step's coincidences, which could send the tracer after the wrong variable."""
        own, right = self._own_variables(steps, mistake), self._right_values(steps, mistake)
        alike = np.isclose(own[:, :, None], right[:, None, :]).sum(axis=(1, 2))
        alike += (own == 0).sum(axis=1) + 10 * (steps.found == steps.old)
        alike += 3 * (right[:, FUTURE] <= 0)  # which a search that starts from 0 misses too
        alike += 100 * (steps.step == 0)  # the tracer cannot see a training loop's first move
        return np.asarray(alike + steps.step / 1000)

    def _question(self, step: Transitions, mistake: Mistake) -> dict[str, Any]:
        own, right = self._own_variables(step, mistake)[0], self._right_values(step, mistake)[0]
        cell = step.state[0] * step.rows.shape[2] + step.action[0]
        next_row, rule = step.rows[0, 1], self.hypothesis.rule
        is_skipped = mistake.source == "value" and rule.stores and step.found[0] == step.old[0]
        return {
            "source": "skipped" if is_skipped else mistake.source,
            "cell": int(step.stray[0] if mistake.source == "other entry" else cell),
            "indices": [int(step.state[0]), int(step.action[0])],
            "right": finite(right),
            "wrong": finite([v for v in own if not np.isclose(v, right).any()]),
            "rows": [finite(next_row[step.is_legal_next[0]]), finite(next_row)],
            "reads_old_state": rule.looks_at_current_state or rule.target == _BY_THE_OLD_STATE,
            "reward": float(np.nan_to_num(rule.learned_final_reward)),
        }

    def _with_epsilon(self, steps: Transitions) -> Transitions:
        """Fill in an epsilon that the student's code chooses: the one that fits, or else 0."""
        if not np.isnan(steps.epsilon).any():
            return steps
        low, high = (steps.having(epsilon=e).expected(self.hypothesis.rule) for e in (0.0, 1.0))
        fitted = np.nan_to_num((steps.found - low) / (high - low), posinf=0, neginf=0).clip(0, 1)
        return steps._replace(epsilon=fitted * (self.hypothesis.fit is Fit.EXACT))
