"""A finding of the probes, the moment that shows it, and the words that it is put in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from grader.findings import Finding
from grader.sandbox.failures import SourceLine


class Fault(NamedTuple):
    """Its texts call the student's functions `act` and `update`, in backquotes."""

    finding: Finding
    probe: int | None = None  # a place among the histories that were checked
    call: int = 0  # of the method, in that probe


def placed(finding: Finding, place: SourceLine | None) -> Finding:
    return finding.model_copy(update=place._asdict()) if place else finding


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
        return ", ".join(f"{self.action(a)}: {value:.6g}" for a, value, ok in pairs if ok)


def _name(names: Sequence[str], index: int) -> str:
    return names[index] if index < len(names) else str(index)
