"""Globals and class attributes, under names that stay the same when the module is loaded again."""

import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from ..rewrite.source import Sources


def name_of(holder: Any) -> str:
    """Return the name of a class, a module or a module's dict."""
    if isinstance(holder, type):
        return f"{holder.__module__}:{holder.__qualname__}"
    return str((holder if isinstance(holder, dict) else vars(holder))["__name__"])


class Namespaces:
    """The student's modules and classes that an agent can reach, as one object's attributes."""

    def __init__(self, agent: Any, sources: Sources) -> None:
        self._sources = sources
        self.holders: dict[str, Any] = {}
        self._visit(type(agent))

    @property
    def modules(self) -> list[dict[str, Any]]:
        return [holder for holder in self.holders.values() if isinstance(holder, dict)]

    def _visit(self, value: Any) -> None:
        if self._sources.is_student(value):
            self._add(value.__globals__, value.__globals__)
        elif isinstance(value, ModuleType):
            if vars(value).get("__source__") in self._sources.student_files:
                self._add(vars(value), vars(value))
        elif isinstance(value, type):
            for cls in value.__mro__:
                methods = vars(cls).values()
                if cls.__module__ in self.holders or any(map(self._sources.is_student, methods)):
                    self._add(cls, vars(cls))

    def _add(self, holder: Any, members: Mapping[str, Any]) -> None:
        if name_of(holder) not in self.holders:
            self.holders[name_of(holder)] = holder
            for member in list(members.values()):
                self._visit(member)

    def __getattr__(self, key: str) -> Any:
        """`key` is a holder's name, a space and a member's name."""
        owner, _, name = key.partition(" ")
        holder = self.holders.get(owner) or sys.modules.get(owner)
        members = holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})
        if name not in members:
            raise AttributeError(name)
        return members[name]

    def assign(self, key: str, value: Any) -> None:
        owner, _, name = key.partition(" ")
        if isinstance(holder := self.holders[owner], dict):
            holder[name] = value
        else:
            setattr(holder, name, value)
