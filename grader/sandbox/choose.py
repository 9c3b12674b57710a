"""Picks the sandbox for a grading, or for a student's own `qgrade check`."""

import os
from collections.abc import Sequence
from importlib.util import find_spec

from grader.errors import UserError
from grader.options import Building, Progress, SandboxName, no_progress
from grader.sandbox.failures import Unavailable
from grader.sandbox.guest import Guest, Sandbox
from grader.sandbox.limits import Limits

AUTOMATIC: tuple[SandboxName, ...] = ("docker", "native")

_chosen: dict[tuple[object, ...], Sandbox] = {}
MOST_BYTES, MOST_LINES = 4000, 30
FOR_OWN_CODE: tuple[SandboxName, ...] = ("native", "docker", "none")


def choose_sandbox(
    name: SandboxName | None,
    limits: Limits,
    packages: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Sandbox:
    """Return the sandbox called `name`, or the first that works. Raises UserError if none does."""
    key = (name, limits, tuple(packages), os.getpid())  # a fork must not share a connection
    building: Building = "always" if name else "unless it failed lately"
    reasons = []
    for candidate in [name] if name else AUTOMATIC:
        try:
            if key not in _chosen:
                _chosen[key] = open_sandbox(candidate, limits, packages, progress, building)
            return _chosen[key]
        except Unavailable as reason:
            reasons.append(f"The {candidate} sandbox is not available: {reason}.")
    if not name:
        reasons.insert(0, "Student code runs only in a sandbox. Install Docker, or use Linux.")
    raise UserError("\n".join(reasons))


def open_sandbox(
    name: SandboxName,
    limits: Limits,
    packages: Sequence[str] = (),
    progress: Progress = no_progress,
    building: Building = "always",
    most_printed: int = 0,
) -> Sandbox:
    """Open a sandbox whose guests keep `most_printed` bytes of output. Raises Unavailable."""
    if name == "docker":
        if not find_spec("docker"):  # a kit does not install it
            raise Unavailable("Docker's client is missing. Run `python -m pip install docker`")
        from grader.sandbox.container import DockerSandbox

        return DockerSandbox(limits, packages, progress, building, most_printed)
    from grader.sandbox.local import LocalSandbox

    return LocalSandbox(name, limits, packages, most_printed)


class OwnCodeSandbox:
    """The sandbox of `qgrade check`, in which students run their own code.

    It is the one called `name`, or else the first that works without building an image. It alone
    keeps what an agent prints. A sandbox that grades must not, since it sees hidden numbers.
    """

    def __init__(
        self, name: SandboxName | None, limits: Limits, packages: Sequence[str], progress: Progress
    ) -> None:
        self._guests: list[Guest] = []
        building: Building = "always" if name else "never"
        for each in (name,) if name else FOR_OWN_CODE:
            try:
                self._sandbox = open_sandbox(each, limits, packages, progress, building, MOST_BYTES)
                break
            except Unavailable as reason:
                if name:
                    raise UserError(f"The {name} sandbox is not available: {reason}.") from reason
        self.name = self._sandbox.name

    def start(self, threads: int, session: str = "session") -> Guest:
        guest = self._sandbox.start(threads, session)
        self._guests.append(guest)
        return guest

    def printed(self, guests: int) -> list[str]:
        """Return the first lines of output of this many guests. They must have been closed."""
        outputs = [guest.printed for guest in self._guests if guest.printed][:guests]
        return [line for output in outputs for line in _start_of(output)]


def _start_of(output: str) -> list[str]:
    lines = output.removesuffix("\n").split("\n")
    is_cut = len(lines) > MOST_LINES or len(output.encode()) >= MOST_BYTES
    return [*lines[:MOST_LINES], "..."] if is_cut else lines
