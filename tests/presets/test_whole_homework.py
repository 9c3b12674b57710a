"""The presets' own tests, on planted faults and on variations that the courses allow."""

import pytest

from tests.adapters.students import analysis, cs188_answers, preset, upload
from tests.support.grading import codes, graded_files, scores, shown_line
from tests.support.sandboxes import needs_native

pytestmark = needs_native
PLANNERS = {"value_iteration", "async_value_iteration", "prioritized_sweeping"}


def graded_with(course, *swaps):
    """Grade the course's sample with each `old, new` pair swapped, in the one file that has it."""
    files = upload(course)
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        (name,) = (name for name, text in files.items() if old in text)
        files[name] = files[name].replace(old, new)
    return graded_files(files, preset(course))


def lost(report):
    assert not report.needs_review
    return {check.id for check in report.checks if check.score < check.max_score}


def cases(table):
    """Parameters from {title: (the checks that lose points, old, new, ...)}."""
    return [pytest.param(set(row[0]), row[1:], id=title) for title, row in table.items()]


SWEEP = "self.v = {s: self.top(s) for s in self.v}"
CS188 = {
    "values floored at zero": (PLANNERS, "self.moves[s]] or [0])", "self.moves[s]] + [0])"),
    "a discounted reward": (PLANNERS, "r + self.gamma * self.v[n]", "self.gamma * (r + self.v[n])"),
    "a sweep in place": (["value_iteration"], SWEEP, "for s in self.v: self.v[s] = self.top(s)"),
    "a policy that lags the values": (
        ["value_iteration"],
        SWEEP,
        f"self.best = {{s: Planner.best(self, s) for s in self.v}}.get; {SWEEP}",
    ),
    "an action in the terminal state": (["value_iteration"], "default=None", "default=0"),
    "a cycle without the terminal state": (
        ["async_value_iteration"],
        "(list(self.v) * count)",
        "(list(self.v)[1:] * count)",
    ),
    "successors for predecessors": (
        ["prioritized_sweeping"],
        "if s in self.reached(p)",
        "if self.moves[p] and p in self.reached(s)",
    ),
    "the smallest error first": (["prioritized_sweeping"], "(s, -error)", "(s, error)"),
    "a state queued twice": (["prioritized_sweeping"], "queue.update", "queue.push"),
    "theta ignored": (["prioritized_sweeping"], "(p)], theta)", "(p)], 1e-5)"),
    "every feature taken as 1": (["approximate_q"], "error * size", "error"),
    "the difference found for each weight": (
        ["approximate_q"],
        "rate * error",
        "rate * (target - self.estimate(*point))",
    ),
    "a next value floored at zero": (["approximate_q"], "options or [0]", "options + [0]"),
    "plain value iteration in place of the queue": (
        ["prioritized_sweeping"],
        "wrap(Planner.prioritize)",
        "wrap(lambda inner, count, theta=0: inner.sweep(count))",
    ),
    "type hints from the project's modules": (
        [],
        "def wrap(method):",
        "from gridworld import Gridworld\nfrom pacman import GameState\n"
        "def wrap(method: Gridworld | GameState):",
    ),
    "a terminal state that is known by its name": (
        [],
        "move, self.legal(after),",
        'move, [] if after == "TERMINAL_STATE" else [0, 1, 2, 3],',
    ),
    "an edition without getWeights": (
        [],
        "self.getQValue, self.getWeights = self.inner.estimate, lambda: self.inner.weights",
        "self.getQValue = self.inner.estimate",
    ),
    "an edition with the planner's older names": (
        [],
        "self.computeQValueFromValues, self.computeActionFromValues =",
        "self.getQValue, self.getPolicy =",
    ),
    "the last of tied actions": ([], "max(self.moves[s], key", "max([*self.moves[s]][::-1], key"),
}


@pytest.mark.parametrize(("expected", "swaps"), cases(CS188))
def test_cs188_faults_cost_only_their_own_questions(expected, swaps):
    assert lost(graded_with("cs188", *swaps)) == expected


def graded_answers(answers):
    return graded_files(upload("cs188") | {"analysis.py": analysis(answers)}, preset("cs188"))


@pytest.mark.parametrize(
    ("wrong", "policies"),
    [
        ({"2": (0.95, 0), "3a": (0.9, 0, 0), "3d": (0.9, 0.2, -1), "8": (0.5, 0.5)}, 3),
        ({"2": (0, 0.2), "8": "possible", "3e": "NOT POSSIBLE", "3b": (0.3, 0.2)}, 3),
        ({"2": (0.9, 0.1), "8": 0} | {f"3{letter}": (0, 0, 0) for letter in "abcde"}, 1),
    ],
    ids=["wrong routes", "wrong forms", "nothing but ties"],
)
def test_cs188_wrong_answers_lose_their_points(wrong, policies):
    given = scores(graded_answers(cs188_answers() | wrong))
    assert (given["bridge"], given["policies"], given["bridge_revisited"]) == (0, policies, 0)


def test_cs188_answers_may_have_another_editions_numbers():
    renamed = {name.replace("3", "2").replace("8", "6"): a for name, a in cs188_answers().items()}
    assert lost(graded_answers(renamed)) == set()


def test_cs188_untouched_answers_are_not_attempted():
    report = graded_answers(dict.fromkeys(cs188_answers(), (None, None)) | {"2": (0.9, 0.2)})
    assert (report.score, set(codes(report))) == (17, {"not-attempted"})


