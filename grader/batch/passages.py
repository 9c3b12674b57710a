"""Source as short passages, each hashed so that names, comments and layout do not count."""

import keyword
import re
import zlib
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from grader.report.listing import PYTHON_STRING

LENGTH = 12  # in tokens: about two short lines
MOST_TOKENS = 20_000  # of one file; far more than any homework
Hashes = NDArray[np.uint64]

# A pattern takes linear time on any text, even one that Python refuses. It passes over brackets,
# commas and strings as it does over spaces, since formatters and docstrings change them.
_TOKEN = re.compile(rf"#.*|[rbfuRBFU]{{0,2}}(?:{PYTHON_STRING})|(?P<token>\w+|[^\s(),;\\])")
_KEYWORDS = frozenset(keyword.kwlist)
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number


def passages(source: str) -> Hashes:
    """One hash for each run of `LENGTH` tokens.

    A name stands as the distance to its last use within the passage. So `a = a + b` equals
    `x = x + y`, and differs from `x = y + x`.
    """
    tokens = filter(None, (match["token"] for match in _TOKEN.finditer(source)))
    symbols, distances, last_use = [], [], dict[str, int]()
    for position, token in enumerate(islice(tokens, MOST_TOKENS)):
        is_name = token.isidentifier() and token not in _KEYWORDS
        symbols.append(0 if is_name else zlib.crc32(token.encode(errors="replace")))
        distances.append(position - last_use.get(token, position) if is_name else 0)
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
