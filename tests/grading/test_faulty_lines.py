"""Model-written solutions to three courses, each with a kind of mistake that students make."""

from dataclasses import replace

import pytest

from grader.grading.probe_player import ProbePlayer
from grader.settings.model import Settings
from tests.adapters.students import preset, upload
from tests.support.grading import alice_with, codes, graded_files, probed, scores, shown_line
from tests.support.sandboxes import needs_native

pytestmark = needs_native

NIM = """
import random

class NimAI:
    def __init__(self, alpha=0.5, epsilon=0.1):
        self.q, self.alpha, self.epsilon = {}, alpha, epsilon

    def moves(self, piles):
        return [(pile, n + 1) for pile, size in enumerate(piles) for n in range(size)]

    def get_q_value(self, piles, move):
        return self.q.get((tuple(piles), move), 0)

    def update(self, piles, move, after, reward):
        old = self.get_q_value(piles, move)
        future = self.best_future_reward(after)
        self.q[tuple(piles), move] = old + self.alpha * (reward + future - old)

    def best_future_reward(self, piles):
        if not any(piles):
            return 0
        top = -9
        for move in self.moves(piles):
            top = max(top, self.get_q_value(piles, move))
        return top

    def choose_action(self, piles, epsilon=True):
        options = self.moves(piles)
        if epsilon and random.random() < self.epsilon:
            return random.choice(options)
        pick = options[0]
        record = -8
        for move in options:
            worth = self.get_q_value(piles, move)
            if worth > record:
                pick, record = move, worth
        return pick
"""
SEARCH = NIM[NIM.index("        pick = options[0]") :]
FROM_ZERO = "record = -8", "record = 0", "worth > record", "worth >= record"
BY_THE_HELPER = """\
        record = self.best_future_reward(piles)
        return random.choice([m for m in options if self.get_q_value(piles, m) == record])
"""


def swapped(source, *swaps):
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


def graded_nim(*swaps, assignment=None):
    files = {"nim.py": swapped(NIM, *swaps)}
    return graded_files(files, assignment or preset("cs50-nim"), plan="quick")


def marked(report):
    return [shown_line(report, finding) for finding in report.findings if finding.line]


@pytest.mark.parametrize(
    ("swaps", "lines"),
    [
        ((SEARCH, BY_THE_HELPER), ["top = 0"]),
        (FROM_ZERO, ["top = 0", "record = 0"]),
    ],
    ids=["a shared search", "two searches"],
)
def test_one_mistake_is_charged_once_whatever_the_tracer_says(swaps, lines, monkeypatch):
    report = graded_nim("top = -9", "top = 0", *swaps)
    assert marked(report) == lines
    assert (scores(report)["update"], scores(report)["exploration"]) == (40, 30)
    monkeypatch.setattr(ProbePlayer, "trace", lambda *_: {})
    assert scores(graded_nim("top = -9", "top = 0", *swaps)) == scores(report)


def test_the_instructors_cost_does_not_apply_to_a_repeated_mistake():
    nim = preset("cs50-nim")
    costs = Settings.model_validate({"mistakes": {"not-greedy": {"cost": 9}}}).mistakes
    nim = replace(nim, settings=nim.settings.model_copy(update={"mistakes": costs}))
    report = graded_nim("top = -9", "top = 0", *FROM_ZERO, assignment=nim)
    assert scores(report)["exploration"] == 30


def test_a_choice_that_is_wrong_in_other_states_too_is_charged():
    report = graded_nim("top = -9", "top = 0", "worth > record", "worth > record and worth")
    assert scores(report)["exploration"] == 22.5


