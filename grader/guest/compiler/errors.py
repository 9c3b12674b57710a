"""Why compiling stops, and how compiled code says that it raised."""


class NotCompilable(Exception):
    """The agent stays interpreted. `file` and `line` are the student's, where one is to blame."""

    def __init__(self, reason: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.file = file
        self.line = line


class NoRule(NotCompilable):
    """An operation has no rule for its types. The error names the student's own call instead."""


class Revised(Exception):
    """A guessed type proved too narrow, so `owner` (or, for None, everything) is typed again."""

    def __init__(self, owner: object = None) -> None:
        super().__init__()
        self.owner = owner


class CompiledCodeRaised(Exception):
    """Compiled code raised, or met a limit of its own. Only an interpreted run can tell why."""


# Compiled code returns a status in place of raising. No `except` catches any status but these.
CATCHABLE = (AssertionError, IndexError, KeyError, StopIteration, ValueError)
STATUS = {error: 1000 + i for i, error in enumerate(CATCHABLE)}
GAVE_UP = 999
