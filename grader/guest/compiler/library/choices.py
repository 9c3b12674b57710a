"""Random choices, shuffles and binomial numbers, drawn exactly as `random` and NumPy draw them."""

import bisect
import itertools
import math
from typing import Any

import numpy as np

from .. import guards as g
from ..rewrite.forms import at, sequence
from ..rules import rule
from .draws import below, masked, next_double, repeated
from .lists import swap
from .values import given

TOLERANCE = math.sqrt(np.finfo(np.float64).eps)  # of the sum of probabilities
SMALL_POPULATION = 21  # above this, `random.sample` may work another way


@rule("choice")
def _python_choice(stream: g.Random, seq: g.Ordered) -> Any:
    items = sequence(seq)
    if len(items) == 0:
        raise IndexError
    return at(items, below(stream, len(items)))


@rule("choice")
def _numpy_choice(stream: g.NumPyStream, a: g.Ordered) -> Any:
    items = sequence(a)
    return at(items, below(stream, len(items)))


@rule("choice")
def _choice_of_index(
    stream: g.NumPyStream, a: g.Int, size: Any = None, replace: Any = True, p: Any = None
) -> Any:
    return stream.choice(range(a), size, replace, p)


@rule("choice")
def _choice(
    stream: g.NumPyStream, a: g.Numeric, size: Any = None, replace: Any = True, p: g.Nothing = None
) -> Any:
    if not replace:
        _only_one(size)
    if replace or isinstance(stream, np.random.Generator):
        return repeated(size, lambda: stream.choice(a))
    return repeated(size, lambda: stream.permutation(a)[0])


@rule("choice")
def _weighted_choice(
    stream: g.NumPyStream, a: g.Ordered, size: Any = None, replace: Any = True, p: g.Numeric = None
) -> Any:
    if not replace:
        _only_one(size)
    edges = np.array(p, float)
    if len(edges) == 0 or len(edges) != len(a):
        raise ValueError
    total = 0.0
    for i in range(len(edges)):
        if not edges[i] >= 0:
            raise ValueError
        total += edges[i]
        edges[i] = total
    if not abs(total - 1) < TOLERANCE / 2:
        raise NotImplementedError  # near the limit, NumPy's own summation decides
    return repeated(size, lambda: a[_count_up_to(edges, total, next_double(stream))])


def _count_up_to(edges: Any, total: float, point: float) -> int:
    count = 0
    for edge in edges:
        if edge / total <= point:
            count += 1
    return count


def _only_one(size: Any) -> None:
    if given(size, 1) != 1:
        raise NotImplementedError


@rule("choices")
def _choices(
    stream: g.Random, population: g.Ordered, weights: g.Nothing = None, *, k: g.Int = 1
) -> Any:
    return [population[math.floor(next_double(stream) * len(population))] for _ in range(k)]


@rule("choices")
def _weighted_choices(
    stream: g.Random, population: g.Ordered, weights: g.Iterable, *, k: g.Int = 1
) -> Any:
    edges = list(itertools.accumulate(weights))
    if len(edges) != len(population) or not 0 < edges[-1] < math.inf:
        raise ValueError
    total = edges.pop()
    return [population[bisect.bisect(edges, next_double(stream) * total)] for _ in range(k)]


@rule("sample")
def _sample(stream: g.Random, population: g.Listed, k: g.Int) -> Any:
    pool = list(population)
    if not 0 <= k <= len(pool):
        raise ValueError
    if len(pool) > SMALL_POPULATION:
        raise NotImplementedError
    return [_take_one(stream, pool) for _ in range(k)]


def _take_one(stream: Any, pool: Any) -> Any:
    swap(pool, below(stream, len(pool)), len(pool) - 1)
    return pool.pop()


@rule("shuffle")
def _python_shuffle(stream: g.Random, x: g.Flat) -> None:
    for i in range(len(x) - 1, 0, -1):
        swap(x, i, below(stream, i + 1))


@rule("shuffle")
def _numpy_shuffle(stream: g.NumPyStream, x: g.Flat) -> None:
    for i in range(len(x) - 1, 0, -1):
        swap(x, i, masked(stream, i))


@rule("permutation")
def _permutation(stream: g.NumPyStream, x: g.Numeric) -> Any:
    result = np.array(x)
    stream.shuffle(result)
    return result


@rule("permutation")
def _permutation_of_indices(stream: g.NumPyStream, x: g.Int) -> Any:
    return stream.permutation(range(x))


@rule("binomial")
def _binomial(stream: g.NumPyStream, n: g.Int, p: g.Number, size: Any = None) -> Any:
    if n < 0 or not 0 <= p <= 1:
        raise ValueError
    return repeated(size, lambda: _successes(stream, n, float(p)))


def _successes(stream: Any, n: int, p: float) -> Any:
    """Draw by inversion, as NumPy does while few successes or few failures are expected."""
    if (n == 0 or p == 0) and isinstance(stream, np.random.Generator):
        return 0
    rare = p if p <= 0.5 else 1.0 - p
    if rare * n > 30:
        raise NotImplementedError
    other, mean = 1.0 - rare, n * rare
    none, bound = math.exp(n * math.log1p(-rare)), min(n, mean + 10 * math.sqrt(mean * other + 1))
    count, chance, left = 0, none, next_double(stream)
    while left > chance:
        count += 1
        if count > bound:
            count, chance, left = 0, none, next_double(stream)
        else:
            left -= chance
            chance = (n - count + 1) * rare * chance / (count * other)
    return count if p <= 0.5 else n - count
