"""A timeout is a fact about the agent, never about the machine."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from grader.guest.supervisor import child
from grader.guest.supervisor.watchdog import TICK, Account, Sample, charge
from grader.guest.wire.message import Message
from grader.sandbox import bundle
from grader.sandbox.choose import choose_sandbox
from grader.sandbox.failures import AgentFailure, SandboxError
from tests.sandbox.scripts import LIMITS, failure_of, run, start
from tests.support.sandboxes import SANDBOXES, needs_docker, needs_native

# Each is stuck on its last line.
STUCK = {
    "loop": "while True: pass",
    "sleep": "import time\ntime.sleep(60)",
    "short sleeps": "import time\nwhile True: time.sleep(0.01)",
    "deadlock": "import threading\nthreading.Event().wait()",
    "holds the GIL": "import re\nre.match('(a+)+b', 'a' * 40)",
    "sleeps with the GIL": "import ctypes\nctypes.PyDLL(None).sleep(60)",
    "ignores signals": (
        "import signal\n"
        "for number in signal.valid_signals() - {9, 19}: signal.signal(number, signal.SIG_IGN)\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\n"
        "while True: pass"
    ),
    "swallows exceptions": (
        "def insist(action):\n"
        "    while True:\n"
        "        try: action()\n"
        "        except BaseException: pass\n"
        "insist(lambda: sum(range(10**12)))"
    ),
}
WORK = """
    import time
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
    result = "done"
"""


@pytest.mark.parametrize(("case", "line"), [("loop", 1), ("sleep", 2), ("holds the GIL", None)])
def test_a_timeout_where_no_pipe_can_be_passed_as_on_windows(case, line, monkeypatch, tmp_path):
    source = Path(child.__file__).read_text()
    changed = source.replace('CAN_PASS_PIPES = sys.platform != "win32"', "CAN_PASS_PIPES = False")
    assert changed != source
    (tmp_path / "child.py").write_text(changed.replace("DUMP = 3.0", "DUMP = 1.0"))
    name = f"{bundle.PACKAGE}.supervisor.child"
    monkeypatch.setitem(bundle.guest_modules(), name, bundle.module(tmp_path / "child.py", "/c.py"))
    with start("none") as guest:
        failure = failure_of(guest, STUCK[case], patience=0.3)
    assert (failure.code, failure.line) == ("timeout", line)


@pytest.mark.parametrize("name", SANDBOXES)
@pytest.mark.parametrize("case", STUCK)
def test_a_stuck_agent_times_out_with_its_line(name, case):
    with start(name) as guest:
        failure = failure_of(guest, STUCK[case], patience=0.3, file="aidé.py")
        assert not guest.usable
    last_line = STUCK[case].count("\n") + 1
    assert (failure.code, failure.file, failure.line) == ("timeout", "aidé.py", last_line)
    assert failure.function == "<module>"


@pytest.mark.parametrize("name", SANDBOXES)
def test_signs_of_life_keep_a_long_request_going(name):
    script = "import time\nfor _ in range(100):\n    time.sleep(0.01), alive()\nresult = 'done'"
    with start(name) as guest:
        assert run(guest, script, patience=0.4) == "done"


@pytest.mark.parametrize("name", SANDBOXES)
def test_a_timeout_fails_the_other_requests_in_flight(name):
    patient = "import time\nwhile True: time.sleep(0.01), alive()"
    with start(name, threads=2) as guest, ThreadPoolExecutor() as pool:
        other = pool.submit(failure_of, guest, patient, parallel=True, file="other.py")
        stuck = failure_of(guest, "while True: pass", patience=0.5, parallel=True)
        assert vars(other.result()) == vars(stuck)
    assert (stuck.code, stuck.file) == ("timeout", "agent.py")


@needs_native
def test_an_endless_signal_handler_between_requests_times_out():
    script = """
        import signal
        def handler(*_):
            while True: pass
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.3)
    """
    with start("native", threads=1) as guest:
        run(guest, script)
        failure = failure_of(guest, "import time\ntime.sleep(60)", 1, parallel=True, file="b.py")
    assert failure.code == "timeout"


@needs_native
def test_waiting_for_a_busy_core_is_not_the_agents_time():
    core = {min(os.sched_getaffinity(0))}
    spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 5: pass"]
    with start("native") as guest:
        os.sched_setaffinity(run(guest, "import os\nresult = os.getpid()"), core)
        rivals = [subprocess.Popen(spin, start_new_session=True) for _ in range(6)]
        try:
            for rival in rivals:
                os.sched_setaffinity(rival.pid, core)
            started = time.monotonic()
            assert run(guest, WORK, patience=0.5, seconds=0.25) == "done"
            assert time.monotonic() - started > 0.5  # the control: wall time would have run out
        finally:
            for rival in rivals:
                rival.kill()
                rival.wait()


@needs_docker
def test_being_throttled_is_not_the_agents_time():
    with choose_sandbox("docker", LIMITS).start_bare(cpu_quota=15_000) as guest:
        run(guest, "")
        started = time.monotonic()
        assert run(guest, WORK, patience=0.5, seconds=0.25) == "done"
        assert time.monotonic() - started > 0.5


@needs_native
def test_being_stopped_is_not_the_agents_time():
    with start("native") as guest, ThreadPoolExecutor() as pool:
        worker = run(guest, "import os\nresult = os.getpid()")
        os.kill(worker, signal.SIGSTOP)
        reply = pool.submit(guest.ask, Message({"script": ""}), patience=0.3)
        time.sleep(1)
        os.kill(worker, signal.SIGCONT)
        assert reply.result().fields["seconds"] < 0.3


@pytest.mark.parametrize("name", SANDBOXES)
def test_staying_alive_past_the_deadline_is_the_graders_error(name):
    with start(name, limits=LIMITS.model_copy(update={"deadline_seconds": 1})) as guest:
        with pytest.raises(SandboxError, match="no answer in 1 seconds"):
            run(guest, "import time\nwhile True: time.sleep(0.01), alive()")
        assert not guest.usable


LARGE = Message({"script": ""}, {"zeros": np.zeros(1 << 20)})  # more than a pipe holds


@needs_native
def test_a_frozen_sandbox_does_not_hold_a_large_request_past_the_deadline():
    with start("native", limits=LIMITS.model_copy(update={"deadline_seconds": 3})) as guest:
        os.kill(run(guest, "import os\nresult = os.getppid()"), signal.SIGSTOP)
        with pytest.raises(SandboxError, match="no answer in 3 seconds"):
            guest.ask(LARGE)


@needs_native
def test_a_worker_that_stops_reading_times_out_despite_its_signs_of_life():
    script = """
        import signal, time
        def handler(*_):
            while True: time.sleep(0.01), alive()
        signal.signal(signal.SIGUSR1, handler)
        import os
        result = os.getpid()
    """
    with start("native") as guest:
        os.kill(run(guest, script), signal.SIGUSR1)
        with pytest.raises(AgentFailure) as caught:
            guest.ask(LARGE, patience=0.5)
    assert caught.value.code == "timeout"


@pytest.mark.parametrize(("done", "expected"), [({2}, 0.01), (set(), 0.05)])
def test_other_requests_work_is_not_charged_but_stray_work_is(done, expected):
    account = Account(thread=1, patience=1)
    account.sampled = True
    charge([account], done, Sample({}, False, 0), Sample({1: 0.01, 2: 0.04}, False, 0), TICK)
    assert account.silent == pytest.approx(expected)
