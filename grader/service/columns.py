"""The grade columns of a gradebook, for a list to pick from."""

from collections.abc import Mapping

from grader.lms.gradebook import GradebookOptions
from grader.lms.registry import read_gradebook


class _Offered(Exception):
    def __init__(self, titles: list[str]) -> None:
        self.titles = titles


class _Undecided(GradebookOptions):
    """Stops a reader when it asks which column to fill, since the rest depends on the answer."""

    def choose(
        self, header: list[str], titles: Mapping[int, tuple[str, ...]], students: list[list[str]]
    ) -> int:
        raise _Offered([header[index] for index in titles])


def grade_columns(gradebook: bytes) -> list[str]:
    """Empty for a Moodle worksheet, which is of one assignment."""
    try:
        read_gradebook(gradebook, _Undecided())
    except _Offered as offered:
        return offered.titles
    return []
