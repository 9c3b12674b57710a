"""Skipping statements must not change what an agent sees."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.guest.play.seeding import seed_everything, take_over_entropy
from tests.intake.uploads import AGENT, loader_of

SAMPLES = sorted((Path(__file__).parent.parent / "agents").glob("*/*.py"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_sample_agents_play_as_when_imported(path):
    def play(names):
        seed_everything(0, 0)
        agent = names["Agent"](3, 4, 0.9, np.random.default_rng(0))
        actions = []
        for step in range(20):
            actions.append(agent.act(step % 3, [0, 1, 2, 3], 0.5))
            agent.update(step % 3, step % 4, float(step), (step + 1) % 3, [0, 1], 0.5)
        table = np.array(agent.q, float).tobytes()
        return actions, table, names["GAMMA"], names["alpha"](5), names["epsilon"](5)

    take_over_entropy()
    sliced = play(vars(loader_of(path.read_text(), before="").load()))
    whole = {"__name__": "agent"}
    exec(path.read_text(), whole)
    assert sliced == play(whole)


NAMES = st.sampled_from("abc")
SIMPLE = st.builds(
    str.format,
    st.sampled_from(
        [
            "{0} = {1} + 1", "{0} += {1}", "{0}, {1} = {1}, 2", "t.append({0})", "u = t", "u = [0]",
            "u[0] = {0}", "{0} = len(t) + u[0]", "put(u, {0})", "bump()", "{0} = peek()", "t = u",
            "[{0} for {0} in t]", "({0} := {1} + 2)", "box.v = {0}", "{0} = box.v", "box.w = u",
            "box.w[0] += 1", "box.keep(t)",
        ]
    ),
    NAMES,
    NAMES,
)  # fmt: skip
FRAMES = [
    "if {0} % 2:\n{1}\nelse:\n{2}",
    "for {0} in range(3):\n{1}",
    "for _ in range(3):\n{1}\n if {0} > 2: break\n{2}",
    "for _ in range(2):\n{1}\n if {0} % 2: continue\nelse:\n{2}",
    "try:\n 1 / ({0} % 2)\n{1}\nexcept ZeroDivisionError:\n{2}",
]
PRELUDE = """
a, b, c, t, u = 0, 1, 2, [0], [1]
def put(into, value): into[0] = value
def peek(): return b + t[0]
def bump():
    global c
    c += a
class Box:
    def keep(self, value): self.w = value
box = Box()
box.v, box.w = 0, [0]
"""


def framed(block):
    indented = block.map(lambda text: " " + text.replace("\n", "\n "))
    compound = st.builds(str.format, st.sampled_from(FRAMES), NAMES, indented, indented)
    return st.lists(SIMPLE | compound, min_size=1, max_size=4).map("\n".join)


@given(framed(framed(SIMPLE)), st.sampled_from(["a", "c", "t", "u", "box.w"]))
def test_the_agent_sees_what_a_whole_run_would_give(program, name):
    whole = {}
    exec(PRELUDE + program, whole)
    before = AGENT.replace("return X", f"return {name}")
    assert loader_of(PRELUDE + program, before).load().Agent().act() == eval(name, whole)
