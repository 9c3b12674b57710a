"""Tries a sandbox, for `qgrade doctor`: does it run code, and does each of its walls hold?"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from grader.guest.wire.message import Message
from grader.sandbox.escapes import ESCAPES, gets_through, targets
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
MEND = {
    "docker": "Update Docker and check its default options, or use --sandbox native.",
    "native": "Update the kernel, keep qgrade out of NumPy's folders, or use --sandbox docker.",
}


class Verdict(NamedTuple):
    claim: str
    holds: bool
    mend: str


def try_limits(sandbox: Sandbox, limits: Limits) -> Iterator[Verdict]:
    mend = MEND.get(sandbox.name, "")
    try:
        with sandbox.start(1, "selftest") as guest:
            reply = guest.ask(Message({"script": COMPILE}), patience=60)
        yield Verdict("runs and compiles code", reply.fields["result"] == 2, mend)
        with targets(limits) as names:
            for what, script in ESCAPES.items():
                escaped = gets_through(sandbox.start(0, "selftest"), script, names)
                yield Verdict(f"stops {what}", not escaped, mend)
        if sandbox.name == "docker":
            from grader.sandbox.container import DockerSandbox

            assert isinstance(sandbox, DockerSandbox)
            yield from examine_engine(sandbox)
    except (AgentFailure, SandboxError) as error:
        yield Verdict("runs and compiles code", False, f"{error} {mend}")


def examine_engine(sandbox: "DockerSandbox") -> Iterator[Verdict]:
    """The guest's own guards would hide an engine that accepts a limit and then ignores it."""
    threads = gets_through(sandbox.start_bare(), ESCAPES["starting many threads"], {})
    yield Verdict("the engine limits processes", not threads, CGROUPS)
    small = sandbox.start_bare(mem_limit=SMALL_MEMORY, memswap_limit=SMALL_MEMORY)
    yield Verdict("the engine limits memory", is_killed_for_memory(small), CGROUPS)
    slow = sandbox.start_bare(cpu_quota=20_000)
    yield Verdict("the engine limits CPU time", is_throttled(slow), CGROUPS)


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
