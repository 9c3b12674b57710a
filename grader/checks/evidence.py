"""Statistical tests whose false alarms are bounded, however the counts came about.

Each compares the likelihood of some counts under a Jeffreys mixture with their likelihood under
the expected shares. For a correct agent that ratio is a martingale with mean 1, so by Ville's
inequality it ever reaches 1/p with probability at most p. No normal approximation is involved,
and it does not matter that the agent's own moves decide how many draws fall into each group.
"""

import math
from collections.abc import Sequence

# For each of the two tests, rate and spread; docs/marks.md has the whole budget.
FALSE_ALARM = 2e-6


def log_evidence(counts: Sequence[int], shares: Sequence[float]) -> float:
    """Return how strongly `counts` speak against being drawn with `shares`."""
    mixture = math.lgamma(len(counts) / 2) - math.lgamma(len(counts) / 2 + sum(counts))
    expected = 0.0
    for count, share in zip(counts, shares, strict=True):
        if count and share <= 0:
            return math.inf
        mixture += math.lgamma(count + 0.5) - math.lgamma(0.5)
        expected += count * math.log(share) if count else 0.0
    return mixture - expected


def refutes(evidence: float, groups: int) -> bool:
    """Return whether the strongest evidence among so many possible groups is beyond chance."""
    return evidence >= math.log(groups / FALSE_ALARM)
