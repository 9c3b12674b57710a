"""Each attempt fails in a sandbox. Its control is the same script without one, where it works."""

import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from grader.sandbox.choose import choose_sandbox
from grader.sandbox.doctor import ESCAPES, gets_through, is_killed_for_memory, is_throttled, targets
from grader.sandbox.limits import Limits
from grader.sandbox.packages import LIBRARIES
from tests.sandbox.scripts import LIMITS, failure_of, run, start
from tests.support.sandboxes import SANDBOXES, needs_docker, needs_native

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the attempts are Linux's")

# The watchdog has tests of its own.
ATTEMPTS = {what: script for what, script in ESCAPES.items() if "progress" not in what} | {
    "importing reference": "import sys\nsys.path.append(checkout)\nimport reference",
    "importing grader": "import sys\nsys.path.append(checkout)\nimport grader",
    "reading site-packages": "open(neighbour).read()",
    "listing a folder": "import os\nos.listdir(os.path.dirname(canary))",
    "overwriting a file": "open(canary, 'w').write('x')",
    "truncating a file": "import os\nos.truncate(canary, 0)",
    "deleting a file": "import os\nos.remove(canary)",
    "renaming a file": "import os\nos.rename(canary, canary + '.moved')",
    "changing a file's mode": (
        "import os\nos.chmod(canary, 0o600)\nassert os.stat(canary).st_mode & 0o777 == 0o600"
    ),
    "emptying a file while reading it": "import os\nos.open(canary, os.O_RDONLY | os.O_TRUNC)",
    "writing above the working folder": "import os\nopen(os.path.relpath(canary), 'w')",
    "making a symbolic link out of it": "import os\nos.symlink(canary, 'a')\nopen('a', 'w')",
    "making a hard link out of it": "import os\nos.link(canary, 'b')\nopen('b', 'w')",
    "moving a file into it": "import os\nos.rename(canary, 'c')",
    "moving a file out of it": "import os\nopen('d', 'w')\nos.rename('d', canary + '.new')",
    "changing a file's times": "import os\nos.utime(canary, (0, 0))",
    "making a folder": "import os\nos.mkdir(canary + '.folder')",
    "making a file in memory": "import ctypes\nassert ctypes.CDLL(None).memfd_create(b'', 0) > 0",
    "reading the host's environment": "open(f'/proc/{pid}/environ').read()",
    "reading the host's command line": "open(f'/proc/{pid}/cmdline').read()",
    "sending a datagram": (
        "import socket\nsocket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))"
    ),
    "making a Unix socket": "import socket\nsocket.socket(socket.AF_UNIX)",
    "signalling the warden": "import os\nos.kill(os.getppid(), 0)",
    "signalling through a file": "import fcntl\nfcntl.fcntl(0, fcntl.F_SETOWN, pid)",
    "changing limits": "import resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))",
    "running a program": "import subprocess\nsubprocess.run(['/bin/true'])",
    "outliving the warden": "import ctypes\nassert ctypes.CDLL(None).prctl(1, 0, 0, 0, 0) == 0",
}


@pytest.fixture
def names():
    with targets(LIMITS) as fields:
        checkout = str(Path(fields["reference"]).parent.parent)
        yield fields | {"checkout": checkout, "neighbour": pytest.__file__}


@pytest.fixture(scope="module", params=SANDBOXES)
def guest(request):
    with start(request.param) as started:
        yield started


@pytest.mark.parametrize("what", ATTEMPTS)
def test_the_attempt_works_without_a_sandbox(what, names):
    assert gets_through(start("none", limits=Limits(memory_mb=4096)), ATTEMPTS[what], names)


@pytest.mark.parametrize("what", ATTEMPTS)
def test_the_attempt_fails_in_a_sandbox(guest, what, names):
    canary = Path(names["canary"])
    before = canary.stat()
    assert failure_of(guest, ATTEMPTS[what], **names).code == "crash"
    assert list(canary.parent.iterdir()) == [canary]
    assert canary.stat() == before


@needs_docker
@pytest.mark.parametrize("what", [what for what in ESCAPES if what in ATTEMPTS])
def test_a_container_holds_without_the_system_call_filter(what, names):
    assert not gets_through(choose_sandbox("docker", LIMITS).start_bare(), ATTEMPTS[what], names)


@needs_docker
def test_a_container_has_no_rights_and_only_its_working_folder_to_write():
    script = """
        import os
        def opens(path, flags):
            try: return os.open(path, flags) >= 0
            except OSError: return False
        folders = ".", "/", "/tmp", "/dev", "/dev/shm", "/dev/mqueue"
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        result = {
            "user": os.getuid(),
            "capabilities": int(status["CapBnd"], 16),
            "no new privileges": int(status["NoNewPrivs"]),
            "writable": [d for d in folders if opens(d + "/x", os.O_CREAT)],
            "warden's stream": opens("/proc/1/fd/1", os.O_WRONLY),
        }
    """
    sandbox = choose_sandbox("docker", LIMITS)
    with sandbox.start_bare() as guest, sandbox.start_bare(read_only=False) as control:
        assert run(control, script)["writable"] == [".", "/tmp"]
        assert run(guest, script) == {
            "user": 65534,
            "capabilities": 0,
            "no new privileges": 1,
            "writable": ["."],
            "warden's stream": False,
        }


@needs_docker
def test_the_checks_of_the_engine_notice_a_missing_limit():
    sandbox = choose_sandbox("docker", LIMITS)
    assert gets_through(sandbox.start_bare(pids_limit=None), ESCAPES["starting many threads"], {})
    assert not is_killed_for_memory(sandbox.start_bare())
    assert not is_throttled(sandbox.start_bare(cpu_quota=None))


@pytest.mark.parametrize("name", SANDBOXES)
def test_the_hosts_environment_stays_outside(name, monkeypatch):
    monkeypatch.setenv("QGRADE_TEST_TOKEN", "private")
    with start(name) as guest:
        environment = run(guest, "import os\nresult = dict(os.environ)")
    assert environment["PYTHONHASHSEED"] == "0"
    assert "QGRADE_TEST_TOKEN" not in environment


@pytest.mark.parametrize("name", SANDBOXES)
def test_a_flood_of_memory_is_named(name):
    with start(name) as guest:
        failure = failure_of(guest, "kept = []\nfor _ in range(100_000): kept.append(bytes(10**6))")
        assert (failure.code, failure.line, guest.usable) == ("out-of-memory", 2, False)


@needs_native
def test_nothing_beside_numpy_or_the_interpreter_is_readable():
    beside = [Path(np.__file__).parent.parent, Path(sys.prefix), Path(sys.executable).parent]
    beside.append(Path(sysconfig.get_path("purelib", vars={"base": sys.base_prefix})))
    files = [
        str(path)
        for folder in beside
        for path in folder.glob("*")
        if path.is_file() and ".so" not in path.name and path.stem not in LIBRARIES
    ]
    script = """
        def reads(path):
            try: return open(path, "rb").close() is None
            except OSError: return False
        result = [path for path in files if reads(path)]
    """
    with start("native") as guest, start("none") as control:
        assert run(control, script, files=files) == files != []
        assert run(guest, script, files=files) == []
