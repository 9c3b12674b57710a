"""The `[interface]` table of assignment.toml: what another course's homework fixes."""

from pydantic import Field

from grader.model import Section


class Interface(Section):
    discounts: bool = True  # False where the homework has no gamma
    steady_rates: bool = False  # an agent is given alpha and epsilon once, when it is made
    own_epsilon: bool = False  # the student's code decides how much to explore
    told_of_end: bool = True  # False where the code cannot know that a state is terminal
    largest_value: float | None = Field(default=None, gt=0)  # that the course's code may rely on
    supplied: str = Field(default="", max_length=100)  # a word in headings of the course's cells

    @property
    def has_small_probes(self) -> bool:
        """The usual probes vary gamma, the rates within a run, and which states are terminal."""
        return self.steady_rates or not self.discounts or self.largest_value is not None
