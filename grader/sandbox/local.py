"""The sandboxes that are a subprocess of the grader: `native`, `user` and `none`."""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, Literal

from grader.guest.supervisor import folder
from grader.guest.supervisor.launch import ARGUMENTS, Setup
from grader.options import SandboxName
from grader.sandbox.bundle import ENVIRONMENT, bundle
from grader.sandbox.failures import SandboxError, Unavailable
from grader.sandbox.guest import Guest
from grader.sandbox.limits import Limits
from grader.sandbox.packages import installed_extras, libraries
from grader.sandbox.syscalls import syscall_filter

# Under `user`, each guest has a user of its own, so that none can read another's working folder.
USERS = itertools.cycle(range(61_000, 65_000))
NEEDED_TO_START = ("LD_LIBRARY_PATH", "SYSTEMROOT")  # by some builds of Python


class LocalSandbox:
    def __init__(
        self,
        name: Literal["native", "user", "none"],
        limits: Limits,
        packages: Sequence[str] = (),
        most_printed: int = 0,
    ) -> None:
        self.name: SandboxName = name
        self._limits = limits
        self.setup = _setup_for(name, limits)._replace(
            folders=installed_extras(packages), most_printed=most_printed
        )
        visible = libraries(packages)
        visible += ["landlock"] if self.setup.landlock else []
        self._packages = {n: s.origin for n in visible if (s := find_spec(n)) and s.origin}

    def start(self, threads: int, session: str = "session") -> Guest:
        user = next(USERS) if self.name == "user" else None
        link = ProcessLink(user)
        setup = self.setup._replace(
            threads=threads, session=session, user=user, working_folder=link.working_folder
        )
        return Guest(link, bundle(setup, self._packages), threads, self._limits.deadline_seconds)


def _setup_for(name: str, limits: Limits) -> Setup:
    """Return the limits and isolation of the named sandbox. Raises Unavailable."""
    setup = Setup(threads=0, memory_mb=limits.memory_mb, folder_mb=limits.folder_mb, folders=[])
    if name == "none":
        return setup
    if sys.platform != "linux":
        raise Unavailable("it needs Linux")
    if name == "user" and os.geteuid() != 0:
        raise Unavailable("it needs root, to become another user")
    if name == "native" and not has_landlock():
        raise Unavailable("it needs Linux 5.13 or later with Landlock enabled (lsm=landlock)")
    return setup._replace(landlock=has_landlock(), seccomp=syscall_filter())


def has_landlock() -> bool:
    try:
        from landlock import landlock_abi_version

        return bool(landlock_abi_version() >= 1)
    except (ImportError, OSError, ValueError):
        return False


class ProcessLink:
    def __init__(self, user: int | None) -> None:
        self.working_folder = os.path.realpath(tempfile.mkdtemp(prefix="qgrade-work-"))
        inherited = {key: os.environ[key] for key in NEEDED_TO_START if key in os.environ}
        try:
            if user is not None and sys.platform == "linux":
                os.chown(self.working_folder, user, user)
            self._process = subprocess.Popen(
                [sys.executable, *ARGUMENTS],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=os.sep,
                env=ENVIRONMENT | inherited,
                start_new_session=True,  # Ctrl-C is the host's to handle, and the terminal its own
            )
        except OSError as error:
            folder.delete(self.working_folder)
            raise SandboxError(f"The sandbox did not start: {error}") from error
        self.source: Any = self._process.stdout
        self.sink: Any = self._process.stdin

    def destroy(self) -> None:
        self._process.kill()  # the kernel then kills the worker
        self._process.wait()

    def release(self) -> str:
        assert self._process.stderr
        folder.delete(self.working_folder)  # a warden that was killed has not done so
        with suppress(OSError):
            self.sink.close()
        with self.source, self._process.stderr as said:
            return said.read().decode(errors="replace")