FUTURE = "top = max(top, self.get_q_value(piles, move))"
DECISION = "if epsilon and random.random() < self.epsilon:"
DRAW = "return random.choice(options)"
STORE = "self.q[tuple(piles), move] = old"
READ = "return self.q.get((tuple(piles), move), 0)"
NO_PICK = "        pick = options[0]\n", ""
WEIGHTED = "return random.choices([pick, random.choice(options)], [self.epsilon, 1 - self.epsilon])"
EACH_MOVE = "        for move in self.moves(piles):\n"
SHORT_RANGE = """\
        moves = [(pile, 1) for pile, size in enumerate(piles) if size == 1]
        for pile, size in enumerate(piles):
            for count in range(1, size):
                moves.append((pile, count))
        for move in moves:
"""
NIM_FAULTS = {
    "two starting values on one line": (
        ("pick = options[0]\n        record = -8", "pick, record = options[0], 0"),
        "pick, record = options[0], 0",
    ),
    "a search that returns in its loop": (
        (FUTURE, f"{FUTURE}\n            return top"),
        "return top",
    ),
    "a range that stops short": ((EACH_MOVE, SHORT_RANGE), "for count in range(1, size):"),
    "a search that leaves its result unset": ((*NO_PICK, *FROM_ZERO), "record = 0"),
    "no value for a terminal state": (("return 0\n", "return None\n"), "return None"),
    "an index that is drawn too high": (
        (DRAW, "index = random.randint(0, len(options))\n            return options[index]"),
        "index = random.randint(0, len(options))",
    ),
    "a crash whenever it explores": ((DRAW, "return random.choice({*options})"), "return random"),
    "a draw that is thrown away": ((DRAW, "random.choice(options)"), "random.choice(options)"),
    "swapped weights": (
        (
            DECISION,
            "if False:",
            "return pick\n",
            f"if epsilon:\n            {WEIGHTED}[0]\n        return pick\n",
        ),
        WEIGHTED,
    ),
    "a rate that is rounded down": (
        (DECISION, "if epsilon and random.randint(1, 10) <= 10 * self.epsilon:"),
        "if epsilon and random.randint",
    ),
    "a move that is listed though it is illegal": (
        ("options = self.moves(piles)", "options = [(pile, 9) for pile in range(4)]"),
        "options = [(pile, 9)",
    ),
    "a random move that is made first, and a wrong rate": (
        (
            f"{DECISION}\n            {DRAW}",
            "lucky = random.choice(options)\n"
            "        if epsilon and random.random() < 0.5:\n            return lucky",
        ),
        "if epsilon and random.random() < 0.5:",
    ),
    "a key without the action": ((STORE, "self.q[tuple(piles)] = old"), "self.q[tuple(piles)] ="),
    "a lookup with another key": (
        (READ, "return self.q.get(tuple(piles), 0)"),
        "return self.q.get",
    ),
    "a store for known entries only": (
        (STORE, f"if (tuple(piles), move) in self.q:\n            {STORE}"),
        "if (tuple(piles), move) in self.q:",
    ),
}


@pytest.mark.parametrize(("swaps", "line"), NIM_FAULTS.values(), ids=NIM_FAULTS)
def test_one_fault_has_one_finding_at_its_own_line(swaps, line):
    (found,) = marked(graded_nim(*swaps))
    assert found.startswith(line)


def test_a_second_fault_of_one_search_is_marked_at_no_further_cost(monkeypatch):
    tried_only = EACH_MOVE, f"{EACH_MOVE}            if (tuple(piles), move) in self.q:\n    "
    swaps = *tried_only, "top = -9", "top = -0.25"
    report = graded_nim(*swaps)
    assert sorted(marked(report)) == ["if (tuple(piles), move) in self.q:", "top = -0.25"]
    assert report.findings[1].message.startswith("This is a second cause.")
    monkeypatch.setattr(ProbePlayer, "trace", lambda *_: {})
    assert scores(graded_nim(*swaps)) == scores(report)


def test_a_test_that_misses_the_terminal_state_is_marked_first():
    report = graded_nim("if not any(piles):", "if piles is None:", "record = -8", "record = -99")
    assert marked(report)[0] == "if piles is None:"
    assert "ends the episode" in report.findings[0].example.rows[0].value


def test_a_search_that_always_gives_zero_is_not_called_a_minimum():
    swaps = "top = -9", "top = 0", "top = max(top,", "top = max(top, 0 *"
    report = graded_nim(*swaps)
    assert "has no effect" in report.findings[0].message


def test_no_rate_is_reported_where_every_greedy_move_fails():
    weighted = """\
        pick = None
        if not epsilon:
            return pick
        return random.choices(options, [1 - self.epsilon if m == pick else 1 for m in options])[0]
"""
    report = graded_nim(SEARCH, weighted)
    assert codes(report, "exploration") == ["illegal-action"]


def test_a_crash_that_is_followed_back_still_says_where_it_happened():
    assert "at `return pick`" in graded_nim(*NO_PICK, *FROM_ZERO).findings[0].message


def test_a_search_from_zero_shows_where_few_actions_are_ever_tried():
    seldom = DECISION, "if epsilon and random.random() < 0.05:"
    tried_only = "worth > record", "worth > record and worth"
    report = graded_nim("top = -9", "top = 0", *seldom, *tried_only)
    assert codes(report, "update") == ["max-floored-at-zero"]


def graded_course(course, file, *swaps):
    files = upload(course)
    files[file] = swapped(files[file], *swaps)
    return graded_files(files, preset(course), plan="quick")


DECAY = "epsilon = max(min_epsilon, epsilon - epsilon_decay)"
OWN_HELPER = """
import numpy as np
def choose(table, state, chance):
    limit = chance
    if np.random.uniform(low=0, high=1) < limit:
        return np.random.randint(4)
    return table[state].argmax()
"""


@pytest.mark.parametrize(
    ("decay", "follows"),
    [
        ("epsilon = max(min_epsilon, 1 - epsilon_decay * len(totals))", []),
        ("epsilon *= 0.9", ["train"]),
    ],
)
def test_a_wrong_decay_is_marked_through_a_helper(decay, follows):
    helper = 'choose = __import__("2-epsilon_greedy").epsilon_greedy', OWN_HELPER
    report = graded_course("holberton", "3-q_learning.py", DECAY, decay, *helper)
    assert marked(report) == [decay]
    assert [finding.check for finding in report.findings if finding.caused_by] == follows
    assert report.score == 100 - 5 * len(follows)


