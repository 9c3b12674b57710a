"""Loads a submission from memory, statement by statement, leaving out its script.

The first load finds out which statements work. Later ones run only those. A name that a failed
statement would have set raises that failure, with its traceback, when it is used.
"""

import ast
import linecache
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from types import ModuleType

from numpy import ndarray

from ..wire.message import Misuse
from .imports import ADAPTER, Places, is_given, place_of
from .interrupt import Trains, stopped_at_a_call_of, time_limit, without_sleep
from .modules import Modules
from .namespace import Failure, Namespace
from .plan import SETTINGS, Plan
from .stand_ins import MOSTLY_FOR_FIGURES, stand_ins
from .statements import Statement

CHEAP_SECONDS = 0.05  # a slower statement runs once, unless the graded code reads what it sets
MOST_SPANS = 8
# Taken out of the text, so that the agent still compiles and the student is told.
_BREAKPOINT = re.compile(r"(?m)(^[ \t]*|: +)(?:breakpoint|i?pdb\.set_trace)\(\)")
_DATA = (list, dict, set, ndarray)


@dataclass(frozen=True)
class Order:
    """What to load."""

    files: dict[str, str]  # the student's, and any adapter with its support
    entry: str
    wanted: Sequence[str]  # names that the entry must define
    packages: Sequence[str] = ()  # installed for this assignment; names in lower case
    place: int | None = None  # which of a notebook's places of use; None for the file's end
    # Names that only a cell which is not Python defines, with its error's message and line.
    unreadable: Mapping[str, tuple[str, int]] = field(default_factory=dict)


