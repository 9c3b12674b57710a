"""The sandbox of `qgrade check`, where students run their own code.

It alone keeps what an agent prints. A graded sandbox must not, since it sees hidden numbers.
"""

from collections.abc import Sequence

from grader.errors import UserError
from grader.options import Building, Progress, SandboxName
from grader.sandbox.choose import open_sandbox
from grader.sandbox.failures import Unavailable
from grader.sandbox.guest import Guest
from grader.sandbox.limits import Limits

MOST_BYTES, MOST_LINES = 4000, 30
IN_ORDER: tuple[SandboxName, ...] = ("native", "docker", "none")


class OwnCodeSandbox:
    """The one called `name`, or else the first that works without pulling or building an image."""

    def __init__(
        self, name: SandboxName | None, limits: Limits, packages: Sequence[str], progress: Progress
    ) -> None:
        self._guests: list[Guest] = []
        building: Building = "always" if name else "never"
        for each in (name,) if name else IN_ORDER:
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
        """The first lines of so many of the guests that printed. They must have been closed."""
        outputs = [guest.printed for guest in self._guests if guest.printed][:guests]
        return [line for output in outputs for line in _start_of(output)]


def _start_of(output: str) -> list[str]:
    lines = output.removesuffix("\n").split("\n")
    is_cut = len(lines) > MOST_LINES or len(output.encode()) >= MOST_BYTES
    return [*lines[:MOST_LINES], "..."] if is_cut else lines
