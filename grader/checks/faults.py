"""A finding of the probes, the moment that shows it, and the words that it is put in."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from grader.findings import Finding
from grader.sandbox.failures import printable


class Fault(NamedTuple):
    """Its texts call the student's functions `act` and `update`, in backquotes."""

    finding: Finding
    probe: int | None = None  # a place among the histories that were checked
    call: int = 0  # of the method, in that probe


@dataclass(frozen=True)
class Words:
    """States and actions as the student's code sees them: by default, numbers from 0."""

    states: Any = None  # the sandbox's claims
    actions: Any = None

    def state(self, index: Any) -> str:
        return _name(self.states, int(index))

    def action(self, index: Any) -> str:
        return _name(self.actions, int(index))

    def entry(self, state: Any, action: Any) -> str:
        return f"Q({self.state(state)}, {self.action(action)})"

    def row(self, values: Any, legal: Any) -> str:
        pairs = zip(range(len(values)), values, legal, strict=True)
        return ", ".join(f"{self.action(a)}: {value:.6g}" for a, value, ok in pairs if ok)


def _name(names: Any, index: int) -> str:
    is_listed = isinstance(names, list) and index < len(names)
    return (printable(names[index], 40) if is_listed else None) or str(index)
