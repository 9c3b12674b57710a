"""Loads a submission from memory, running only the top-level code that the agent depends on.

A needed statement that fails spoils the names that it would have set: whatever uses one of them,
during the load or later, raises the original exception with its traceback.
"""

import linecache
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from numbers import Number
from types import ModuleType
from typing import Any

from ..wire.message import Misuse
from .imports import Places
from .modules import Modules
from .namespace import Failure, Namespace
from .slicing.plan import Step, make_plan
from .slicing.scopes import SETTINGS

SETTINGS_SECONDS = 2.5  # of CPU: a search for GAMMA is cut off before the watchdog ends the load
CHEAP_SECONDS = 0.02  # settings that take longer are worked out once


class _Overrun(BaseException):
    """Not an Exception, so that the student's own handlers let it pass."""


class Loader:
    def __init__(
        self, files: dict[str, str], entry: str, class_name: str, alive: Callable[[], None]
    ) -> None:
        for key, text in files.items():
            # Not splitlines, which also breaks at form feeds. No mtime: the entry never expires.
            lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")]
            linecache.cache[key] = (len(text), None, lines, key)
        self._class_name, self._alive = class_name, alive
        self._places = Places(files, entry)
        self._plan = make_plan(files, self._places, class_name, alive)
        # Only the first load adds notes. A later one may have seen a hidden matrix.
        self.notes: list[str] = list(self._plan.notes)
        self._first: Namespace | None = None
        self._tried: set[str] = set()  # the places that have been run once
        self._failures: dict[Step, Failure] = {}
        self._settings_seconds = 0.0

    def load(self) -> ModuleType:
        """A fresh module named `agent`, with fresh helper modules."""
        modules = Modules(self._places, self._plan, self._run, self._may_fail)
        entry = modules.get(self._places.entry)
        if self._first is None:
            self._first = entry
        elif self._reuses_settings:
            entry.copy_from(self._first, SETTINGS)
        if self._class_name not in entry.names:
            if failure := entry.failure(self._class_name) or entry.failure("*"):
                failure.throw()
            raise Misuse("missing-agent", f"importing the file defines no class {self._class_name}")
        return entry.module

    @property
    def _reuses_settings(self) -> bool:
        return self._first is not None and self._settings_seconds > CHEAP_SECONDS

    def _may_fail(self, place: str) -> bool:
        return place not in self._tried or bool(self._failures)

    def _run(self, place: str, modules: Modules) -> None:
        names = modules.get(place).names
        schedules: dict[str, Any] = {}
        is_known = place in self._tried
        self._tried.add(place)
        for step in self._plan.steps.get(place, []):
            if step.for_settings and self._reuses_settings:
                continue
            if is_known and step not in self._failures:
                exec(step.code, names)
            elif failure := self._failures.get(step) or self._attempt(step, names):
                _spoil(step, failure, modules)
            schedules |= {name: names[name] for name in SETTINGS[1:] if callable(names.get(name))}
            self._alive()
        names.update(schedules)  # a script may have gone on to use `alpha` for a number

    def _attempt(self, step: Step, names: dict[str, Any]) -> Failure | None:
        start = time.process_time()
        try:
            with _time_limit() if step.for_settings else nullcontext():
                exec(step.code, names)
        except (Exception, SystemExit) as error:
            is_new = all(error is not failure.error for failure in self._failures.values())
            if is_new and self._first is None:
                where = f"{step.code.co_filename}, line {step.line}"
                self.notes.append(f"Went on after {type(error).__name__} in {where}.")
            return self._failures.setdefault(step, Failure(error))
        finally:
            if step.for_settings:
                self._settings_seconds += time.process_time() - start
        return None


def _spoil(step: Step, failure: Failure, modules: Modules) -> None:
    for var in step.provides:
        if namespace := modules.loaded.get(var.place):
            value = namespace.names.get(var.name)
            if var.name in SETTINGS:  # `GAMMA = float(input())` leaves an earlier choice standing
                is_sound = value is not None
            else:
                is_sound = var not in step.binds and isinstance(value, Number | str)
            if not is_sound:
                namespace.spoil(var.name, failure)


@contextmanager
def _time_limit() -> Iterator[None]:
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> None:
        raise _Overrun

    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, SETTINGS_SECONDS, 0.05)
        yield
    except _Overrun as overrun:
        error = TimeoutError(f"this line took more than {SETTINGS_SECONDS} s")
        raise error.with_traceback(overrun.__traceback__) from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
