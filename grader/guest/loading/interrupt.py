"""Stopping a top-level statement that trains an agent, or that goes on for too long."""

import signal
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FrameType

MOST_SECONDS = 2.5  # of CPU: a search for GAMMA is cut off before the watchdog ends the load


class Trains(BaseException):
    """Not an Exception, so that the student's own handlers let it pass."""


class _Overrun(BaseException):
    pass


@contextmanager
def stopped_at_a_call_of(graded: Collection[object]) -> Iterator[None]:
    """Raises Trains where one of these functions is called, or one of these classes is."""
    functions = [getattr(each, "__init__") if isinstance(each, type) else each for each in graded]  # noqa: B009
    codes = {id(code) for each in functions if (code := getattr(each, "__code__", None))}

    def on_event(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and id(frame.f_code) in codes:
            raise Trains

    sys.setprofile(on_event if codes else None)
    try:
        yield
    finally:
        sys.setprofile(None)


@contextmanager
def without_sleep() -> Iterator[None]:
    """A script's pauses would escape a limit on CPU time."""
    sleep, time.sleep = time.sleep, lambda seconds: None
    try:
        yield
    finally:
        time.sleep = sleep


@contextmanager
def time_limit() -> Iterator[None]:
    """Raises TimeoutError."""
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