class Loader:
    def __init__(self, order: Order, alive: Callable[[], None]) -> None:
        # Only the first load adds notes. A later one may have seen a hidden matrix.
        self.notes: list[str] = []
        files = {key: _BREAKPOINT.sub(r"\1pass", text) for key, text in order.files.items()}
        if files != order.files:
            self.notes.append("Passed over a breakpoint() that was left in the code.")
        for key, text in files.items():
            # Not splitlines, which also breaks at form feeds. No mtime: the entry never expires.
            lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
            linecache.cache[key] = (len(text), None, lines, key)
        self._order, self._alive = order, alive
        self._places = Places(order.files, order.entry)
        self.plan = Plan(files, self._places, order.wanted, alive)
        places = [] if order.place is None else self.plan.places_of_use(self._places.entry)
        self.places = max(len(places), 1)
        statements = self.plan.statements.get(self._places.entry, [])
        self._later = set(statements[places[order.place or 0] :] if places else [])
        self._first: Namespace | None = None
        self._working: dict[str, list[Statement]] = {}  # by place
        self._failures: dict[Statement, Failure] = {}
        self._keeps_settings = False

    def load(self, env: object | None = None) -> ModuleType:
        """A fresh module named `agent`, with fresh helpers; or the adapter around that."""
        order = self._order
        absent = stand_ins(env, ADAPTER in order.files, order.packages)
        modules = Modules(self._places, self.plan, self._run, self._may_fail, absent)
        with without_sleep():
            entry = modules.get(self._places.entry)
        if self._first is None:
            self._first = entry
        elif self._keeps_settings:
            entry.copy_from(self._first, SETTINGS)
        for name in order.wanted:
            if name not in entry.names:
                if failure := entry.failure(name) or entry.failure("*"):
                    failure.throw()
                what = name if ADAPTER in order.files else f"class {name}"
                raise Misuse("missing-agent", f"importing the file defines no {what}")
        if ADAPTER not in order.files:
            return entry.module
        adapter = modules.get(place_of(ADAPTER))
        adapter.copy_from(entry, [name for name in SETTINGS if name not in adapter.names])
        return adapter.module

    def used_code(self) -> list[ast.stmt]:
        """The entry's definitions that the graded code reads, in order."""
        working = self._working.get(self._places.entry, [])
        return [s.node for s in working if s.is_definition and s.binds & self.plan.needed]

    def lacks_library(self) -> bool:
        """Whether the graded code reads one for which a stand-in may not do."""
        statements = (
            s for each in self._working.values() for s in each if s.binds & self.plan.needed
        )
        imported = {s.imported[0].partition(".")[0] for s in statements if s.imported}
        return bool(imported.intersection(MOSTLY_FOR_FIGURES).difference(self._order.packages))

    def _may_fail(self, place: str) -> bool:
        return place not in self._working or bool(self._failures or self._order.unreadable)

    def _run(self, place: str, modules: Modules) -> None:
        namespace = modules.get(place)
        if place == self._places.entry:
            for name, (message, line) in self._order.unreadable.items():
                error = SyntaxError(message, (self._order.entry, line, 0, None))
                namespace.spoil(name, Failure(error))
        if is_given(place):
            for statement in self.plan.statements.get(place, []):
                exec(statement.code, namespace.names)
        elif place not in self._working:
            self._try_all(place, namespace)
        else:
            for statement in self._working[place]:
                if statement in self._failures:
                    self._spoil(statement, namespace)
                else:
                    _execute(statement, namespace, self._order.wanted)
                self._alive()

    def _try_all(self, place: str, namespace: Namespace) -> None:
        working = self._working[place] = []
        skipped = []
        for statement in self.plan.statements.get(place, []):
            # Past a notebook's place of use, only what is still missing is taken.
            is_too_late = statement in self._later and (
                (statement.binds | statement.changes) & namespace.names.keys()
                or not statement.binds
            )
            if statement in self.plan.tried and not is_too_late and self._try(statement, namespace):
                working.append(statement)
            elif statement.is_script:
                skipped.append(statement.node)
            self._alive()
        if skipped and self._first is None:
            where = f"{self._places.keys[place]}, {_lines(skipped)}"
            self.notes.append(f"Skipped code that the agent does not need: {where}.")

    def _try(self, statement: Statement, namespace: Namespace) -> bool:
        """Whether later loads need it."""
        names, wanted, plan = namespace.names, self._order.wanted, self.plan
        writes = statement.binds | statement.changes
        is_needed = bool(writes & plan.needed)
        # Training is script, unless its result is a value that the graded code or a setting reads.
        may_train = (writes - statement.loop_variables) & plan.for_settings or (
            is_needed and isinstance(statement.node, ast.Assign) and not writes & set(wanted)
        )
        is_script, began = statement.is_script, time.process_time()
        graded = [names.get(name) for name in wanted if is_script and not may_train]
        before = dict(names) if is_script else None
        try:
            with time_limit() if is_script else nullcontext(), stopped_at_a_call_of(graded):
                _execute(statement, namespace, wanted)
        except (Exception, SystemExit, Trains) as error:
            if before is not None:
                names.clear()
                names.update(before)
            matters = is_needed or writes & (plan.for_settings | {"*"})
            if isinstance(error, Trains) or not matters:
                return False
            cause = error.__context__ if isinstance(error, SystemExit) else None
            self._fail(statement, cause or error)
            self._spoil(statement, namespace)
            return True
        if is_needed or before is None or time.process_time() - began < CHEAP_SECONDS:
            return True
        for name in plan.reached_by(statement) & plan.needed:
            if isinstance(names.get(name), _DATA) or names.get(name) is not before.get(name):
                return True  # a function that it called may have set this up
        self._keeps_settings = True
        return False

    def _fail(self, statement: Statement, error: BaseException) -> None:
        is_new = all(error is not failure.error for failure in self._failures.values())
        # A script's own call of the graded code is bound to fail, having no world to play in.
        is_expected = statement.is_script and statement.mentions & set(self._order.wanted)
        if is_new and not is_expected and self._first is None:
            where = f"{statement.code.co_filename}, line {statement.node.lineno}"
            self.notes.append(f"Went on after {type(error).__name__} in {where}.")
        self._failures[statement] = Failure(error)

    def _spoil(self, statement: Statement, namespace: Namespace) -> None:
        """A name keeps an earlier value, unless a loop or the like may have left it half made."""
        names = statement.binds - namespace.names.keys()
        if hasattr(statement.node, "body"):
            names |= statement.binds & self.plan.for_settings - set(SETTINGS)
            names |= {n for n in statement.changes if isinstance(namespace.names.get(n), _DATA)}
        for name in names:
            namespace.spoil(name, self._failures[statement])


def _execute(statement: Statement, namespace: Namespace, wanted: Sequence[str]) -> None:
    """A script may go on to use `alpha` for a number, or GAMMA for a loop's variable."""
    names = namespace.names
    touched = statement.binds.intersection([*wanted, *SETTINGS], names)
    earlier = {name: names[name] for name in touched}
    try:
        exec(statement.code, names)
    finally:
        for name, value in earlier.items():
            is_lost = callable(value) and not callable(names.get(name))
            if is_lost or name in statement.loop_variables:
                names[name] = value


def _lines(nodes: Sequence[ast.stmt]) -> str:
    """Such as `lines 4, 20-31`."""
    spans: list[list[int]] = []
    for node in nodes:
        if not spans or node.lineno > spans[-1][1] + 1:
            spans.append([node.lineno, node.lineno])
        spans[-1][1] = node.end_lineno or node.lineno
    words = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    noun = "line" if len(words) == 1 and words[0].isdigit() else "lines"
    more = " and more" if len(words) > MOST_SPANS else ""
    return f"{noun} {', '.join(words[:MOST_SPANS])}{more}"