def test_a_line_that_fails_two_checks_is_reported_once():
    report = graded_course("holberton", "3-q_learning.py", "= choose(Q", "= chose(Q")
    assert codes(report) == ["crash"]
    assert {c.id: c.caused_by for c in report.checks if not c.score} == {
        "update": "crash",
        "train": "crash",
    }


def test_a_lake_may_be_made_with_the_order_of_arguments_that_gym_had():
    files = upload("holberton")
    files["0-load_env.py"] = """
from gym.envs.toy_text.frozen_lake import FrozenLakeEnv
def load_frozen_lake(desc=None, map_name=None, is_slippery=False):
    return FrozenLakeEnv(desc, map_name, is_slippery)
"""
    assert graded_files(files, preset("holberton")).findings == []


@pytest.mark.parametrize(
    ("swaps", "expected"),
    [
        (("after, self.all, self.rar", "after, self.all, 0"), [None, "never-explores"]),
        (("k=self.dyna", "k=0"), [None]),
    ],
    ids=["no decay is seen without exploring", "no planning"],
)
def test_failed_tests_give_one_finding_and_name_the_mistake_before_it(swaps, expected):
    report = graded_course("ml4t", "QLearner.py", *swaps)
    assert [f.caused_by for f in report.findings if f.check != "task1"] == expected


def test_a_choice_that_is_wrong_only_at_ties_is_blamed_on_ties(assignment):
    source = alice_with(
        "        if len(actions) > 1",
        "        if np.sum(values == values.max()) > 1:\n"
        "            best = actions[np.argmin(values)]\n"
        "        if len(actions) > 1",
    )
    (fault,) = probed(source, assignment).exploration.faults
    assert "where several actions tie" in fault.finding.message


def test_a_play_that_returns_no_reward_has_one_finding():
    report = graded_course("holberton", "4-play.py", "return reward, boards", "return None, boards")
    assert (codes(report), scores(report)["play"]) == (["test-failed"], 5)


def test_giving_up_at_a_best_value_of_zero_has_its_own_line():
    gives_up = BY_THE_HELPER.replace("\n", f"\n        if record == 0:\n            {DRAW}\n", 1)
    assert marked(graded_nim("top = -9", "top = 0", SEARCH, gives_up)) == [
        "top = 0",
        "if record == 0:",
    ]


def test_giving_up_where_the_values_cancel_is_found():
    test = "if sum(self.get_q_value(piles, m) for m in options) == 0:"
    report = graded_nim(SEARCH, f"        {test}\n            {DRAW}\n{SEARCH}")
    assert (marked(report), scores(report)["exploration"]) == ([test], 22.5)


@pytest.mark.parametrize(
    ("old", "new"), [("< chance", "> chance"), ("argmax", "argmin"), ("randint(4)", "randint(3)")]
)
def test_the_tests_of_one_function_give_one_finding_at_its_line(old, new):
    source = OWN_HELPER.replace("    limit = chance\n", "").replace("limit", "chance")
    source = swapped(source, old, new, "chance", "epsilon", "choose", "epsilon_greedy")
    files = upload("holberton") | {"2-epsilon_greedy.py": source}
    helper = 'choose = __import__("2-epsilon_greedy").epsilon_greedy'
    for name in "3-q_learning.py", "4-play.py":
        files[name] = swapped(files[name], helper, OWN_HELPER)
    (found,) = marked(graded_files(files, preset("holberton"), plan="quick"))
    assert new.replace("chance", "epsilon") in found


def test_a_failed_test_points_at_the_decay():
    report = graded_course(
        "ml4t", "QLearner.py", "self.rar *= self.radr", "self.rar *= self.radr**2"
    )
    assert marked(report) == ["self.rar *= self.radr**2"]


def test_an_illegal_action_is_marked_where_it_is_made():
    report = graded_course("ml4t", "QLearner.py", "return first", "return first + 4")
    assert marked(report)[0] == "return first + 4"
    assert "env.step" not in report.findings[0].message


def test_gyms_list_of_environments_can_be_read():
    listing = "import gymnasium as gym\nassert len(gym.envs.registry.all()) > 9"
    assert (
        graded_course("holberton", "0-load_env.py", "import gymnasium as gym", listing).score == 100
    )


def test_a_reset_that_is_indexed_later_gets_gymnasiums_pair():
    swaps = "state, _ = env.reset()", "start = env.reset(); state = start[0]"
    swaps += "after, reward, over, _, _ =", "after, reward, over, *_ ="
    assert graded_course("holberton", "3-q_learning.py", *swaps).score == 100
