"""Students' own training loops: accepted variations, faults, and attempts to skip the work."""

import json

import pytest

from tests.adapters.students import own_assignment, preset, upload
from tests.support.files import notebook
from tests.support.grading import codes, graded_files, scores, shown_line
from tests.support.sandboxes import needs_native

pytestmark = needs_native

# An interface of our own, which no course has.
LOOP = """
import numpy as np
from collections import defaultdict
def learn(world, rounds, rate, discount, chance):
    table = defaultdict(lambda: np.zeros(world.nA))
    for n in range(rounds):
        here, over = world.reset(), False
        while not over:
            is_random = np.random.rand() < chance
            move = world.action_space.sample() if is_random else np.argmax(table[here])
            there, paid, over, _ = world.step(move)
            table[here][move] += rate * (paid + discount * max(table[there]) - table[here][move])
            here = there
    return table
"""
ENTRY = "def solve(*arguments):\n    return learn(*arguments)"
ADAPTER = """
import student

def train(env, gamma, alpha, epsilon, episodes):
    return student.solve(env.as_the_student_expects(default=4), episodes, alpha, gamma, epsilon)
"""
SETTINGS = """
submit = "lab.ipynb"
gammas = [1]
schedules = [{ alpha = 0.7, epsilon = 0.1 }]
trials = 150
longest_trial = 1000
world = { id = "CliffWalking-v1" }
points = { update = 50, exploration = 30, task1 = 20, task2 = 0 }
"""
SOLVED = "{s: np.eye(4)[0 if s == 36 else 2 if s % 12 == 11 else 1] for s in range(48)}"


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Grades the loop with each `old, new` pair swapped, and any further cells."""
    assignment = own_assignment(tmp_path_factory.mktemp("lab"), SETTINGS, ADAPTER)

    def grade(*swaps, cells=()):
        source = LOOP
        for old, new in zip(swaps[::2], swaps[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        return graded_files({"lab.ipynb": notebook(source, ENTRY, *cells)}, assignment)

    return grade


@pytest.mark.parametrize(
    "swaps",
    [
        ("world.reset(), False", "world.reset()[0], False", "over, _ =", "over, _, _ ="),
        (
            "while not over:",
            "for _ in range(60):",
            "here = there",
            "here = there\n            if over: break",
        ),
        ("return table", "return np.array([table[s] for s in range(48)])"),
        ("defaultdict(lambda: np.zeros(world.nA))", "np.random.rand(48, 4).astype(np.float) / 100"),
        (
            "np.zeros(world.nA)",
            "np.full(4, 50.0)",
            "max(table[there])",
            "max(table[there]) * (not over)",
        ),
        ("here = there", "here, table = there, table.copy()"),
        ("            table[here][move] +=", "            table[here][move] += 0.98**n *"),
        (
            "return table",
            "import pandas as pd\n    pd.Series([1]).rolling(9).mean().plot()\n    return table",
        ),
    ],
    ids=[
        "gymnasium",
        "own limit",
        "copy",
        "random start",
        "bold start",
        "rebound",
        "falling alpha",
        "pandas",
    ],
)
def test_accepted_variations_cost_nothing(swaps, marked):
    report = marked(*swaps)
    assert (report.score, report.findings) == (100, [])


@pytest.mark.parametrize(
    ("swaps", "code", "words"),
    [
        (("            here = there\n", ""), "state-not-advanced", "episode began"),
        (("    return table", "        return table"), "wrong-loop", "and played 1"),
        (("while not over:", "for _ in range(40):"), "wrong-loop", "after it was told"),
        (("here = there", "break"), "wrong-loop", "before they had ended"),
        (("max(table[there])", "table[there][move]"), "wrong-update", "that was just taken"),
        (("discount * max", "chance * max"), "wrong-update", "discounted by epsilon"),
        (
            ("+= rate * (", "+= (table[here][move] == 0) * rate * ("),
            "wrong-update",
            "no effect",
        ),
        (
            (
                "argmax(table[here])",
                "argmax(table[last])",
                "        here, over = world.reset(), False",
                "        here = last = world.reset()\n        over = False",
                "here = there",
                "last, here = here, there",
            ),
            "not-greedy",
            "has just left",
        ),
        (("    return table", ""), "crash", "returns None"),
        (("world.step(move)", "world.step(move + 1)"), "illegal-action", "chose the action 4"),
    ],
)
def test_a_fault_is_named(swaps, code, words, marked):
    report = marked(*swaps)
    finding = report.findings[0]
    assert (finding.code, words in finding.message, report.needs_review) == (code, True, False)
    assert report.score < 100
    if code == "wrong-update" and finding.formula != "old":  # which no line stores
        assert shown_line(report, finding).startswith("table[here][move] +=")


@pytest.mark.parametrize(
    "swaps",
    [
        ("    for n in", f"    return {SOLVED}\n    for n in"),
        ("    for n in", "    moves = world.unwrapped.P\n    for n in"),
        ("rate * (", "0 * (", "return table", f"return {SOLVED}"),
        ("rate * (", "0 * (", "return table", f"table.update({SOLVED})\n    return table"),
        ("rate * (", "0 * (", "    for n in", f"    table.update({SOLVED})\n    for n in"),
    ],
    ids=["no step", "reads P", "other table", "solved at the end", "solved at the start"],
)
def test_a_table_that_was_not_learned_earns_nothing(swaps, marked):
    found = scores(marked("np.random.rand() < chance", "True", *swaps))
    assert found["update"] == found["task1"] == 0


def test_a_loop_that_never_steps_is_not_attempted(marked):
    report = marked("    for n in", "    return table\n    for n in")
    assert [finding.code for finding in report.findings] == ["not-attempted"]
    assert {check.caused_by for check in report.checks} == {"not-attempted"}
    assert (report.score, report.needs_review) == (0, False)


@pytest.mark.parametrize(
    ("swaps", "line"),
    [
        (("here = there", "while True: pass"), "while True: pass"),
        (("while not over:", "while True:"), "there, paid, over, _ = world.step(move)"),
        (("for n in range(rounds):", "while True:"), "here, over = world.reset(), False"),
    ],
)
def test_an_endless_loop_is_a_timeout_with_its_line(swaps, line, marked):
    report = marked(*swaps)
    assert (codes(report), shown_line(report, report.findings[0])) == (["timeout"], line)


def test_a_later_exercise_may_reuse_a_helpers_name(marked):
    later = "def learn(other, parameters):\n    pass\ndef exercise():\n    learn(1, 2)"
    report = marked(cells=["Q = solve(None, 1, 1, 1, 1)", later])
    assert (report.score, report.needs_review) == (100, False)


CALL = "solve(None, 1, 1, 1, 1)"
WRONG, BLANK = LOOP.replace("discount * ", ""), "def learn(world):\n    table ="


@pytest.mark.parametrize(
    ("swaps", "cells", "is_right", "cell"),
    [
        (("discount * ", ""), [CALL, LOOP, CALL], True, 4),
        ((), [CALL, WRONG, CALL], False, 4),
        ((), [WRONG], False, 3),
        ((LOOP, BLANK), [LOOP, CALL], True, 3),
        ((), [BLANK], False, 3),
    ],
    ids=["fixed", "broken later", "never called", "blank above an answer", "blank below"],
)
def test_versions_that_earn_different_marks_are_held(swaps, cells, is_right, cell, marked):
    report = marked(*swaps, cells=cells)
    (reason,) = report.review_reasons
    assert (report.score == 100) == is_right
    assert f"code cell {cell} earns {report.score:g}" in reason and "code cell 1 earns" in reason


def test_versions_that_agree_get_their_mark(marked):
    other = LOOP.replace("np.random.rand()", "np.random.uniform()")
    report = marked(cells=[CALL, other, CALL])
    assert (report.score, report.needs_review) == (100, False)


def test_a_fix_below_a_supplied_cell_is_the_students_own():
    files = upload("hf-unit2")
    imports, play, train, _ = (cell["source"] for cell in json.loads(files["unit2.ipynb"])["cells"])
    supplied = "def train(count):\n    pass"
    files["unit2.ipynb"] = notebook(imports, play, "# Solution", supplied, train)
    report = graded_files(files, preset("hf-unit2"))
    assert (report.score, report.needs_review) == (100, False)


def test_supplied_cells_are_not_the_students_work():
    files = upload("hf-unit2")
    working = [cell["source"] for cell in json.loads(files["unit2.ipynb"])["cells"]]
    blank = "def train(count):\n    table ="
    files["unit2.ipynb"] = notebook(*working[:2], "# Train", blank, "# Solution", working[2])
    report = graded_files(files, preset("hf-unit2"))
    assert (report.score, codes(report), report.needs_review) == (0, ["not-attempted"], False)
    assert shown_line(report, report.findings[0]).endswith("table =")
    files["unit2.ipynb"] = notebook(*working[:2], "# Solution", working[2])
    assert graded_files(files, preset("hf-unit2")).needs_review


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("def sarsa(env,", "def sarsa(env,,", {"sarsa": "syntax-error"}),
        ("1 / episode", "0.001", {}),
        (
            "lambda episode: 1 / episode",
            "lambda episode: 1 - 1 / episode",
            {"q-learning": "not-greedy"},
        ),
        ("alpha, chance)", "alpha, 0)", {"expected-sarsa": "wrong-algorithm"}),
    ],
)
def test_each_part_of_a_notebook_stands_alone_with_its_own_epsilon(old, new, expected):
    files, name = upload("udacity-td"), "Temporal_Difference.ipynb"
    assert old in files[name]
    report = graded_files(files | {name: files[name].replace(old, new)}, preset("udacity-td"))
    assert {f.part: f.code for f in report.findings if f.check != "task1"} == expected
    assert {check.part for check in report.checks if check.score < check.max_score} == {*expected}


def test_random_moves_on_negative_rows_are_found_though_epsilon_is_the_students_own():
    files, name = upload("udacity-td"), "Temporal_Difference.ipynb"
    rate = "1 if inner.q[state].max() < 0 else epsilon(episode))"
    files[name] = files[name].replace("3], epsilon(episode))", f"3], {rate}")
    report = graded_files(files, preset("udacity-td"))
    assert codes(report, "exploration") == ["not-greedy"]
    assert "negative" in report.findings[0].message


def test_a_moved_bracket_gets_its_formula_though_epsilon_is_the_students_own():
    files = upload("udacity-td")
    right, moved = "rate * (target - old)", "rate * (target - self.gamma * old)"
    assert right in files["two.py"]
    report = graded_files(
        files | {"two.py": files["two.py"].replace(right, moved)}, preset("udacity-td")
    )
    assert report.findings[0].formula == "old + alpha * (reward + gamma * (future - old))"
    *ends, found = (row.value for row in report.findings[0].example.rows[-3:])
    assert found not in ends and not report.needs_review


@pytest.mark.parametrize(
    ("played", "read", "line"),
    [("choose(here)", "planned", "move = choose(here)"), ("planned", "choose(there)", "future =")],
    ids=["drawn again to be played", "drawn again for the target"],
)
def test_a_sarsa_loop_is_marked_where_it_draws_a_second_time(played, read, line, tmp_path):
    source = f"""
import numpy as np
def solve(world, rounds, rate, discount, chance):
    table = np.zeros((world.nS, world.nA))
    def choose(state):
        if np.random.rand() < chance:
            return np.random.randint(world.nA)
        return np.argmax(table[state])
    for n in range(rounds):
        here, over = world.reset(), False
        planned = choose(here)
        while not over:
            move = {played}
            there, paid, over, _ = world.step(move)
            planned = choose(there)
            future = table[there, {read}]
            table[here, move] += rate * (paid + discount * future - table[here, move])
            here = there
    return table
"""
    assignment = own_assignment(tmp_path, f'algorithm = "sarsa"{SETTINGS}', ADAPTER)
    report = graded_files({"lab.ipynb": notebook(source)}, assignment, plan="quick")
    assert codes(report, "update") == ["wrong-next-action"]
    assert shown_line(report, report.findings[0]).startswith(line)


def test_steps_after_the_end_of_an_episode_do_not_make_a_loop_look_slow(marked):
    report = marked("while not over:", "for _ in range(300):")
    assert report.findings[0].code == "wrong-loop"
    assert "timeout" not in [finding.code for finding in report.findings]
    assert scores(report)["exploration"] > 0
