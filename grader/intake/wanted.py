"""What an assignment looks for in an upload."""

from typing import NamedTuple

from grader.intake.names import module_name


class Wanted(NamedTuple):
    names: tuple[str, ...] = ("Agent",)  # the file to grade defines at least one of these
    file: str = "agent.py"
    given: tuple[str, ...] = ()  # the keys of an adapter and its support
    supplied: str = ""  # a word in the headings over a notebook's supplied cells

    def is_its_name(self, path: str) -> bool:
        return (module_name(path) or "").lower() == (module_name(self.file) or "").lower()

    @property
    def definition(self) -> str:
        """For a message."""
        return f"{'' if self.given else 'class '}{' or '.join(self.names)}"


AGENT = Wanted()
