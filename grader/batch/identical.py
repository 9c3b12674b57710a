"""Submissions with the same source. They are listed, and lose nothing."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
SAMPLE_FOLDERS = (_PACKAGE / "samples", _PACKAGE.parent / "submissions")  # a wheel's, a checkout's


class Lookalikes:
    def __init__(self) -> None:
        self._names: dict[bytes, list[str]] = defaultdict(list)
        self._samples = {
            _digest(file.read_text("utf-8") for file in sample.glob("*.py")): sample.name
            for folder in SAMPLE_FOLDERS
            for sample in sorted(folder.glob("*/"))
        }

    def add(self, name: str, sources: Iterable[str]) -> None:
        if texts := [text for text in sources if text.strip()]:
            self._names[_digest(texts)].append(name)

    def groups(self) -> list[list[str]]:
        groups = (
            [f"the sample {self._samples[digest]}", *names] if digest in self._samples else names
            for digest, names in self._names.items()
        )
        return [group for group in groups if len(group) > 1]


def _digest(texts: Iterable[str]) -> bytes:
    """File names do not count, since students are often told to put their own in them."""
    return hashlib.sha256(ascii(sorted(text.strip() for text in texts)).encode()).digest()
