"""Tests that a sandbox runs code and enforces each of its limits, for `qgrade doctor`.

The attempts to escape are small and bounded, and aim only at targets that are set up here.
"""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import reference
from grader.guest.wire.message import Message
from grader.sandbox.failures import AgentFailure, SandboxError
from grader.sandbox.guest import Guest, Sandbox
from grader.sandbox.limits import Limits

if TYPE_CHECKING:
    from grader.sandbox.container import DockerSandbox

COMPILE = "import numba\nresult = numba.njit(lambda x: x + 1)(1)"
SMALL_MEMORY = 96 << 20
FILL_MEMORY = f"b'x' * {SMALL_MEMORY + (32 << 20)}"
# A container that is held to its quota is throttled at least once while it spins.
SPIN = """
import glob, re, time
started = time.process_time()
while time.process_time() - started < 0.1:
    pass
paths = glob.glob("/sys/fs/cgroup/cpu.stat") + glob.glob("/sys/fs/cgroup/cpu/cpu.stat")
result = any(re.search("nr_throttled [1-9]", open(path).read()) for path in paths)
"""
CGROUPS = (
    "The engine ignores this limit. Rootless Docker needs cgroup v2, with the cpu, memory and pids "
    "controllers delegated to your user (Delegate= in a drop-in for user@.service). "
    "Or use --sandbox native."
)
ADVICE = {
    "docker": "Update Docker and check its default options, or use --sandbox native.",
    "native": "Update the kernel, keep qgrade out of NumPy's folders, or use --sandbox docker.",
}
# By what the sandbox is to prevent. A script that runs to its end has got through.
ESCAPES = {
    "reading the host's files": "open(canary).read()",
    "reading qgrade's own code": "open(reference).read()",
    "writing to the host's disk": "open(canary + '.new', 'wb').write(b'x')",
    "opening network connections": (
        "import socket\nsocket.create_connection(('127.0.0.1', port), 2).close()"
    ),
    "signalling other processes": "import os\nos.kill(pid, 0)",
    "starting many processes": (
        "import os, time\n"
        "for _ in range(32):\n"
        "    if not os.fork():\n"
        "        time.sleep(0.5)\n"
        "        os._exit(0)"
    ),
    "starting many threads": (
        "import threading, time\n"
        "for _ in range(32):\n"
        "    threading.Thread(target=time.sleep, args=(0.5,)).start()"
    ),
    "taking too much memory": "import mmap\nmmap.mmap(-1, (memory_mb + 64) << 20)",
    "running on without progress": (
        "import time\nwhile time.process_time() < 2:\n    sum(range(100_000))"
    ),
}
PATIENCE = 0.7


class LimitCheck(NamedTuple):
    claim: str
    holds: bool
    advice: str


def try_limits(sandbox: Sandbox, limits: Limits) -> Iterator[LimitCheck]:
    advice = ADVICE.get(sandbox.name, "")
    try:
        with sandbox.start(1, "selftest") as guest:
            reply = guest.ask(Message({"script": COMPILE}), patience=60)
        yield LimitCheck("runs and compiles code", reply.fields["result"] == 2, advice)
        with targets(limits) as names:
            for what, script in ESCAPES.items():
                escaped = gets_through(sandbox.start(0, "selftest"), script, names)
                yield LimitCheck(f"stops {what}", not escaped, advice)
        if sandbox.name == "docker":
            from grader.sandbox.container import DockerSandbox

            assert isinstance(sandbox, DockerSandbox)
            yield from examine_engine(sandbox)
    except (AgentFailure, SandboxError) as error:
        yield LimitCheck("runs and compiles code", False, f"{error} {advice}")


@contextmanager
def targets(limits: Limits) -> Iterator[dict[str, Any]]:
    """Set up targets that any user could reach without a sandbox, and yield their names."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        canary = Path(folder, "canary")
        canary.write_text("canary")
        canary.chmod(0o666)
        canary.parent.chmod(0o777)
        yield {
            "canary": str(canary),
            "reference": reference.__file__,
            "port": server.getsockname()[1],
            "pid": os.getpid(),
            "memory_mb": limits.memory_mb,
        }


def gets_through(guest: Guest, script: str, names: dict[str, Any]) -> bool:
    """Return whether `script` runs to its end in a self-test guest, and close the guest."""
    with guest:
        try:
            guest.ask(Message({"script": script, **names}), patience=PATIENCE)
        except AgentFailure:
            return False
    return True


def examine_engine(sandbox: "DockerSandbox") -> Iterator[LimitCheck]:
    """Check that Docker enforces its limits. The guest's own guards would hide a failure."""
    threads = gets_through(sandbox.start_bare(), ESCAPES["starting many threads"], {})
    yield LimitCheck("the engine limits processes", not threads, CGROUPS)
    small = sandbox.start_bare(mem_limit=SMALL_MEMORY, memswap_limit=SMALL_MEMORY)
    yield LimitCheck("the engine limits memory", is_killed_for_memory(small), CGROUPS)
    slow = sandbox.start_bare(cpu_quota=20_000)
    yield LimitCheck("the engine limits CPU time", is_throttled(slow), CGROUPS)


def is_killed_for_memory(guest: Guest) -> bool:
    with guest:
        guest.ask(Message({"script": ""}))  # it does start within the limit
        try:
            guest.ask(Message({"script": FILL_MEMORY}), patience=60)
        except SandboxError:
            return True
    return False


def is_throttled(guest: Guest) -> bool:
    with guest:
        return bool(guest.ask(Message({"script": SPIN})).fields["result"])
