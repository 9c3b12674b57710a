"""Find submissions that are copies of each other. They are listed, and lose no points.

Source is compared as short passages, each hashed so that names, comments and layout do not count.
"""

import hashlib
import keyword
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from grader.report.wording import PYTHON_STRING

LENGTH = 12  # in tokens: about two short lines
MOST_TOKENS = 20_000  # of one file; far more than any homework
Passages = NDArray[np.uint64]

# A pattern takes linear time on any text, even one that Python refuses. It passes over brackets,
# commas and strings as it does over spaces, since formatters and docstrings change them.
_TOKEN = re.compile(rf"#.*|[rbfuRBFU]{{0,2}}(?:{PYTHON_STRING})|(\w+|[^\s(),;\\])")
_KEYWORDS = frozenset(keyword.kwlist)
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number


# The digests of the samples in submissions/. Their code is not installed, since one is a solution.
SAMPLES = {
    "bb9e06df206c98d6e35c38e67ffee8833b5158919a0b704e4b31c951ff6ab00e": "alice",
    "24f4db19f0390fb4714639db1593c4b2ca8360acbcb9d0d07a5de6aa0a51d746": "crash",
    "44fdedd6078cc7dd17a666531ce2d90aa13c7b1b7114428596844fde1a57db9a": "dead_loop",
    "c5e9fcf06ebe168449491054a843d8e41354d2eae259e2d41d4bb88b231dfa3c": "wrong_update",
}
# benchmarks/copies.py shows what these give on real solutions, which are short and alike.
LEAST_OWN = 60  # passages beyond the starter code; fewer can be the same by chance
LEAST_SHARED = 0.7  # of each one's own passages
MOST_HOLDERS = 30  # a passage in more versions is an idiom. This also keeps the search linear
MOST_FILES = 10  # that are compared from one submission, the longest first


@lru_cache(maxsize=4096)
def _symbol(token: str) -> int:
    """Return 0 for a name, and a hash for any other token."""
    is_name = token.isidentifier() and token not in _KEYWORDS
    return 0 if is_name else zlib.crc32(token.encode(errors="replace"))


def passages(source: str) -> Passages:
    """Return one hash for each run of `LENGTH` tokens.

    A name stands as the distance to its last use within the passage. So `a = a + b` equals
    `x = x + y`, and differs from `x = y + x`.
    """
    tokens = (token for _, token in _TOKEN.findall(source) if token)
    symbols, distances, last_use = [], [], dict[str, int]()
    for position, token in enumerate(islice(tokens, MOST_TOKENS)):
        symbols.append(code := _symbol(token))
        distances.append(0 if code else position - last_use.get(token, position))
        last_use[token] = position
    count = max(0, len(symbols) - LENGTH + 1)
    symbol, distance = np.array(symbols, np.uint64), np.array(distances, np.uint64)
    hashes = np.zeros(count, np.uint64)
    for offset in range(LENGTH):
        back = distance[offset : offset + count]
        hashes = (
            hashes * _MIXER + symbol[offset : offset + count] + np.where(back > offset, 0, back)
        )
    return hashes


@dataclass
class _Version:
    """Code that is the same but for names, comments and layout, and who handed it in."""

    files: list[Passages]
    names: list[str] = field(default_factory=list)
    verbatim: dict[bytes, list[str]] = field(default_factory=dict)  # by a hash of the exact text


class CopyFinder:
    """Groups submissions with the same code. What most versions share counts as starter code."""

    def __init__(self) -> None:
        self._versions: dict[str, _Version] = {}

    def add(self, name: str, sources: Iterable[str], has_points: bool = True) -> None:
        """Add a submission. One with no points may be untouched starter code, and not a copy."""
        if texts := sorted(text for text in sources if text.strip()):
            files = passages_of(texts)
            version = self._versions.setdefault(digest_of(files), _Version(files))
            version.names.append(name)
            if has_points:
                text = hashlib.sha256(ascii(texts).encode()).digest()
                version.verbatim.setdefault(text, []).append(name)

    def groups(self) -> list[list[str]]:
        digests, versions = list(self._versions), list(self._versions.values())
        starter = _held_by_more_than(max(1, len(versions) // 2), [v.files for v in versions])
        own = [_own_passages(version.files, starter) for version in versions]
        groups: list[list[str]] = []
        for members in _clusters(own):
            samples = [
                f"the sample {SAMPLES[digests[n]]}" for n in members if digests[n] in SAMPLES
            ]
            if samples or len(own[members[0]]) >= LEAST_OWN:
                groups.append([*samples, *(name for n in members for name in versions[n].names)])
            else:  # with so little code of its own, only exact copies count
                groups += versions[members[0]].verbatim.values()
        return [group for group in groups if len(group) > 1]


def passages_of(texts: Iterable[str]) -> list[Passages]:
    """Hash the longest files. File names are ignored, since they often hold the student's name."""
    longest = sorted(texts, key=len, reverse=True)[:MOST_FILES]
    return sorted(map(passages, longest), key=lambda hashes: hashes.tobytes())


def digest_of(files: list[Passages]) -> str:
    """Return a hash that is equal for code that differs only in names, comments and layout."""
    return hashlib.sha256(np.concatenate(files).astype("<u8").tobytes()).hexdigest()


def _held_by_more_than(count: int, holders: list[list[Passages]]) -> Passages:
    each = [np.unique(np.concatenate(files)) for files in holders]
    hashes, counts = np.unique(np.concatenate([np.zeros(0, np.uint64), *each]), return_counts=True)
    return hashes[counts > count]


def _own_passages(files: list[Passages], starter: Passages) -> Passages:
    """Return the passages whose middle token is in no passage of the starter code."""
    own = []
    for hashes in files:
        is_given = np.zeros(len(hashes) + LENGTH, bool)  # by token
        starts = np.flatnonzero(np.isin(hashes, starter))
        is_given[starts[:, None] + np.arange(LENGTH)] = True
        own.append(hashes[~is_given[LENGTH // 2 :][: len(hashes)]])
    return np.unique(np.concatenate(own))


def _clusters(own: list[Passages]) -> list[list[int]]:
    """Group the versions, by their numbers, so that near copies are in one group."""
    cluster_of = [[number] for number in range(len(own))]
    for first, second in _near_pairs(own):
        kept, merged = cluster_of[first], cluster_of[second]
        if kept is not merged:
            kept += merged
            for member in merged:
                cluster_of[member] = kept
    return [sorted(members) for n, members in enumerate(cluster_of) if members[0] == n]


def _near_pairs(own: list[Passages]) -> Iterator[tuple[int, int]]:
    idioms = set(_held_by_more_than(MOST_HOLDERS, [[hashes] for hashes in own]).tolist())
    shared = set(_held_by_more_than(1, [[hashes] for hashes in own]).tolist())
    holders: dict[int, list[int]] = defaultdict(list)
    sizes = []
    for number, hashes in enumerate(own):
        distinctive = set(hashes.tolist()) - idioms
        sizes.append(len(distinctive))
        met: Counter[int] = Counter()
        for passage in distinctive & shared:
            met.update(holders[passage])
            holders[passage].append(number)
        for other, count in met.items():
            if count >= max(LEAST_OWN, LEAST_SHARED * max(sizes[number], sizes[other])):
                yield other, number
