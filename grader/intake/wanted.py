"""What an assignment looks for in an upload."""

from typing import NamedTuple


class Wanted(NamedTuple):
    names: tuple[str, ...] = ("Agent",)  # the file to grade defines at least one of these
    file: str = "agent.py"


AGENT = Wanted()
