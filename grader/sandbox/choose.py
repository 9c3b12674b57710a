"""Picking a sandbox."""

import os
from collections.abc import Sequence

from grader.errors import UserError
from grader.options import Progress, SandboxName, no_progress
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
    reasons = []
    for candidate in [name] if name else AUTOMATIC:
        try:
            if key not in _chosen:
                _chosen[key] = open_sandbox(candidate, limits, packages, progress, bool(name))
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
    insist: bool = True,
) -> Sandbox:
    """Raises Unavailable. Unless told to `insist`, it does not retry what failed a moment ago."""
    if name == "docker":
        from grader.sandbox.container import DockerSandbox

        return DockerSandbox(limits, packages, progress, insist)
    from grader.sandbox.local import LocalSandbox

    return LocalSandbox(name, limits, packages)
