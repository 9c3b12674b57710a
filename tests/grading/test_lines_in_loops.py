"""Model-written training loops, each with a slip that students make in a notebook."""

from textwrap import indent

import pytest

from tests.adapters.students import preset
from tests.grading.test_faulty_lines import swapped
from tests.support.files import notebook
from tests.support.grading import graded_files, shown_line
from tests.support.sandboxes import needs_native

pytestmark = needs_native

SARSA = """
import numpy as np
from collections import defaultdict

def weights_for(row, chance):
    weights = np.full(len(row), chance / len(row))
    top = np.argmax(row)
    weights[top] += 1 - chance
    return weights

def moved(old, ahead, paid, alpha, gamma):
    return old + alpha * (paid + gamma * ahead - old)

def sarsa(env, num_episodes, discount_factor=1.0, alpha=0.5, epsilon=0.1):
    table = defaultdict(lambda: np.zeros(env.nA))
    for _ in range(num_episodes):
        here = env.reset()
        move = np.random.choice(len(table[here]), p=weights_for(table[here], epsilon))
        while True:
            there, paid, over, _ = env.step(move)
            weights = weights_for(table[there], epsilon)
            then = np.random.choice(len(weights), p=weights)
            table[here][move] = moved(
                table[here][move], table[there][then], paid, alpha, discount_factor
            )
            if over:
                break
            here, move = there, then
    return table, None
"""
DRAW = "np.random.choice(len(weights), p=weights)"
EPISODE = SARSA[SARSA.index("        here = env") : SARSA.index("    return table")]
SLIPS = {
    "the worst action": (("argmax", "argmin"), "top = np.argmin"),
    "weights that do not add up": (("1 - chance", "1"), "weights[top] += 1"),
    "a loop that is left at once": (("if over", "if not over"), "if not over"),
    "an action that is too high": ((DRAW, "np.random.randint(5)"), "then = np.random.randint"),
    "rows that are too short": (
        ("zeros(env.nA)", "zeros(env.nA - 1)", DRAW, "env.action_space.sample()"),
        "table = defaultdict",
    ),
    "a next action that is never played": (
        ("here, move = there, then", "here = there"),
        "here = there",
    ),
    "swapped arguments": (
        ("paid, alpha, discount_factor\n", "alpha, paid, discount_factor\n"),
        "table[here][move] = moved(",
    ),
    "no exit at the end": (
        ("while True", "for _ in range(20)", "break", "table[here][move] += 0"),
        "if over:",
    ),
    "a step after the loop": (
        ("    return table", "        env.step(0)\n    return table"),
        "env.step(0)",
    ),
    "a reset outside the loop": (
        (
            "        here = env.reset()\n",
            "",
            "    for _ in",
            "    here = env.reset()\n    for _ in",
        ),
        "here = env.reset()",
    ),
    "episodes under a test": (
        (EPISODE, "        if _ % 10 == 0:\n" + indent(EPISODE, "    ")),
        "if _ % 10 == 0:",
    ),
    "a second update at the end": (
        ("break", "table[here][move] = moved(table[here][move], 0, paid, alpha, 1); break"),
        "table[here][move] = moved(table[here][move], 0",
    ),
    "a wrong argument of a helper": (
        ("table[there][then]", "table[there][move]"),
        "table[here][move] = moved(",
    ),
}


def graded_sarsa(*swaps):
    files = {"SARSA.ipynb": notebook(swapped(SARSA, *swaps))}
    report = graded_files(files, preset("dennybritz"), plan="quick")
    own = [f for f in report.findings if f.part == "sarsa" and f.check != "task1"]
    return report, [(finding.code, shown_line(report, finding)) for finding in own]


@pytest.mark.parametrize(("swaps", "line"), SLIPS.values(), ids=SLIPS)
def test_a_slip_has_one_finding_at_its_own_line(swaps, line):
    ((_, found),) = graded_sarsa(*swaps)[1]
    assert found.startswith(line)


def test_leaving_every_episode_does_not_hide_a_wrong_update():
    right, _ = graded_sarsa("if over", "if paid")
    wrong, found = graded_sarsa("if over", "if paid", "(paid + gamma", "(1 + gamma")
    assert [code for code, _ in found] == ["wrong-loop", "wrong-update"]
    assert wrong.score < right.score


def test_a_helper_that_an_earlier_exercise_used_is_no_version_of_this_one():
    earlier = (
        "def pick(row):\n    return 0",
        "def weights_for(row, chance):\n    return pick(row)",
        "def first_exercise():\n    return weights_for([0], 0)",
    )
    own = "def pick(row):\n    return np.argmax(row)", swapped(SARSA, "np.argmax", "pick")
    files = {"SARSA.ipynb": notebook(*earlier, *own, "sarsa(env, 1)")}
    report = graded_files(files, preset("dennybritz"), plan="quick")
    assert (report.score, report.needs_review) == (50, False)
