"""Which top-level statements a load tries: definitions, and what shares a name with graded code.

Names are compared as words, across all files. That errs toward running a statement, which is
harmless: the loader stops one that trains, fails or takes too long.
"""

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from .imports import Places
from .statements import Statement

_REACH_ANY_NAME = {"eval", "exec", "globals", "vars"}
_TAKE_SETTINGS = ("numpy", "random", "sys", "warnings")  # as in np.seterr() or random.seed()


class Plan:
    def __init__(
        self,
        own: dict[str, list[Statement]],
        places: Places,
        wanted: Collection[str],
        settings: Collection[str],
    ) -> None:
        """`own` holds the student's statements by place. `settings` are the names of Task 2's."""
        self.stars: dict[str, list[str]] = defaultdict(list)  # the helpers it imports `*` from
        self._all = [statement for each in own.values() for statement in each]
        self._in_helpers = {
            name for place in own.keys() - {places.entry} for s in own[place] for name in s.binds
        }
        libraries, always = self._sort_imports(own, places)
        # What the graded code reads, and what Task 2's settings read.
        self.needed = self._spread(wanted, lambda s: s.binds | s.changes - libraries)
        self.for_settings = self._spread(settings, lambda s: s.binds | s.changes - libraries)
        self.for_settings -= self.needed - set(settings)

        common = (libraries | vars(builtins).keys()) - {n for s in self._own() for n in s.binds}
        seeds = {*wanted, *settings, *(name for s in always for name in self._reads(s))}
        related = self._spread(seeds, lambda s: (s.binds | self._reads(s)) - common)
        takes_all = bool(related & _REACH_ANY_NAME)
        self.tried = always | {s for s in self._own() if not s.is_script}
        self.tried |= {
            s for s in self._all if takes_all or related & (s.binds | self._reads(s) - common)
        }

    def reached_by(self, statement: Statement) -> set[str]:
        """The names in it, in the functions that it may call, and so on."""
        return self._spread(statement.mentions, lambda s: s.defines)

    def _own(self) -> Iterable[Statement]:
        return (statement for statement in self._all if not statement.imported)

    def _sort_imports(
        self, own: dict[str, list[Statement]], places: Places
    ) -> tuple[set[str], set[Statement]]:
        """The names of libraries, and the statements that matter whatever names they have."""
        libraries, settable, always = set[str](), set[str](), set[Statement]()
        for place, statements in own.items():
            for statement in statements:
                if not statement.imported:
                    is_patch = isinstance(statement.node, ast.Assign)
                    if statement.changes & (libraries if is_patch else settable):
                        always.add(statement)
                    continue
                module, level = statement.imported
                helper = places.find(module, level, places.keys[place])
                top = module.partition(".")[0]
                is_cheap = top in sys.stdlib_module_names or top == "numpy"
                if helper is not None or "*" in statement.binds or is_cheap:
                    always.add(statement)
                if helper is not None and "*" in statement.binds:
                    self.stars[place].append(helper)
                if helper is None:
                    libraries |= statement.binds
                if top in _TAKE_SETTINGS:
                    settable |= statement.binds
        return libraries, always

    def _reads(self, statement: Statement) -> set[str]:
        if "getattr" in statement.mentions:
            return statement.mentions | self._in_helpers
        return statement.mentions | statement.attributes & self._in_helpers

    def _spread(self, start: Iterable[str], links: Callable[[Statement], set[str]]) -> set[str]:
        """`start`, and every name of each statement that links to one of those, and so on."""
        linked: dict[str, list[Statement]] = defaultdict(list)
        for statement in self._all:
            for name in links(statement):
                linked[name].append(statement)
        names = set(start)
        waiting = list(names)
        while waiting:
            for statement in linked.pop(waiting.pop(), []):
                new = (links(statement) | self._reads(statement)) - names
                names |= new
                waiting += new
        return names
