"""Submissions with the same source. They are listed, and lose nothing."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

# Of the repository's `submissions/`. Only digests are installed, since alice is a solution.
SAMPLES = {
    "b8251b784a02f83c3bd346c2e5baa67956cb6edfb49cefb3139a9d4cd4c41835": "alice",
    "35aad3adaa16969ec6f7be3703c873bbd691900a8322be04d3851ab1aefb0d93": "crash",
    "5270b7bd6f1cee22cc39c4e2d36451f2912c8321d38955d2db33c072a50acefc": "dead_loop",
    "5dca972761f5f46114d99fb33816a15d0731492f6cae9730c02842411a2c33c9": "wrong_update",
}


class Lookalikes:
    def __init__(self) -> None:
        self._names: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, sources: Iterable[str]) -> None:
        if texts := [text for text in sources if text.strip()]:
            self._names[digest_of(texts)].append(name)

    def groups(self) -> list[list[str]]:
        groups = (
            [f"the sample {SAMPLES[digest]}", *names] if digest in SAMPLES else names
            for digest, names in self._names.items()
        )
        return [group for group in groups if len(group) > 1]


def digest_of(texts: Iterable[str]) -> str:
    """File names do not count, since students are often told to put their own in them."""
    return hashlib.sha256(ascii(sorted(text.strip() for text in texts)).encode()).hexdigest()
