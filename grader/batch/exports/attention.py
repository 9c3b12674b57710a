"""List everything that was held, left out or changed, by topic, as attention.txt does."""

from collections import defaultdict
from collections.abc import Container
from enum import Enum

from grader.report.escaping import one_line
from grader.report.wording import shortened


class Topic(Enum):
    FAILED = "Not graded, so the LMS keeps what it has"
    MOVED = "Marks that moved"
    REVIEW = "Held for review; release with `qgrade mark`, or `reviewed = true` in overrides.toml"
    UNMARKED = (
        "Held until they are marked by hand; use `qgrade mark`, or give `points` in overrides.toml"
    )
    UNREADABLE = "Zeros for work that could not be read"
    NEXT_STEP = "After importing"
    UNMATCHED = "Not matched to the gradebook; give `ids` in overrides.toml"
    CLOSED = "Graded, but the gradebook takes no grade here"
    ABSENT = "In the gradebook with no submission, so the LMS keeps what it has"
    STRAY = "In the download, but nobody's submission"
    OTHER_REPORT = "Reports in this folder that are of no student in its record, and are left out"
    REPLACED = "Grades that the import replaces"
    ZERO = "Zeros; some Moodle versions do not save one, so check these after importing"
    GROUP = "Named unlike their gradebook row; for a group, give all its `ids` in overrides.toml"
    COMMENT = "Your comments, which come back as the LMS exported them: without links or styles"
    ADJUSTED = "Marks that differ from the score"
    OUTDATED = "Points that still apply, since only the code changed after they were given"
    BY_HAND = "Graded on files that you gave, until the student's files in the LMS change"
    RESUBMITTED = "Handed in more than once"
    IDENTICAL = "The same code, or nearly, but for names, comments and layout; it costs nothing"
    NO_FEEDBACK = "Feedback that the LMS cannot take; the pages are in feedback/"
    FOLDER = "Kept or restored in this folder"


class Attention:
    def __init__(self) -> None:
        self._items: dict[Topic, list[str]] = defaultdict(list)

    def add(self, topic: Topic, subject: str, detail: str = "") -> None:
        self._items[topic].append(one_line(f"{subject}: {detail}" if detail else subject))

    def sections(self) -> dict[Topic, list[str]]:
        return {topic: self._items[topic] for topic in Topic if self._items[topic]}

    def text(self, topics: Container[Topic] = frozenset(Topic), most: int | None = None) -> str:
        """Format the lists of these topics. `most` shortens each one, for a terminal."""
        lists = self.sections().items()
        return "\n".join(section(t.value, items, most) for t, items in lists if t in topics)


def section(title: str, items: list[str], most: int | None = None) -> str:
    """Format a titled list, or nothing if it is empty. `most` limits the items and their length."""
    shown = [shortened(item, 200) for item in items[:most]] if most else items
    rest = [f"and {len(items) - len(shown)} more"] if len(shown) < len(items) else []
    lines = [f"{title} ({len(items)}):", *map(one_line, shown), *rest]
    return "\n  ".join(lines) + "\n" if items else ""
