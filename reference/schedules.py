"""Rates as functions of k, the step of a trial, counted from 1."""

import math
from collections.abc import Callable

import numpy as np

from reference.worlds import Table

Schedule = Callable[[int], float]

THRESHOLD = 0.005
LONGEST_TRIAL = 20_000

TASK1: dict[str, Schedule] = {
    "1/k": lambda k: 1 / k,
    "100/(100+k)": lambda k: 100 / (100 + k),
    "(1+log(k))/k": lambda k: (1 + math.log(k)) / k,
    "(1+5*log(k))/k": lambda k: (1 + 5 * math.log(k)) / k,
}


def tabulate(
    schedule: Schedule, threshold: float = THRESHOLD, longest: int = LONGEST_TRIAL
) -> Table:
    """The rate at each step of the longest trial, which ends before a rate below `threshold`."""
    rates = []
    for k in range(1, longest + 1):
        if (rate := schedule(k)) < threshold:
            break
        rates.append(rate)
    return np.array(rates, np.float64)
