"""A change to an object is a change to every variable that shares the object."""

import ast
from collections import defaultdict
from collections.abc import Iterable

from .aliases import is_plain_value
from .facts import BOUND, CALLED, EXTENDED, Facts, Write
from .scopes import Def, Var


class Sharing:
    def __init__(self, views: dict[Var, set[Var]], binders: dict[Var, list[ast.stmt]]) -> None:
        self._views = views
        self._aliases: dict[Var, set[Var]] = {}
        self._immutable = {var for var, found in binders.items() if all(map(_is_immutable, found))}

    def aliases(self, var: Var) -> set[Var]:
        """`var`, and every variable whose value it may be, hold or be a part of."""
        if var not in self._aliases:
            found, waiting = {var}, [var]
            while waiting:
                new = self._views.get(waiting.pop(), set()) - found
                found |= new
                waiting += new
            self._aliases[var] = found
        return self._aliases[var]

    def through_aliases(self, writes: Iterable[Write]) -> set[Write]:
        """After `row = table[s]`, a write to `row` is one to `table`."""
        return {
            (alias, how if how == CALLED or alias.name == var.name else None)
            for var, how in writes
            if how not in (BOUND, EXTENDED)
            for alias in self.aliases(var)
            if alias != var and (how == CALLED or alias not in self._immutable)
        }

    def spread_to_holders(self, setup: Iterable[Facts], statements: Iterable[Facts]) -> None:
        """After `Agent.table = table`, a write to either is one to the other."""
        holders: dict[Var, set[Write]] = defaultdict(set)
        contents: dict[Write, set[tuple[Facts, Var]]] = defaultdict(set)
        for facts in setup:
            for stored in facts.stored - self._immutable:
                for var, how in facts.writes:
                    if var != stored and how != EXTENDED:
                        holders[stored].add((var, None if how == BOUND else how))
                        if how not in (BOUND, None):
                            contents[var, how].add((facts, stored))
        for facts in statements:
            changes = {(var, how) for var, how in facts.writes if how not in (BOUND, EXTENDED)}
            size = None
            while size != (size := len(changes)):
                changes |= self.through_aliases(changes) | {
                    (held, None)
                    for change in changes
                    for storing, held in contents.get(change, ())
                    if storing is not facts
                }
            waiting = list(changes)
            while waiting:
                new = holders.get(waiting.pop()[0], set()) - changes
                changes |= new
                waiting += new
            facts.writes |= changes


def _is_immutable(binder: ast.stmt) -> bool:
    if isinstance(binder, ast.Assign | ast.AnnAssign):
        return binder.value is not None and is_plain_value(binder.value)
    return isinstance(binder, Def | ast.AugAssign)
