"""Recognises qgrade's own reference agent in a submission. A kit's wheel contains it."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

_REFERENCE = Path(__file__).parents[2] / "reference"
_SOLUTIONS = ("agent.py", "algorithms.py", "actions.py")  # a kit's train.py uses some of the rest
_SHORTEST_LINE = 35  # a shorter one could be anybody's
_ENOUGH_LINES = 6


def has_the_reference(contents: Iterable[bytes]) -> bool:
    """Return whether these files share many lines with the reference, or are an archive of it."""
    shared: set[bytes] = set()
    for content in contents:
        if content.startswith(b"PK") and b"reference/agent.py" in content:
            return True
        shared |= _reference_lines().intersection(_lines(content))
    return len(shared) >= _ENOUGH_LINES


@cache
def _reference_lines() -> set[bytes]:
    lines = (line for name in _SOLUTIONS for line in _lines((_REFERENCE / name).read_bytes()))
    return {line for line in lines if len(line) >= _SHORTEST_LINE}


def _lines(content: bytes) -> Iterable[bytes]:
    return (line.partition(b"#")[0] for line in content.translate(None, b" \t").splitlines())
