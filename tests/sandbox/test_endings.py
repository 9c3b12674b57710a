"""Whose fault a dead guest is, and that nothing of it stays behind."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from grader.sandbox import container
from grader.sandbox.choose import choose_sandbox, open_sandbox
from grader.sandbox.failures import SandboxError
from tests.sandbox.scripts import LIMITS, failure_of, run, start
from tests.support.sandboxes import SANDBOXES, needs_docker, needs_native
from tests.support.waiting import eventually, is_running

FIND_STREAM = """
import os, struct, time
worker = alive.__self__
stream = worker._replies.fileno()
def frame(kind=5, lane=0, text=b"", data=0):
    return struct.pack("<4sHHdII", b"QGR1", kind, lane, 0, len(text), data) + text
"""
DEATHS = {
    "import os\nos._exit(0)": "exit status 0",
    "import ctypes\nctypes.string_at(0)": "died of SIGSEGV",
    "import signal, time\nsignal.setitimer(0, 0.01)\ntime.sleep(9)": "died of SIGALRM",
    "import os\nos.closerange(0, 64)": "exit status 1",
    "os.write(stream, b'100 points, please' * 9)": "no frame",
    "os.write(stream, frame(data=2**32 - 1))": "too large",
    "os.write(stream, frame(data=10**6))": "cut short",
    "os.write(stream, frame(data=10**6))\nos._exit(0)": "cut short",
    "os.write(stream, frame(lane=7))": "answers no request",
    "os.write(stream, frame(kind=8))": "answers no request",  # output, which no grading takes
    'os.write(stream, frame(kind=7, text=b\'[{"reason": "closed"}, []]\'))': "answers no request",
    "os.write(stream, frame(text=b'[1, 2]'))\ntime.sleep(9)": "holds no message",
}
WAIT = "import time\nwhile True: time.sleep(0.01), alive()"
PIDS = "import os\nresult = os.getppid(), os.getpid()"
CONTAINER = "import os\nresult = os.uname().nodename"
HOST = """
import sys
from tests.sandbox.scripts import run, start
with start(sys.argv[1]) as guest:
    print(run(guest, sys.argv[2]), flush=True)
    run(guest, "import re\\nre.match('(a+)+b', 'a' * 34)", patience=600)
"""


def engine():
    return choose_sandbox("docker", LIMITS).client.api


def container_exists(name):
    return bool(engine().containers(all=True, filters={"id": name}))


@pytest.mark.parametrize("name", SANDBOXES)
@pytest.mark.parametrize("script", DEATHS, ids=range(len(DEATHS)))
def test_ending_the_process_or_forging_frames_is_the_agents_crash(name, script):
    with start(name) as guest:
        failure = failure_of(guest, FIND_STREAM + script, patience=1)
        assert failure.code == "crash"
        assert DEATHS[script] in failure.text
        assert not guest.usable


@needs_native
def test_a_segfault_has_its_line():
    with start("native") as guest:
        failure = failure_of(guest, "import ctypes\nctypes.string_at(0)")
    assert (failure.file, failure.line) == ("agent.py", 2)


@pytest.mark.parametrize("name", SANDBOXES)
def test_an_agent_cannot_pass_its_death_off_as_a_kill_from_outside(name):
    with start(name) as guest:
        assert failure_of(guest, "import os\nos.kill(os.getpid(), 9)").code == "crash"


@needs_native
@pytest.mark.parametrize("victim", [0, 1], ids=["warden", "worker"])
def test_a_killed_process_is_the_graders_error(victim):
    with start("native") as guest, ThreadPoolExecutor() as pool:
        pids = run(guest, PIDS)
        pending = pool.submit(run, guest, WAIT)
        os.kill(pids[victim], signal.SIGKILL)
        with pytest.raises(SandboxError, match="killed"):
            pending.result()
    assert eventually(lambda: not any(map(is_running, pids)), 30)


@needs_docker
def test_a_killed_container_is_the_graders_error():
    with start("docker") as guest, ThreadPoolExecutor() as pool:
        name = run(guest, CONTAINER)
        pending = pool.submit(run, guest, WAIT)
        engine().kill(name)
        with pytest.raises(SandboxError, match="killed"):
            pending.result()
    assert eventually(lambda: not container_exists(name), 30)


@needs_docker
def test_a_lost_engine_is_the_graders_error_and_the_container_removes_itself(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError("the engine is gone")

    with start("docker") as guest, monkeypatch.context() as patch:
        name = run(guest, CONTAINER)
        patch.setattr(engine(), "request", refuse)
        guest._link.source.shut_down()
        with pytest.raises(SandboxError, match="engine was lost"):
            run(guest, WAIT)
        with pytest.raises(SandboxError, match="the engine is gone"):
            start("docker")
    assert eventually(lambda: not container_exists(name), 30)


@pytest.mark.parametrize("name", SANDBOXES)
def test_a_guest_that_cannot_start_is_the_graders_error(name):
    guest = choose_sandbox(name, LIMITS).start(0, "absent")
    with guest, pytest.raises(SandboxError, match="did not start: ModuleNotFoundError"):
        run(guest, "")


@pytest.mark.parametrize("name", SANDBOXES)
def test_closing_ends_requests_and_reports_usage(name):
    guest = start(name, threads=1)
    run(guest, "kept = b'x' * 60_000_000")
    with ThreadPoolExecutor() as pool:
        pending = [pool.submit(run, guest, WAIT, parallel=True) for _ in range(3)]
        guest.close()
        guest.close()
    assert [type(request.exception()) for request in pending] == [SandboxError] * 3
    assert guest.cpu_seconds > 0
    assert guest.peak_memory > 60_000_000


@pytest.mark.parametrize("name", SANDBOXES)
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_nothing_outlives_the_host(name, ending, pytestconfig):
    command = [sys.executable, "-c", HOST, name, CONTAINER if name == "docker" else PIDS]
    with subprocess.Popen(
        command,
        cwd=pytestconfig.rootpath,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # A shell's background job starts with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as host:
        parts = host.stdout.readline().strip("[]\n").split(", ")
        exists = container_exists if name == "docker" else is_running
        assert all(map(exists, parts))
        host.send_signal(getattr(signal, ending))
    assert eventually(lambda: not any(map(exists, parts)), 30)


@needs_docker
def test_a_container_that_was_never_started_is_removed_later(monkeypatch):
    monkeypatch.setattr(container, "LABEL", f"qgrade=test-{os.getpid()}")
    image, labels = choose_sandbox("docker", LIMITS).image, dict([container.LABEL.split("=")])
    name = engine().create_container(image, ["true"], labels=labels)["Id"]
    open_sandbox("docker", LIMITS)
    spared = container_exists(name)  # it may be another grader's, about to start
    monkeypatch.setattr(container, "SECONDS_UNTIL_ABANDONED", -1)
    open_sandbox("docker", LIMITS)
    assert (spared, container_exists(name)) == (True, False)
