"""Picking a sandbox."""

import os
from collections.abc import Sequence

from grader.errors import UserError
from grader.options import Building, Progress, SandboxName, no_progress
from grader.sandbox.failures import Unavailable
from grader.sandbox.guest import Sandbox
from grader.sandbox.limits import Limits

AUTOMATIC: tuple[SandboxName, ...] = ("docker", "native")

_chosen: dict[tuple[object, ...], Sandbox] = {}


def choose_sandbox(
    name: SandboxName | None,
    limits: Limits,
    packages: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Sandbox:
    """The sandbox called `name`, or for None the first that works. Raises UserError without one."""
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
    """Raises Unavailable. Its guests keep the first `most_printed` bytes of the agent's output."""
    if name == "docker":
        from grader.sandbox.container import DockerSandbox

        return DockerSandbox(limits, packages, progress, building, most_printed)
    from grader.sandbox.local import LocalSandbox

    return LocalSandbox(name, limits, packages, most_printed)
