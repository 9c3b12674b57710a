"""What the sandbox reports about a loaded submission, checked for form."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

from grader.checks.faults import Words
from grader.sandbox.failures import MAX_NAME, MAX_TEXT, SourceLine, printable

MOST_NOTES = 20
LONGEST_WORD = 40  # for a state or an action


@dataclass(frozen=True)
class Method:
    """One of the agent's methods. The defaults describe one with no known fault."""

    exists: bool = True
    fits: bool = True  # the grader's call
    parameters: tuple[str, ...] = ()  # with `self`
    line: SourceLine | None = None


@dataclass(frozen=True)
class LoadInfo:
    notes: tuple[str, ...] = ()  # on what the loader left out
    methods: Mapping[str, Method] = field(default_factory=dict)
    words: Words = field(default_factory=Words)

    @classmethod
    def from_claim(cls, fields: Mapping[str, Any], source: Container[str]) -> "LoadInfo":
        methods = fields.get("methods")
        described = methods.items() if isinstance(methods, dict) else ()
        return cls(
            notes=tuple(filter(None, _texts(fields.get("notes"), MAX_TEXT)))[:MOST_NOTES],
            methods={name: _method(each, source) for name, each in described},
            words=Words(*(_texts(fields.get(key), LONGEST_WORD) for key in ("STATES", "ACTIONS"))),
        )

    def method(self, name: str) -> Method:
        return self.methods.get(name, Method())


def _method(claimed: object, source: Container[str]) -> Method:
    if not isinstance(claimed, dict):
        return Method()
    return Method(
        exists=claimed.get("exists") is not False,
        fits=claimed.get("fits") is not False,
        parameters=_texts(claimed.get("parameters"), MAX_NAME),
        line=SourceLine.from_claim(claimed, source),
    )


def _texts(claimed: object, limit: int) -> tuple[str, ...]:
    items = claimed if isinstance(claimed, list) else []
    return tuple(printable(item, limit) or "" for item in items)
