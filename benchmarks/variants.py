"""Source code for a correct agent in any combination of the accepted variants."""

import random

# Each choice is the code that goes in the template's slot of the same name.
ASPECTS: dict[str, dict[str, str]] = {
    "explore": {
        "all": "list(actions)",
        "others": "[a for a in actions if a != best]",
        "worse": "[a for a in actions if self.get(state, a) < top]",
    },
    "tie": {"first": "tied[0]", "last": "tied[-1]", "random": "tied[self.below(len(tied))]"},
    "untouched": {
        "as any row": "False",
        "uniform": "all([self.get(state, a) == 0 for a in actions])",
    },
    "alpha": {"unclipped": "alpha", "clipped": "min(alpha, 1.0)"},
    "form": {
        "difference": "old + rate * (target - old)",
        "blend": "(1 - rate) * old + rate * target",
    },
    "start": {"zero": "0.0", "random": "0.01 * self.draw()"},
    "table": {
        "array": "np.array(rows)",
        "float32": "np.array(rows, dtype=np.float32)",
        "lists": "rows",
        "dict": "{s: dict(enumerate(row)) for s, row in enumerate(rows)}",
    },
    "walls": {"left alone": "False", "marked": "True"},
    "future": {"legal": "next_actions", "whole row": "range(self.n_actions)"},
    "source": {
        "rng": "rng",
        "unseeded": "np.random.default_rng()",
        "seeded": "np.random.default_rng(42)",
    },
    "draw": {
        "generator": "self.rng.random()",
        "random": "random.random()",
        "np": "np.random.rand()",
    },
}

# `update`'s last parameters, its test that the trial goes on, and the next state's worth.
UPDATES = {
    "q-learning": (
        "next_actions, alpha",
        "next_actions",
        "max([self.get(next_state, a) for a in {future}])",
    ),
    "sarsa": ("next_action, alpha", "next_action is not None", "self.get(next_state, next_action)"),
    "expected-sarsa": (
        "next_actions, alpha, epsilon",
        "next_actions",
        "self.expectation(next_state, next_actions, epsilon)",
    ),
}

_TEMPLATE = """\
import random
from math import exp

import numpy as np

{settings}
class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.n_states, self.n_actions, self.gamma = n_states, n_actions, gamma
        self.rng = {source}
        rows = [[{start} for a in range(n_actions)] for s in range(n_states)]
        self.table = {table}

    @property
    def q(self):
        if isinstance(self.table, dict):
            return [list(row.values()) for row in self.table.values()]
        return self.table

    def get(self, state, action):
        return self.table[state][action]

    def draw(self):
        return {draw}

    def below(self, count):
        return int(self.draw() * count)

    def act(self, state, actions, epsilon):
        if {walls}:
            for a in range(self.n_actions):
                if a not in actions:
                    self.table[state][a] = -np.inf
        if {untouched}:
            return actions[self.below(len(actions))]
        top = max([self.get(state, a) for a in actions])
        tied = [a for a in actions if self.get(state, a) == top]
        best = {tie}
        if self.draw() < epsilon:
            pool = {explore}
            if not pool:
                pool = list(actions)
            return pool[self.below(len(pool))]
        return best

    def update(self, state, action, reward, next_state, {rest}):
        rate = {alpha}
        target = reward
        if {goes_on}:
            target = reward + self.gamma * {worth}
        old = self.get(state, action)
        self.table[state][action] = {form}

    def expectation(self, state, actions, epsilon):
        top = max([self.get(state, a) for a in actions])
        best = [a for a in actions if self.get(state, a) == top][0]
        pool = {explore}
        if not pool:
            pool = list(actions)
        total = 0.0
        for a in pool:
            total += self.get(state, a)
        return (1 - epsilon) * top + epsilon * total / len(pool)
"""


def random_choices(rng: random.Random) -> dict[str, str]:
    return {aspect: rng.choice(list(options)) for aspect, options in ASPECTS.items()}


def settings_source(alpha: str, epsilon: str, gamma: float = 0.9) -> str:
    """Task 2's choices, from formulas in k or episode."""
    lines = [f"GAMMA = {gamma}"]
    for name, formula in (("alpha", alpha), ("epsilon", epsilon)):
        variable = "episode" if "episode" in formula else "k"
        lines.append(f"def {name}({variable}):\n    return {formula.replace('^', '**')}")
    return "\n\n".join(lines) + "\n"


USUAL_SETTINGS = settings_source("exp(-0.015*k)", "exp(-0.015*k)")


def agent_source(
    choices: dict[str, str], settings: str = USUAL_SETTINGS, algorithm: str = "q-learning"
) -> str:
    """An aspect that `choices` leaves out takes its first option."""
    slots = {
        aspect: options[choices.get(aspect) or next(iter(options))]
        for aspect, options in ASPECTS.items()
    }
    rest, goes_on, worth = UPDATES[algorithm]
    worth = worth.format(**slots)
    return _TEMPLATE.format(settings=settings, rest=rest, goes_on=goes_on, worth=worth, **slots)
