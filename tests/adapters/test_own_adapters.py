"""An instructor's own adapter: the manual's examples as written, and whose fault is whose."""

import re

import pytest

from grader.assignment.store import load_assignment
from grader.errors import UserError
from grader.grading.rehearsal import rehearse
from grader.options import no_progress
from tests.adapters.students import own_assignment
from tests.support.files import ALICE, ROOT, offer_package
from tests.support.grading import codes, graded_files
from tests.support.sandboxes import needs_native

pytestmark = needs_native

MANUAL = (ROOT / "docs" / "adapters.md").read_text()
(FOR_A_LOOP,) = re.findall(r"(?s)```toml\n(.*?)```", MANUAL)
SETTINGS = FOR_A_LOOP + "[interface]\nsteady_rates = true\n"
TUTORIAL, OWN_LOOP = re.findall(r"(?s)```python\n(.*?)```", MANUAL)
CALLBACKS = """
import random

import student


def train(env, gamma, alpha, epsilon, episodes):
    agent = student.QLearningAgent()
    sizes = {"num_states": env.nS, "num_actions": env.nA}
    rates = {"step_size": alpha, "epsilon": epsilon, "discount": gamma}
    agent.agent_init(sizes | rates | {"seed": random.getrandbits(32)})
    for _ in range(episodes):
        state, _ = env.reset()
        action = agent.agent_start(state)
        while True:
            state, reward, ended, _, _ = env.step(action)
            if ended:
                agent.agent_end(reward)
                break
            action = agent.agent_step(reward, state)
    return agent.q
"""
STUDENT = """
import numpy as np
from sample import Agent as Sample

class QLearningAgent:
    def __init__(self, alpha=None, epsilon=None, discount=None, legal=None):
        self.alpha, self.epsilon, self.all = alpha, epsilon, [0, 1, 2, 3]
        self.inner = Sample(48, 4, discount, np.random.default_rng(1))
        self.q = self.inner.q
    def get_qvalue(self, state, action):
        return self.q[state, action]
    def get_action(self, state):
        return self.inner.act(state, self.all, self.epsilon)
    def update(self, state, action, reward, after):
        self.inner.update(state, action, reward, after, self.all, self.alpha)

    def agent_init(self, given):
        self.__init__(given["step_size"], given["epsilon"], given["discount"])
    def agent_start(self, state):
        self.last = state, self.get_action(state)
        return self.last[1]
    def agent_step(self, reward, state):
        self.update(*self.last, reward, state)
        return self.agent_start(state)
    def agent_end(self, reward):
        self.inner.update(*self.last, reward, None, [], self.alpha)

def q_learning(env, episodes, alpha, gamma, epsilon):
    agent = QLearningAgent(alpha, epsilon, gamma)
    for _ in range(episodes):
        (state, _), ended = env.reset(), False
        while not ended:
            action = agent.get_action(state)
            after, reward, ended, _, _ = env.step(action)
            agent.update(state, action, reward, after)
            state = after
    return agent.q
"""
FILES = {"qlearning.py": STUDENT, "sample.py": ALICE}


@pytest.mark.parametrize(
    "adapter", [TUTORIAL, OWN_LOOP, CALLBACKS], ids=["agent", "loop", "callbacks"]
)
def test_the_manuals_adapters_work_as_written(adapter, tmp_path):
    report = graded_files(FILES, own_assignment(tmp_path, SETTINGS, adapter))
    assert (report.score, report.findings) == (100, [])
    assert adapter.count("\n") <= 40


def test_an_adapters_agent_compiles_with_the_students_code(tmp_path):
    assignment = own_assignment(tmp_path, SETTINGS, TUTORIAL)
    plain, compiled = (graded_files(FILES, assignment, engine=e) for e in (None, "compiled"))
    assert (plain.engine, compiled.engine) == ("interpreted", "compiled")
    assert plain.checks == compiled.checks


def test_an_adapter_can_have_the_robots_whole_homework(tmp_path):
    adapter = "import student\n\n\nclass Agent(student.Robot):\n    pass\n"
    settings = 'submit = "robot.py"\ngammas = [0.9]\nschedules = ["0.3"]\n[world]\nkind = "map"'
    report = graded_files(
        {"robot.py": ALICE.replace("class Agent", "class Robot")},
        own_assignment(tmp_path, settings, adapter),
    )
    assert [check.id for check in report.checks if check.score] == [
        "update",
        "exploration",
        "task1",
        "task2",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.learner.get_action(state)", "1 / 0"),
        ("self.learner.get_action(state)", "self.lerner"),
        ("        actions =", "        while True: pass\n        actions ="),
    ],
)
def test_a_fault_of_the_adapter_gives_no_mark(old, new, tmp_path):
    report = graded_files(FILES, own_assignment(tmp_path, SETTINGS, TUTORIAL.replace(old, new)))
    assert (report.status, report.score) == ("grader-error", None)
    assert "adapter" in report.error


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("def get_action(self, state)", "def get_action(self)", "crash"),
        ("def get_action(", "def getAction(", "crash"),
        ("class QLearningAgent", "class Learner", "missing-agent"),
        ("return self.inner.act(state, self.all, self.epsilon)", "return 7", "illegal-action"),
    ],
)
def test_code_that_does_not_fit_the_interface_is_the_students_fault(old, new, code, tmp_path):
    report = graded_files(
        FILES | {"qlearning.py": STUDENT.replace(old, new)},
        own_assignment(tmp_path, SETTINGS, TUTORIAL),
    )
    assert (report.status, codes(report)[0]) == ("graded", code)
    assert "adapter" not in report.model_dump_json()


@pytest.mark.parametrize(
    ("settings", "adapter", "words"),
    [
        (SETTINGS, "import student\nclass Agent(:", "Python cannot read"),
        (SETTINGS, "import student\nx = student.X", "must define either"),
        (SETTINGS, "class Agent: ...", "uses nothing of the student's"),
        (SETTINGS.replace("task2 = 0", ""), TUTORIAL, "task2 = 0"),
        (SETTINGS.replace("0.25", '"1/episode"'), CALLBACKS, "plain numbers"),
        (SETTINGS.replace("steady_rates", "own_epsilon"), TUTORIAL, "own_epsilon needs"),
        (SETTINGS, f"import absent\n{TUTORIAL}", "adapter.py, line 1: ModuleNotFoundError"),
    ],
)
def test_init_says_what_is_wrong_with_an_adapter(settings, adapter, words, tmp_path):
    with pytest.raises(UserError, match=re.escape(words)):
        rehearse(own_assignment(tmp_path, settings, adapter), None, "native", no_progress)


def test_a_listed_package_is_the_real_one_however_it_is_spelled(tmp_path, monkeypatch):
    offer_package("scipy", "ONE = 1", tmp_path, monkeypatch)
    assignment = own_assignment(tmp_path, f'packages = ["SciPy>=0.1"]\n{SETTINGS}', TUTORIAL)
    student = "import scipy" + STUDENT.replace("48, 4, discount", "48, 4, discount * scipy.ONE")
    assert graded_files(FILES | {"qlearning.py": student}, assignment).score == 100


def test_marks_depend_on_the_adapter_and_its_support(tmp_path):
    first = own_assignment(tmp_path, SETTINGS, TUTORIAL)
    assert (
        own_assignment(tmp_path, SETTINGS, TUTORIAL, helper="x = 1").fingerprint
        != first.fingerprint
    )
    (first.folder / "adapter.py").unlink()
    with pytest.raises(UserError, match=r"adapter\.py is missing"):
        load_assignment(first.folder)
