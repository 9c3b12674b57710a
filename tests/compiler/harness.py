"""Runs pieces of Python inside an agent, so that compiling it compares them with CPython."""

import textwrap

import numpy as np
import pytest

from benchmarks.engines import Agents, ignore, public_world
from grader.guest.compiler import NotCompilable
from grader.guest.play.student import InterpretedRun
from reference.experiment import Experiment
from reference.schedules import Rates, Schedule

WORLD = public_world()
RATES = Rates(np.linspace(1.0, 0.01, 50))
CONDITIONS = Experiment(WORLD, 0.5, Schedule(RATES, RATES, 1_000_000)).conditions(0)

# `see` stirs a number into the table in a way that keeps its last bits.
TEMPLATE = """\
import array, bisect, copy, functools, heapq, itertools, logging, math, operator, random, statistics
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass, field
import numpy as np
{module}
class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros((n_states, n_actions))
        self.table = rng.integers(-2, 3, (n_states, n_actions)) / 3
        self.rng = rng
{fields}
    def see(self, value):
        self.q[0, 0] = (self.q[0, 0] * 3 + float(value) * 1048573) % 1.0 + float(value) / 7

    def all(self, values):
        for value in values:
            self.see(value)
        self.see(len(values))

    def act(self, state, actions, epsilon):
        return actions[int(self.rng.random() * len(actions))]

    def update(self, state, action, reward, next_state, actions, alpha):
        if not actions:
            return
        rng, row, x, n = self.rng, self.table[next_state], self.rng.random() * 8 - 4, state - 50
{body}
"""


def source(body, fields="", module=""):
    def indented(text):
        return textwrap.indent(textwrap.dedent(text), " " * 8)

    return TEMPLATE.format(
        module=textwrap.dedent(module), fields=indented(fields), body=indented(body)
    )


def student(text, **helpers):
    return Agents({"agent.py": text, **{f"{k}.py": v for k, v in helpers.items()}}, WORLD)


def assert_same(text, steps=2000, **helpers):
    """Compiles, and plays as CPython does with another seed and gamma than the warm-up's."""
    subject = student(text, **helpers)
    run = subject.compile().start(subject.new(0.5, 7), CONDITIONS)
    expected = InterpretedRun(subject.new(0.5, 7), CONDITIONS, ignore)
    for _ in range(2):
        assert run.advance(steps // 2).tobytes() == expected.advance(steps // 2).tobytes()
        assert run.table().tobytes() == expected.table().tobytes()


def assert_lines_same(lines, fields="", module=""):
    """Each line is a statement. They are compiled together, and apart only to name the culprits."""
    try:
        assert_same(source(lines, fields, module))
    except Exception:
        culprits = []
        for line in textwrap.dedent(lines).strip().splitlines():
            try:
                assert_same(source(line, fields, module))
            except Exception as error:
                culprits.append(f"{line}: {str(error)[:100]} ({error.__cause__!r:.200})")
        if not culprits:
            raise
        pytest.fail("\n".join(culprits), pytrace=False)


def refusal(text):
    with pytest.raises(NotCompilable) as caught:
        student(text).compile()
    return caught.value
