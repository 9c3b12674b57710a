"""Plans which top-level statements a load tries.

Those are the definitions, and the statements that share a name with the graded code. Names are
compared as words, across all files. That errs toward running a statement, which is harmless: the
loader stops one that trains, fails or takes too long.
"""

import ast
import builtins
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from .imports import ModuleIndex
from .statements import Statement

_REACH_ANY_NAME = {"eval", "exec", "globals", "vars"}
_TAKE_SETTINGS = ("numpy", "random", "sys", "warnings")  # as in np.seterr() or random.seed()


class Plan:
    def __init__(
        self,
        own: dict[str, list[Statement]],
        index: ModuleIndex,
        wanted: Collection[str],
        settings: Collection[str],
    ) -> None:
        """`own` holds the student's statements by stem. `settings` are the names of Task 2's."""
        self.stars: dict[str, list[str]] = defaultdict(list)  # the helpers it imports `*` from
        self._all = [statement for each in own.values() for statement in each]
        self._in_helpers = {
            name for stem in own.keys() - {index.entry} for s in own[stem] for name in s.binds
        }
        libraries, always = self._sort_imports(own, index)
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
        """Return the names in a statement, in the functions that it may call, and so on."""
        return self._spread(statement.mentions, lambda s: s.defines)

    def _own(self) -> Iterable[Statement]:
        return (statement for statement in self._all if not statement.imported)

    def _sort_imports(
        self, own: dict[str, list[Statement]], index: ModuleIndex
    ) -> tuple[set[str], set[Statement]]:
        """Return the names of libraries, and the statements that must always be tried."""
        libraries, settable, always = set[str](), set[str](), set[Statement]()
        for stem, statements in own.items():
            for statement in statements:
                if not statement.imported:
                    is_patch = isinstance(statement.node, ast.Assign)
                    if statement.changes & (libraries if is_patch else settable):
                        always.add(statement)
                    continue
                module, level = statement.imported
                helper = index.find(module, level, index.keys[stem])
                top = module.partition(".")[0]
                is_cheap = top in sys.stdlib_module_names or top == "numpy"
                if helper is not None or "*" in statement.binds or is_cheap:
                    always.add(statement)
                if helper is not None and "*" in statement.binds:
                    self.stars[stem].append(helper)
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
        """Return `start`, every name in each statement that links to one of those, and so on."""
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
