"""Requests and replies, and an agent's ordinary failures."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from grader.guest.wire.message import Message
from tests.sandbox.scripts import failure_of, run, start
from tests.support.sandboxes import SANDBOXES


@pytest.fixture(scope="module", params=[*SANDBOXES, "none"])
def guest(request):
    with start(request.param, threads=2) as started:
        yield started


def test_large_arrays_cross_both_ways(guest):
    sent = np.arange(600_000, dtype=np.float64).reshape(-1, 4)
    reply = guest.ask(Message({"script": "arrays['b'] = -arrays['a']"}, {"a": sent}))
    np.testing.assert_array_equal(reply.arrays["b"], -sent, strict=True)


def test_only_parallel_requests_leave_the_main_thread(guest):
    script = "import threading\nresult = threading.current_thread() is threading.main_thread()"
    assert run(guest, script) is True
    assert run(guest, script, parallel=True) is False


def test_parallel_requests_overlap_and_get_their_own_replies(guest):
    run(guest, "import sys, threading\nsys.meeting = threading.Barrier(2)")
    script = "import sys\nsys.meeting.wait(20)\nresult = n"
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda n: run(guest, script, n=n, parallel=True), range(40))
    assert list(replies) == list(range(40))


def test_seconds_count_work_and_sleep(guest):
    work = "import time\nend = time.thread_time() + 0.1\nwhile time.thread_time() < end: pass"
    assert guest.ask(Message({"script": work})).fields["seconds"] >= 0.1
    assert guest.ask(Message({"script": "import time\ntime.sleep(0.6)"})).fields["seconds"] > 0.1


def test_numba_compiles_and_sees_no_scipy(guest):
    script = """
        import sys, numba
        result = numba.njit(nogil=True)(lambda x: x + 1)(1), "scipy" in sys.modules
    """
    assert run(guest, script, patience=60) == [2, False]


def test_the_standard_library_works(guest):
    script = """
        import collections, dataclasses, datetime, decimal, hashlib, logging, secrets, statistics
        result = statistics.mean([1, 3])
    """
    assert run(guest, script) == 2


def test_the_episode_loop_is_the_references_own(guest):
    script = "from qgrade_guest.loop import play\nresult = play.__module__"
    assert run(guest, script) == "qgrade_guest.loop"


def test_output_is_discarded_and_a_log_is_written(guest):
    script = """
        import os, pathlib, sys
        for _ in range(20):
            print("x" * 1_000_000, "\\udc80")
            print("x" * 1_000_000, file=sys.stderr)
            os.write(1, b"x" * 1_000_000)
        with open("log.txt", "a") as log, open(os.devnull, "w") as void:
            log.write("step"), void.write("step")
        pathlib.Path("table.txt").write_text("q")
        result = open("log.txt").read(), sys.stdin.read()
    """
    assert run(guest, script) == ["step", ""]


def test_an_exception_has_its_line(guest):
    script = """
        import statistics
        def helper():
            return statistics.mean([])
        helper()
    """
    failure = failure_of(guest, script)
    assert (failure.code, failure.error_type) == ("crash", "StatisticsError")
    assert failure.text == "StatisticsError: mean requires at least one data point"
    assert (failure.file, failure.line, failure.function) == ("agent.py", 3, "<module>")


@pytest.mark.parametrize(
    ("script", "code", "text", "line"),
    [
        ("pass\ndef f(:", "syntax-error", "SyntaxError: invalid syntax", 2),
        ("eval('1 +')", "crash", "SyntaxError: invalid syntax (<string>, line 1)", 1),
        ("import sys\nsys.exit(0)", "crash", "SystemExit: 0", 2),
        ("raise KeyboardInterrupt", "crash", "KeyboardInterrupt", 1),
        ("input()", "crash", "EOFError: EOF when reading a line", 1),
        ("def f(): f()\nf()", "crash", "RecursionError: maximum recursion depth exceeded", 1),
        ("raise Misuse('illegal-action', 'returned 7', 'act')", "illegal-action", "returned 7", 1),
        ("raise Misuse('not-learned', 'forged')", "crash", "forged", 1),
        ("raise OSError('a\\x1b[2J\\nb\\u202e')", "crash", "OSError: a[2J b", 1),
        ("raise OSError('x' * 10**7)", "crash", "OSError: " + "x" * 288 + "...", 1),
        ("class E(Exception): __str__ = None\nraise E", "crash", "E", 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_is_described_and_the_guest_goes_on(guest, script, code, text, line):
    failure = failure_of(guest, script)
    assert (failure.code, failure.text, failure.line) == (code, text, line)
    assert guest.usable
    assert run(guest, "result = 1") == 1
