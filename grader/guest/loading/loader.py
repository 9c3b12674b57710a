"""Loads a submission statement by statement, leaving out its script.

The first load finds out which statements work. Later ones run only those. A name that a failed
statement would have set raises that failure, with its traceback, when it is used.
"""

import ast
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any, NoReturn

from numpy import ndarray

from ..wire import incidents
from ..wire.message import Misuse
from .imports import ADAPTER, ModuleIndex, is_given, stem_of
from .libraries import Libraries
from .modules import Failure, Modules, Namespace
from .plan import Plan
from .statements import Source, Statement
from .versions import versions_of

CHEAP_SECONDS = 0.05  # a slower statement runs once, unless the graded code reads what it sets
MOST_SPANS = 8
_DATA = (list, dict, set, ndarray)
MOST_SECONDS = 2.5  # of CPU: a search for GAMMA is cut off before the watchdog ends the load


@dataclass(frozen=True)
class LoadOptions:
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
    def __init__(self, source: Source, options: LoadOptions, alive: Callable[[], None]) -> None:
        # Only the first load adds notes. A later one may have seen a hidden matrix.
        self.notes: list[str] = []
        if source.had_breakpoint:
            self.notes.append("Passed over a breakpoint() that was left in the code.")
        self._source, self._options, self._alive = source, options, alive
        self._index = ModuleIndex(source.texts, options.entries[0])
        self.plan = Plan(source.statements, self._index, options.wanted, options.settings)
        self._later: set[Statement] = set()
        self._replaced: set[Statement] = set()
        self.versions = self._choose_version()
        self._loads = 0
        self._first: Namespace | None = None
        self._working: dict[str, list[Statement]] = {}  # by stem
        self._failures: dict[Statement, Failure] = {}
        self._keeps_settings = False

    def _choose_version(self) -> list[list[dict[str, Any]]]:
        """Return, for each version, the files and lines of the definitions that set it apart."""
        options, by_file = self._options, {}
        for key in options.entries:
            statements = self._source.statements.get(stem_of(key), [])
            versions = by_file[key] = versions_of(
                statements, set(options.wanted), self.plan.needed, key in options.notebooks
            )
            chosen = versions[min(options.version, len(versions) - 1)]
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
        options = self._options
        self._loads += 1
        libraries = Libraries(options.packages, options.for_a_course, make_env)
        return Modules(self._source, self._index, self.plan, libraries, self._run, self._may_fail)

    def graded_module(self, modules: Modules) -> ModuleType:
        """Return the student's module, or the adapter around it."""
        options, has_adapter = self._options, ADAPTER in self._source.texts
        entry = modules.get(self._index.entry)
        if self._first is None:
            self._first = entry
        elif self._keeps_settings:
            entry.copy_from(self._first, options.settings)
        # An adapter may use several names. One that is missing costs only the checks that need it.
        missing = [name for name in options.wanted if name not in entry.names]
        if missing == list(options.wanted):
            _raise_missing(missing[0], entry, has_adapter)
        if not has_adapter:
            return entry.module
        try:
            adapter = modules.get(stem_of(ADAPTER))
        except (AttributeError, ImportError):
            if missing:
                _raise_missing(missing[0], entry, has_adapter)
            raise
        adapter.copy_from(entry, [name for name in options.settings if name not in adapter.names])
        return adapter.module

    def used_code(self) -> list[ast.stmt]:
        """Return the entry's definitions that the graded code reads, in order."""
        working = self._working.get(self._index.entry, [])
        last = {name: each for each in working for name in each.defines & self.plan.needed}
        return [statement.node for statement in working if statement in last.values()]

    def _may_fail(self, stem: str) -> bool:
        return not is_given(stem) and (stem not in self._working or bool(self._failures))

    def _run(self, stem: str, namespace: Namespace) -> None:
        with without_sleep():
            if is_given(stem):
                if stem in self._index.keys:
                    exec(self._source.given_code(self._index.keys[stem]), namespace.names)
            elif stem not in self._working:
                self._try_all(stem, namespace)
            else:
                self._run_again(stem, namespace)

    def _run_again(self, stem: str, namespace: Namespace) -> None:
        for statement in self._working[stem]:
            if statement in self._failures:
                self._mark_failed(statement, namespace)
            else:
                self._execute(statement, namespace)
            self._alive()

    def _try_all(self, stem: str, namespace: Namespace) -> None:
        working = self._working[stem] = []
        skipped = []
        for statement in self._source.statements.get(stem, []):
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
            where = f"{self._index.keys[stem]}, {_lines(skipped)}"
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
            for name in (*self._options.wanted, *self._options.also_graded)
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
        except (Exception, SystemExit, StartedTraining) as error:
            statement.is_slow = isinstance(error, TimeoutError)
            if before is not None:
                names.clear()
                names.update(before)
            matters = is_needed or writes & (plan.for_settings | {"*"})
            if isinstance(error, StartedTraining) or not matters:
                return False
            cause = error.__context__ if isinstance(error, SystemExit) else None
            self._fail(statement, cause or error)
            self._mark_failed(statement, namespace)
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
        is_expected = statement.is_script and statement.mentions & set(self._options.wanted)
        if is_new and not is_expected and not statement.is_broken_cell and self._loads == 1:
            where = f"{statement.code.co_filename}, line {statement.node.lineno}"
            self.notes.append(f"Went on after {type(error).__name__} in {where}.")
        self._failures[statement] = Failure(error)

    def _mark_failed(self, statement: Statement, namespace: Namespace) -> None:
        """Make the names that a failed statement sets raise its error.

        A name keeps an earlier value, unless a loop or another block may have left it half built.
        """
        names = statement.binds - namespace.names.keys()
        names |= statement.defines & self.plan.needed if statement.is_broken_cell else set()
        if hasattr(statement.node, "body"):
            names |= statement.binds & self.plan.for_settings - set(self._options.settings)
            names |= {n for n in statement.changes if isinstance(namespace.names.get(n), _DATA)}
        for name in names:
            namespace.mark_failed(name, self._failures[statement])

    def _execute(self, statement: Statement, namespace: Namespace) -> None:
        """Run a statement, but keep the graded names if a script reuses them for other things."""
        names, options = namespace.names, self._options
        touched = statement.binds.intersection([*options.wanted, *options.settings], names)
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


