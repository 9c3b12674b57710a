"""Makes a QLearner, and finds its table of Q-values, to which the course gives no name."""

import math
import sys
from numbers import Number
from types import ModuleType, NoneType

REWARD, GAMMA = 1000, 0.5
HOLD_NO_TABLE = Number, str, NoneType, ModuleType


def new_learner(learner_class, n_states, n_actions, **changes):
    """Make a learner with every argument that the course gives, by name."""
    usual = {"alpha": 0.5, "rar": 1.0, "radr": 1.0, "dyna": 0, "verbose": False}
    return learner_class(num_states=n_states, num_actions=n_actions, **usual | changes)


def table_name(learner_class, n_states, n_actions):
    """Return the name of the attribute that holds the Q-values.

    Visit counts and Dyna's rewards can have the same shape, so a new learner is paid the same
    reward at every step. Only Q-values then grow to the discounted sum of those rewards.
    """
    learner = new_learner(learner_class, n_states, n_actions, gamma=GAMMA, rar=0.0)
    learner.querysetstate(0)
    for step in range(1, 41):
        learner.query(step % 2, REWARD)

    def distance_from_sum(name):
        ratio = largest(tables[name]) / (REWARD / (1 - GAMMA))
        return abs(math.log(ratio)) if ratio else math.inf

    attributes = data_in(learner_class) | data_in(learner)
    if not attributes and not data_in(sys.modules[learner_class.__module__]):
        raise NotImplementedError("QLearner keeps no table")
    tables = {name: v for name, v in attributes.items() if is_table(v, n_states, n_actions)}
    if not tables:  # it may be correct, so this is the adapter's failure and no mark is given
        raise LookupError(f"no attribute of QLearner is a table of {n_states} by {n_actions}")
    return min(tables, key=distance_from_sum)


def data_in(owner):
    """Return the attributes that could hold many values, by name."""
    return {
        name: value
        for name, value in vars(owner).items()
        if not (name.startswith("__") or callable(value) or isinstance(value, HOLD_NO_TABLE))
    }


def is_table(value, n_states, n_actions):
    if isinstance(value, dict):
        return len(value) > 0
    if not isinstance(value, list) and getattr(value, "ndim", None) != 2:
        return False
    return len(value) == n_states and hasattr(value[0], "__len__") and len(value[0]) == n_actions


def largest(value):
    """Return the largest magnitude in nested dicts, lists and arrays, up to a limit."""
    if isinstance(value, dict):
        value = list(value.values())
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list):
        return max(map(largest, value), default=0)
    return min(1e12, abs(value)) if isinstance(value, int | float) else 0
