"""A fault that the probes found, with the call that shows it, and the names that it uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.findings import ExampleRow, Finding
from grader.sandbox.failures import SourceLine

if TYPE_CHECKING:  # it loads Numba, which waits until the first guest is booting
    from grader.checks.history import History

# What is wrong with a line, by its role in a search for the best action.
FAULTS_OF_A_SEARCH = {
    "start": "The search starts from this value, and can end with it though no action has it.",
    "candidates": "This line keeps a legal action out of the search. An untried one is worth 0.",
    "empty": "This test does not notice that the search found no action.",
    "comparison": "This comparison does not keep the highest value that has been seen so far.",
    "decision": "This test can lead to a random move even when exploring is off.",
}


@dataclass(frozen=True)
class Fault:
    """A finding of the `update` or the `exploration` check, before its line is known.

    Its texts call the student's functions `act` and `update`, in backquotes.
    """

    finding: Finding
    history: "History | None" = None  # of the probe that shows it
    call: int = 0  # of the method, in that probe
    question: dict[str, Any] = field(default_factory=dict)  # for the tracer
    # The same fault in states of other kinds, where another line may be the cause.
    elsewhere: Sequence["Fault"] = ()


def kinds_of_row(rows: Any) -> Any:
    """Number the rows by the sign of their best value. Illegal actions are NaN.

    A search for the best value can go wrong in another way on each kind. A row with no legal
    action and a row of zeros are kinds of their own.
    """
    best = np.fmax.reduce(rows, axis=1)
    return np.select([np.isnan(best), ~np.nan_to_num(rows).any(axis=1)], [2, 3], np.sign(best))


def at_line(finding: Finding, line: SourceLine | None) -> Finding:
    return finding.model_copy(update=line._asdict()) if line else finding


@dataclass(frozen=True)
class Words:
    """States and actions as the student's code sees them: by default, numbers from 0."""

    states: Sequence[str] = ()
    actions: Sequence[str] = ()

    def state(self, index: Any) -> str:
        return _name(self.states, int(index))

    def action(self, index: Any) -> str:
        return _name(self.actions, int(index))

    def entry(self, state: Any, action: Any) -> str:
        return f"Q({self.state(state)}, {self.action(action)})"

    def row(self, values: Any, legal: Any) -> str:
        pairs = zip(range(len(values)), values, legal, strict=True)
        return ", ".join(f"action {self.action(a)} = {shown(v)}" for a, v, ok in pairs if ok)


def _name(names: Sequence[str], index: int) -> str:
    return names[index] if index < len(names) else str(index)


def shown(value: float) -> str:
    """Write a number with six digits, and without what rounding leaves of a 0."""
    return f"{round(float(value), 12) + 0:.6g}"


def number_row(label: str, value: float, working: str = "") -> ExampleRow:
    """Return a row of an example. An infinity is given as text, since JSON has none."""
    text = shown(value)
    return ExampleRow(
        label=label, value=float(text) if np.isfinite(value) else text, working=working
    )


def digits(values: Any) -> Any:
    """Count the digits that each row of numbers takes to write. The simplest example has fewest."""
    values = np.nan_to_num(np.asarray(values, float), nan=0.0, posinf=0.0, neginf=0.0)
    decimals = sum(~np.isclose(values.round(n), values, rtol=2e-7, atol=0) for n in range(7))
    return (decimals + np.log10(1 + np.abs(values))).sum(axis=1)


def finite(values: Any) -> list[float]:
    """Return the finite numbers among `values`, which are all that can be sent to the tracer."""
    return [value for value in np.ravel(values).astype(float).tolist() if np.isfinite(value)]
