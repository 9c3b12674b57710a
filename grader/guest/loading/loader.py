"""Loads a submission statement by statement, leaving out its script.

The first load finds out which statements work. Later ones run only those. A name that a failed
statement would have set raises that failure, with its traceback, when it is used.
"""

import ast
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NoReturn

from numpy import ndarray

from ..wire import incidents
from ..wire.message import Misuse
from .imports import ADAPTER, Places, is_given, place_of
from .interrupt import Trains, stopped_at_a_call_of, time_limit, without_sleep
from .libraries import Libraries
from .modules import Modules
from .namespace import Failure, Namespace
from .plan import Plan
from .statements import Source, Statement
from .versions import versions_of

CHEAP_SECONDS = 0.05  # a slower statement runs once, unless the graded code reads what it sets
MOST_SPANS = 8
_DATA = (list, dict, set, ndarray)


@dataclass(frozen=True)
class Order:
    """What to load."""

    entries: Sequence[str]  # the keys of the graded files. The first becomes the module `agent`
    wanted: Sequence[str]  # the graded names
    settings: Sequence[str] = ("GAMMA", "alpha", "epsilon")  # the names that Task 2 reads
    also_graded: Sequence[str] = ()  # by other checks. A script that calls one of them is stopped
    notebooks: Sequence[str] = ()  # the entries to grade as they stood when they called the code
    version: int = 0  # an index into `Loader.versions`
    packages: Sequence[str] = ()  # installed for this assignment; names in lower case
    for_a_course: bool = False  # the homework has its own starter code