class StartedTraining(BaseException):
    """Stops a script that trains. It is not an Exception, so the student's handlers let it pass."""


class _Overrun(BaseException):
    pass


@contextmanager
def stopped_at_a_call_of(graded: Collection[object]) -> Iterator[None]:
    """Raise StartedTraining if one of these functions or classes is called."""
    functions = [getattr(each, "__init__") if isinstance(each, type) else each for each in graded]  # noqa: B009
    codes = {id(code) for each in functions if (code := getattr(each, "__code__", None))}

    def on_event(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and id(frame.f_code) in codes:
            raise StartedTraining

    sys.setprofile(on_event if codes else None)
    try:
        yield
    finally:
        sys.setprofile(None)


@contextmanager
def without_sleep() -> Iterator[None]:
    """Skip calls of `time.sleep`, which a limit on CPU time would not count."""
    sleep, time.sleep = time.sleep, lambda seconds: None
    try:
        yield
    finally:
        time.sleep = sleep


@contextmanager
def time_limit() -> Iterator[None]:
    """Raise TimeoutError if the block uses too much CPU time."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Overrun

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS, 0.05)
        yield
    except _Overrun as overrun:
        error = TimeoutError(f"this line took more than {MOST_SECONDS} s")
        raise error.with_traceback(overrun.__traceback__) from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def _raise_missing(name: str, entry: Namespace, has_adapter: bool) -> NoReturn:
    """Raise the error that kept `name` from being defined, or else report it as missing."""
    if failure := entry.failure(name) or entry.failure("*"):
        failure.throw()
    what = name if has_adapter else f"class {name}"
    raise Misuse("missing-agent", f"importing the file defines no {what}")


@contextmanager
def _without_incidents() -> Iterator[None]:
    """Forget uses of a stand-in, for a script that only draws or prints."""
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
    """Describe the lines of these statements, such as `lines 4, 20-31`."""
    spans: list[list[int]] = []
    for node in nodes:
        if not spans or node.lineno > spans[-1][1] + 1:
            spans.append([node.lineno, node.lineno])
        spans[-1][1] = node.end_lineno or node.lineno
    words = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    noun = "line" if len(words) == 1 and words[0].isdigit() else "lines"
    more = " and more" if len(words) > MOST_SPANS else ""
    return f"{noun} {', '.join(words[:MOST_SPANS])}{more}"
