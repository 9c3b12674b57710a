"""The `[interface]` table of assignment.toml: what another course's homework fixes."""

from pydantic import Field

from grader.model import Section, optional


class FinalReward(Section):
    """A reward that the code must replace when it comes with the end of an episode."""

    given: float
    learned: float


class Interface(Section):
    discounts: bool = True  # False where the code is given no gamma, so there is only one
    steady_rates: bool = False  # an agent is given alpha and epsilon once, when it is made
    own_epsilon: bool = False  # the student's code decides how much to explore
    told_of_end: bool = True  # False where the code cannot know that a state is terminal
    largest_value: float | None = Field(default=None, gt=0)  # that the course's code may rely on
    supplied: str = Field(default="", max_length=100)  # a word in headings of the course's cells
    allows_zero_gamma: bool = optional(True)  # False where the code needs a gamma well above 0
    updates_in_same_state: bool = optional(True)  # False where such a step may be skipped
    final_reward: FinalReward | None = optional(None)

    @property
    def has_small_probes(self) -> bool:
        """The usual probes vary gamma, the rates within a run, and which states are terminal."""
        return self.steady_rates or not self.discounts or self.largest_value is not None
