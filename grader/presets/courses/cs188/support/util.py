"""Stands in for the project's util.py, as far as the three files that students write use it."""

import heapq
import random
import sys  # noqa: F401  (students get it through the star imports)


class Counter(dict):
    """A dict in which a missing key is stored with the value 0 when it is read."""

    def __missing__(self, key):
        self[key] = 0
        return 0

    def __mul__(self, other):
        return sum(value * other[key] for key, value in self.items() if key in other)

    def __add__(self, other):
        return Counter({key: self.get(key, 0) + other.get(key, 0) for key in {**self, **other}})

    def __radd__(self, other):
        """Add in place, as the project's does."""
        for key, value in other.items():
            self[key] += value

    def __sub__(self, other):
        return Counter({key: self.get(key, 0) - other.get(key, 0) for key in {**self, **other}})

    def argMax(self):
        return max(self, key=self.get, default=None)

    def sortedKeys(self):
        return sorted(self, key=self.get, reverse=True)

    def totalCount(self):
        return sum(self.values())

    def incrementAll(self, keys, count):
        for key in keys:
            self[key] += count

    def divideAll(self, divisor):
        for key in self:
            self[key] /= divisor

    def normalize(self):
        self.divideAll(self.totalCount() or 1)

    def copy(self):
        return Counter(self)


class PriorityQueue:
    """Gives out the item of lowest priority first, and the oldest of those that tie."""

    def __init__(self):
        self.heap, self.count = [], 0

    def isEmpty(self):
        return not self.heap

    def push(self, item, priority):
        heapq.heappush(self.heap, (priority, self.count, item))
        self.count += 1

    def pop(self):
        return heapq.heappop(self.heap)[-1]

    def update(self, item, priority):
        """Add the item, or lower its priority if it is already queued with a higher one."""
        entry = next((entry for entry in self.heap if entry[-1] == item), None)
        if entry is None:
            self.push(item, priority)
        elif priority < entry[0]:
            self.heap[self.heap.index(entry)] = priority, *entry[1:]
            heapq.heapify(self.heap)


def flipCoin(p):
    return random.random() < p


def lookup(name, namespace):
    return namespace[name]


def raiseNotDefined():
    raise NotImplementedError("this method still calls util.raiseNotDefined()")
