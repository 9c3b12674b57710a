"""Random numbers, against the generators themselves."""

# ruff: noqa: E501  (a line of the agent's code is a case)
import pytest

from tests.compiler.harness import assert_lines_same, assert_same, source

PYTHON = """
    self.all([G.random(), G.uniform(x, 9), G.randint(0, state), G.randrange(3), G.randrange(1, 9, 2)])
    self.all([G.choice(actions), G.choice((1, 2)), G.getrandbits(5)])
    self.all(G.sample(actions, 2)); G.shuffle(actions); self.all(actions)
    self.all(G.choices(actions, k=2)); self.all(G.choices(actions, weights=[a + 0.5 for a in actions]))
"""
NUMPY = """
    self.all([G.random(), G.uniform(), G.uniform(low=x, high=9)]); self.all(G.random(2))
    self.all([G.choice(actions), G.choice(state + 1), G.choice(row), G.choice(actions, replace=False)])
    self.all(G.choice(actions, 3)); self.all(G.choice(actions, size=1, replace=False))
    p = np.array(actions) + 0.5; self.see(G.choice(actions, p=p / p.sum())); self.see(G.choice(2, p=[alpha / 9, 1 - alpha / 9]))
    self.see(G.choice(["a", "b"], p=[0.3, 0.7]) == "a")
    self.all(G.permutation(actions)); self.all(G.permutation(5)); G.shuffle(actions); self.all(actions)
    self.all([G.binomial(1, abs(x) / 4), G.binomial(5, action / 3)]); self.all(G.uniform(0, 1, (1, 2))[0])
"""
MODERN = """
    self.all([G.integers(state + 1), G.integers(n, 60), G.integers(low=0, high=3, endpoint=True)])
    self.all(G.integers(0, 2_000_000_000, size=3))
"""
LEGACY = """
    self.all([G.rand(), G.randint(state + 1), G.randint(n, 60), G.random_sample()])
    self.all(G.rand(2))
"""


@pytest.mark.parametrize(
    ("generator", "lines"),
    [("random", PYTHON), ("rng", NUMPY + MODERN), ("np.random", NUMPY + LEGACY)],
    ids=["random", "Generator", "np.random"],
)
def test_draws(generator, lines):
    assert_lines_same(lines.replace("G.", f"{generator}."))


def test_own_generators_and_shared_ones():
    fields = """
        self.own = random.Random(), np.random.RandomState(3), np.random.default_rng()
        self.twin, self.draw, self.module = np.random.Generator(rng.bit_generator), rng.random, random
        self.philox = np.random.Generator(np.random.Philox())
    """
    body = """
        self.all([self.own[0].random(), self.own[1].rand(), self.own[2].random(), SHARED.random()])
        self.all([self.twin.integers(9), self.draw(), self.philox.integers(9), choice(actions)])
        self.all([self.module.random()])
    """
    module = "from random import choice\nSHARED = np.random.default_rng()"
    assert_same(source(body, fields, module))