class Loader:
    def __init__(self, source: Source, order: Order, alive: Callable[[], None]) -> None:
        # Only the first load adds notes. A later one may have seen a hidden matrix.
        self.notes: list[str] = []
        if source.had_breakpoint:
            self.notes.append("Passed over a breakpoint() that was left in the code.")
        self._source, self._order, self._alive = source, order, alive
        self._places = Places(source.texts, order.entries[0])
        self.plan = Plan(source.statements, self._places, order.wanted, order.settings)
        self._later: set[Statement] = set()
        self._replaced: set[Statement] = set()
        self.versions = self._choose_version()
        self._loads = 0
        self._first: Namespace | None = None
        self._working: dict[str, list[Statement]] = {}  # by place
        self._failures: dict[Statement, Failure] = {}
        self._keeps_settings = False

    def _choose_version(self) -> list[list[dict[str, Any]]]:
        """Return, for each version, the files and lines of the definitions that set it apart."""
        order, by_file = self._order, {}
        for key in order.entries:
            statements = self._source.statements.get(place_of(key), [])
            versions = by_file[key] = versions_of(
                statements, set(order.wanted), self.plan.needed, key in order.notebooks
            )
            chosen = versions[min(order.version, len(versions) - 1)]
            self._later.update(statements[chosen.end :])
            self._replaced |= chosen.replaced
        return [
            [
                {"file": key, "line": definition.node.lineno}
                for key, versions in by_file.items()
                for definition in versions[min(index, len(versions) - 1)].definitions
                if not all(definition in version.definitions for version in versions)
            ]
            for index in range(max(map(len, by_file.values())))
        ]

    def fresh_modules(self, make_env: Callable[[], Any] | None = None) -> Modules:
        """Begin a load. Each module runs when it is first asked for."""
        order = self._order
        self._loads += 1
        libraries = Libraries(order.packages, order.for_a_course, make_env)
        return Modules(self._source, self._places, self.plan, libraries, self._run, self._may_fail)

    def graded_module(self, modules: Modules) -> ModuleType:
        """Return the student's module, or the adapter around it."""
        order, has_adapter = self._order, ADAPTER in self._source.texts
        entry = modules.get(self._places.entry)
        if self._first is None:
            self._first = entry
        elif self._keeps_settings:
            entry.copy_from(self._first, order.settings)
        # An adapter may use several names. One that is missing costs only the checks that need it.
        missing = [name for name in order.wanted if name not in entry.names]
        if missing == list(order.wanted):
            _fail_for_want_of(missing[0], entry, has_adapter)
        if not has_adapter:
            return entry.module
        try:
            adapter = modules.get(place_of(ADAPTER))
        except (AttributeError, ImportError):
            if missing:
                _fail_for_want_of(missing[0], entry, has_adapter)
            raise
        adapter.copy_from(entry, [name for name in order.settings if name not in adapter.names])
        return adapter.module

    def used_code(self) -> list[ast.stmt]:
        """Return the entry's definitions that the graded code reads, in order."""
        working = self._working.get(self._places.entry, [])
        last = {name: each for each in working for name in each.defines & self.plan.needed}
        return [statement.node for statement in working if statement in last.values()]

    def _may_fail(self, place: str) -> bool:
        return not is_given(place) and (place not in self._working or bool(self._failures))

    def _run(self, place: str, namespace: Namespace) -> None:
        with without_sleep():
            if is_given(place):
                if place in self._places.keys:
                    exec(self._source.given_code(self._places.keys[place]), namespace.names)
            elif place not in self._working:
                self._try_all(place, namespace)
            else:
                self._run_again(place, namespace)

    def _run_again(self, place: str, namespace: Namespace) -> None:
        for statement in self._working[place]:
            if statement in self._failures:
                self._spoil(statement, namespace)
            else:
                self._execute(statement, namespace)
            self._alive()

    def _try_all(self, place: str, namespace: Namespace) -> None:
        working = self._working[place] = []
        skipped = []
        for statement in self._source.statements.get(place, []):
            # Past the end of the chosen version, only what is still missing is taken.
            is_too_late = statement in self._later and (
                (statement.binds | statement.changes) & namespace.names.keys()
                or not statement.binds
            )
            is_tried = statement in self.plan.tried and statement not in self._replaced
            if is_tried and not is_too_late and self._try(statement, namespace):
                working.append(statement)
            elif statement.is_script:
                skipped.append(statement.node)
            self._alive()
        if skipped and self._loads == 1:
            where = f"{self._places.keys[place]}, {_lines(skipped)}"
            self.notes.append(f"Skipped code that the agent does not need: {where}.")

    def _try(self, statement: Statement, namespace: Namespace) -> bool:
        """Run a statement for the first time, and return whether later loads need it."""
        names, plan = namespace.names, self.plan
        writes = statement.binds | statement.changes
        is_needed = bool(writes & plan.needed)
        if statement.is_slow and not is_needed and not writes & plan.for_settings:
            return False
        graded = {
            name: names[name]
            for name in (*self._order.wanted, *self._order.also_graded)
            if callable(names.get(name))
        }
        # Training is script, unless its result is a value that the graded code or a setting reads.
        may_train = (writes - statement.loop_variables) & plan.for_settings or (
            is_needed and isinstance(statement.node, ast.Assign) and not writes & graded.keys()
        )
        is_script, began = statement.is_script, time.process_time()
        training = [*graded.values(), *_real_steps()] if is_script and not may_train else []
        before = dict(names) if is_script else None
        try:
            with time_limit() if is_script else nullcontext(), stopped_at_a_call_of(training):
                self._execute(statement, namespace)
        except (Exception, SystemExit, Trains) as error:
            statement.is_slow = isinstance(error, TimeoutError)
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
        if is_new and not is_expected and not statement.is_broken_cell and self._loads == 1:
            where = f"{statement.code.co_filename}, line {statement.node.lineno}"
            self.notes.append(f"Went on after {type(error).__name__} in {where}.")
        self._failures[statement] = Failure(error)

    def _spoil(self, statement: Statement, namespace: Namespace) -> None:
        """A name keeps an earlier value, unless a loop or the like may have left it half made."""
        names = statement.binds - namespace.names.keys()
        names |= statement.defines & self.plan.needed if statement.is_broken_cell else set()
        if hasattr(statement.node, "body"):
            names |= statement.binds & self.plan.for_settings - set(self._order.settings)
            names |= {n for n in statement.changes if isinstance(namespace.names.get(n), _DATA)}
        for name in names:
            namespace.spoil(name, self._failures[statement])

    def _execute(self, statement: Statement, namespace: Namespace) -> None:
        """Run a statement, but keep the graded names if a script reuses them for other things."""
        names, order = namespace.names, self._order
        touched = statement.binds.intersection([*order.wanted, *order.settings], names)
        earlier = {name: names[name] for name in touched}
        is_needed = (statement.binds | statement.changes) & self.plan.needed
        try:
            with nullcontext() if is_needed else _without_incidents():
                exec(statement.code, names)
        finally:
            for name, value in earlier.items():
                is_lost = callable(value) and not callable(names.get(name))
                if is_lost or name in statement.loop_variables:
                    names[name] = value


def _fail_for_want_of(name: str, entry: Namespace, has_adapter: bool) -> NoReturn:
    if failure := entry.failure(name) or entry.failure("*"):
        failure.throw()
    what = name if has_adapter else f"class {name}"
    raise Misuse("missing-agent", f"importing the file defines no {what}")


@contextmanager
def _without_incidents() -> Iterator[None]:
    """What happens in a script that only draws or prints cannot cost points."""
    before = incidents.noted.copy()
    try:
        yield
    finally:
        incidents.noted -= {"stand-in"} - before


def _real_steps() -> list[object]:
    """Return the method through which each step in an environment of Gymnasium's own passes."""
    wrappers = sys.modules.get("gymnasium.wrappers")
    return [wrappers.OrderEnforcing.step] if wrappers else []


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
