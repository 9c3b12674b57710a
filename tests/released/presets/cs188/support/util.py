"""Stands in for the project's util.py, as far as a Q-learning agent uses it."""

import random
import sys  # noqa: F401  (students get it through the star imports)


class Counter(dict):
    """A dict in which a missing key is stored with the value 0 when it is read."""

    def __missing__(self, key):
        self[key] = 0
        return 0

    def argMax(self):
        return max(self, key=self.get, default=None)

    def sortedKeys(self):
        return sorted(self, key=self.get, reverse=True)

    def totalCount(self):
        return sum(self.values())

    def incrementAll(self, keys, count):
        for key in keys:
            self[key] += count

    def copy(self):
        return Counter(self)


def flipCoin(p):
    return random.random() < p


def raiseNotDefined():
    raise NotImplementedError("this method still calls util.raiseNotDefined()")
