"""Fitting a short sum of products to a student's updates, and writing it as a person would."""

import itertools

import numpy as np

from reference.mdp import Floats

VARIABLES = ("old", "reward", "future", "alpha", "gamma")
OLD, REWARD, FUTURE, ALPHA, GAMMA = range(5)
Powers = tuple[int, ...]  # of each variable
Polynomial = dict[Powers, float]
RIGHT: Polynomial = {
    (1, 0, 0, 0, 0): 1.0,
    (0, 1, 0, 1, 0): 1.0,
    (0, 0, 1, 1, 1): 1.0,
    (1, 0, 0, 1, 0): -1.0,
}

_POWERS = np.array(
    sorted((p for p in itertools.product(range(3), repeat=5) if sum(p) <= 4), key=sum)
)
MOST_ROWS = 400
LARGEST_FITTED = 1e7  # beyond it, the small terms of a runaway formula are lost to rounding
CLOSE_ENOUGH = 1e-6  # of a value's size; float32 arithmetic stays below it
ROWS_PER_TERM = 3  # with fewer, some sum of terms would fit anything
MOST_TERMS = 8


def fit(values: Floats, found: Floats) -> Polynomial | None:
    """The few terms in `values`, a column for each variable, that add up to `found`."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(np.column_stack([values, found])).max(axis=1, initial=1.0)
    rows = np.flatnonzero(sizes < LARGEST_FITTED)
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    if len(rows) < ROWS_PER_TERM * len(RIGHT):
        return None
    by_power = values[rows, :, None] ** np.arange(3)
    terms = by_power[:, np.arange(5), _POWERS].prod(axis=2) / sizes[rows, None]
    wanted = found[rows] / sizes[rows]
    chosen = _fewest_columns(terms, wanted)
    while chosen is not None:
        factors = np.linalg.lstsq(terms[:, chosen], wanted)[0].round(4)
        if factors.all():
            pairs = zip(_POWERS[chosen].tolist(), factors.tolist(), strict=True)
            return {tuple(p): factor for p, factor in pairs} if len(chosen) <= MOST_TERMS else None
        chosen = [column for column, factor in zip(chosen, factors, strict=True) if factor]
    return None


def _fewest_columns(terms: Floats, wanted: Floats) -> list[int] | None:
    """Adds whichever column explains most of what is left, until nothing is."""
    lengths = np.linalg.norm(terms, axis=0)
    unused, left, chosen = terms / np.where(lengths > 0, lengths, 1), wanted.copy(), list[int]()
    if np.abs(wanted - unused @ np.linalg.lstsq(unused, wanted)[0]).max() > 10 * CLOSE_ENOUGH:
        return None  # not even all of them do, which is far quicker to see
    while np.abs(left).max() > CLOSE_ENOUGH:
        lengths = np.linalg.norm(unused, axis=0)
        gains = np.abs(left @ unused) / np.where(lengths > 1e-7, lengths, np.inf)
        if ROWS_PER_TERM * len(chosen) >= len(wanted) or not gains.any():
            return None
        column = int(np.argmax(gains >= gains.max() * (1 - 1e-6)))  # the simplest among equals
        direction = unused[:, column] / lengths[column]
        left -= direction * (direction @ left)
        unused -= np.outer(direction, direction @ unused)
        chosen.append(column)
    return chosen


def written(polynomial: Polynomial) -> str:
    """Such as `old + alpha * (reward + gamma * future - old)`."""
    return _joined(_parts(polynomial, (ALPHA, GAMMA))) or "0"


def _parts(polynomial: Polynomial, factors: tuple[int, ...]) -> list[tuple[float, str]]:
    """Signed parts of the sum, with each of `factors` taken out of the terms that have it."""
    if not factors:
        ordered = sorted(polynomial.items(), reverse=True)
        return [(factor, _product(powers, abs(factor))) for powers, factor in ordered]
    variable = factors[0]
    parts = _parts({p: f for p, f in polynomial.items() if not p[variable]}, factors[1:])
    divided = {
        (*p[:variable], p[variable] - 1, *p[variable + 1 :]): factor
        for p, factor in polynomial.items()
        if p[variable]
    }
    inner = _parts(divided, factors) if divided else []
    if len(inner) == 1:
        sign, text = inner[0]
        parts.append((sign, f"{VARIABLES[variable]} * {text}".removesuffix(" * 1")))
    elif inner:
        sign = max(sign for sign, _ in inner)
        inside = _joined([(own * sign, text) for own, text in inner])
        parts.append((sign, f"{VARIABLES[variable]} * ({inside})"))
    return parts


def _product(powers: Powers, factor: float) -> str:
    names = [name for name, power in zip(VARIABLES, powers, strict=True) for _ in range(power)]
    return " * ".join(names if factor == 1 and names else [f"{factor:g}", *names])


def _joined(parts: list[tuple[float, str]]) -> str:
    """What is taken away comes last."""
    ordered = sorted(parts, key=lambda part: part[0] < 0)
    text = " ".join(f"{'-' if sign < 0 else '+'} {text}" for sign, text in ordered)
    return text.removeprefix("+ ") if text.startswith("+") else text.replace("- ", "-", 1)