def test_cs188_a_planner_that_does_nothing_is_not_attempted():
    blank = """
class AsynchronousValueIterationAgent:
    def __init__(self, mdp, discount, iterations):
        self.getValue = lambda state: 0

    def runValueIteration(self):
        "Your code goes here."
"""
    files = upload("cs188")
    files["valueIterationAgents.py"] = files["valueIterationAgents.py"].replace(
        "AsynchronousValueIterationAgent = wrap(Planner.cycle)", blank
    )
    report = graded_files(files, preset("cs188"))
    assert (lost(report), codes(report)) == ({"async_value_iteration"}, ["not-attempted"])
    assert shown_line(report, report.findings[0]) == "def runValueIteration(self):"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("valueIterationAgents.py", PLANNERS),
        ("analysis.py", {"bridge", "policies", "bridge_revisited"}),
    ],
)
def test_cs188_a_broken_file_costs_only_its_own_questions(name, expected):
    report = graded_files(upload("cs188") | {name: "def broken(:"}, preset("cs188"))
    assert lost(report) == expected


DECAY, REPLAY = "self.rar *= self.radr", "*random.choices(self.seen, k=self.dyna)"
# Plans from every pair, tried or not, with a running average of the rewards that starts at -1.
ALL_PAIRS = (
    "self.seen = radr, dyna, []",
    "self.seen = radr, dyna, []; self.model = {}",
    "        for step in",
    """        pair = self.s, self.a
        self.model[pair] = self.model.get(pair, [-1])[0] / 2 + r / 2, after
        pairs = np.random.randint(self.values.shape, size=(self.dyna, 2)).tolist()
        for step in""",
    REPLAY,
    "*[(s, a, *self.model.get((s, a), (-1, 0))) for s, a in pairs]",
)
ML4T = {
    "no decay": (["decay"], DECAY, "pass"),
    "a double decay": (["decay"], DECAY, f"{DECAY}**2"),
    "a decay only by episode": (["decay"], DECAY, "pass", "return first", f"{DECAY}; return first"),
    "no planning": (["dyna"], "k=self.dyna", "k=0"),
    "planning with the real reward": (
        ["dyna"],
        "update(*step, self.all",
        "update(*step[:2], r, step[3], self.all",
    ),
    "planning with the real next state": (
        ["dyna"],
        "update(*step, self.all",
        "update(*step[:3], after, self.all",
    ),
    "a decay in querysetstate too, and planning from all pairs": (
        [],
        "return first",
        f"{DECAY}; return first",
        *ALL_PAIRS,
    ),
}


@pytest.mark.parametrize(("expected", "swaps"), cases(ML4T))
def test_ml4t_faults_cost_only_their_own_checks(expected, swaps):
    assert lost(graded_with("ml4t", *swaps)) == expected


HOLE = "-1 if over and reward == 0 else reward"
HOLBERTON = {
    "slippery by default": (["load_env"], '"is_slippery": False', '"is_slippery": True'),
    "a table of whole numbers": (["q_init"], "1, None).q", "1, None).q.astype(int)"),
    "a hole that costs nothing": (["update"], HOLE, "reward"),
    "no discount": (["update"], "Sample(1, 4, gamma, None)", "Sample(1, 4, 1, None)"),
    "no decay": (["train"], "epsilon - epsilon_decay", "epsilon"),
    "no limit on the steps": (["train"], "in range(max_steps)", "in range(100)"),
    "no total for an episode that is cut short": (
        ["train"],
        "totals.append(reward)",
        "totals += [reward] * over",
    ),
    "no least epsilon": (["train"], "max(min_epsilon,", "max(0,"),
    "exploring in play": (["play"], "choose(Q, state, 0)", "choose(Q, state, 0.5)"),
    "the last action is never explored": (["epsilon_greedy"], "a in actions]", "a in actions[:3]]"),
    "other names and defaults": (
        [],
        *("epsilon_decay):", "rate=0.001):", "epsilon - epsilon_decay", "epsilon - rate"),
    ),
    "a hole found on the map": (
        [],
        HOLE,
        "-1 if env.unwrapped.desc.flatten()[after] == b'H' else reward",
    ),
    "the edition for Gym": (
        [],
        *("import gymnasium as gym", "import gym", "FrozenLake-v1", "FrozenLake-v0"),
        *("        state, _ = env.reset()", "        state = env.reset()"),
        *("after, reward, over, _, _ =", "after, reward, over, _ ="),
        *("state, _ = env.reset()", "state = env.reset()"),
        *("state, reward, over, _, _ =", "state, reward, over, _ ="),
        *("return reward, boards", "return reward"),
    ),
}


@pytest.mark.parametrize(("expected", "swaps"), cases(HOLBERTON))
def test_holberton_faults_cost_only_their_own_tasks(expected, swaps):
    assert lost(graded_with("holberton", *swaps)) == expected


def test_a_taxi_that_does_not_learn_earns_nothing():
    report = graded_with(
        "udacity-taxi",
        *("self.inner.act(state, self.all, 0.1)", "state % 6"),
        *("self.inner.update(state, action", "(state, action"),
    )
    assert (report.score, lost(report)) == (0, {"delivery", "routes"})


@pytest.mark.thorough
def test_a_taxi_that_learns_but_mostly_moves_at_random_earns_only_the_delivery():
    wanderer = """
from random import random
class Agent:
    def __init__(self):
        self.q = [[0] * 6 for _ in range(500)]
    def select_action(self, s):
        return int(6 * random()) if random() < 0.8 else self.q[s].index(max(self.q[s]))
    def step(self, s, a, reward, after, done):
        self.q[s][a] = reward + 0.9 * max(self.q[after])
"""
    report = graded_files({"agent.py": wanderer}, preset("udacity-taxi"))
    assert lost(report) == {"routes"}


def test_a_missing_notebook_costs_only_its_own_part():
    files = upload("dennybritz")
    del files["SARSA.ipynb"]
    report = graded_files(files, preset("dennybritz"))
    assert report.score == 50
    assert {check.part for check in report.checks if check.score} == {"q-learning"}
